"""Every route of the schema, with another project's key and with none."""

import re

import pytest
from django.test import Client

from hive.api_urls import urlpatterns
from projects.actions import create_project
from tests.support.api import Api, questions
from tests.support.inline import work
from tests.support.traffic import call, new_monitor, send

PROMPT = {"model": "mock:gpt-4o", "user": "{{ question }}"}
JUDGE = {"name": "j", "language": "judge", "text": 'model = "m:x"\nreturns = "boolean"\nprompt = "{{ outputs }}"'}
BODIES = {
    "create_alert": {"metric": "char_count", "rule": "above", "threshold": 1},
    "rename_dataset": {"name": "x"},
    "append_rows": {"rows": questions(1)},
    "change_column": {"column": "topic", "role": "ignore"},
    "change_evaluator": {"base": 1},
    "add_evaluators": {"evaluators": ["length"]},
    "change_metric": {"metric": "f1_score"},
}


def furnish(api, project):
    dataset = api.dataset(questions(4), project.name)
    ids = {
        "dataset_id": dataset,
        "run_id": api.start(dataset, evaluators=["f1_score"], name=project.name)[0]["run"],
        "upload_id": api("POST", "uploads", {"file_name": project.name, "size": 1})["id"],
        "evaluator_id": api("POST", "evaluators", JUDGE | {"name": project.name})["id"],
        "connection": project.connections.create(name=project.name).id,
    }
    monitor = new_monitor(api, "length")
    send(api, [call("answer", trace=project.id)])
    alert = api("POST", f"{monitor}/alerts", BODIES["create_alert"])
    ids |= {"trace_id": f"{project.id:032x}", "monitor_id": monitor.split("/")[1], "alert_id": alert["id"]}
    work()
    return ids | {"row": 1, "number": 1, "ending": "csv"}


def operations():
    paths = Client().get("/api/v1/schema/").json()["paths"]
    assert len(paths) == len(urlpatterns)
    return [
        (operation["operationId"], method.upper(), path.removeprefix("/api/v1/").rstrip("/"))
        for path, methods in paths.items()
        for method, operation in methods.items()
    ]


@pytest.fixture
def theirs(db):
    return Api(project := create_project("elsewhere")), furnish(Api(project), project)


def test_another_projects_objects_can_be_neither_read_nor_changed(api, project, theirs):
    (their_api, ids), ours = theirs, furnish(api, project)

    def all_that_they_have():
        return [their_api.every(kind) for kind in ("datasets", "runs", "evaluators")]

    before = all_that_they_have()
    for name, method, route in operations():
        if re.search(r"_id}", route):
            query = {"judge": "f1_score", "human": "f1_score"} if route.endswith("agreement") else {}
            assert api.refusal(method, route.format(**ids), BODIES.get(name), 404, **query), name
        elif method == "GET" and "comparison" not in route:
            assert b"elsewhere" not in api.send(method, route).content, name
    for route in ("comparison", "comparison/rows", "comparison/pairwise"):
        for base, new in ((ids, ours), (ours, ids)):
            api.refusal("GET", route, status=404, base=base["run_id"], new=new["run_id"])
    dataset = {"dataset_id": ids["dataset_id"]}
    for route, body in {
        "runs": dataset,
        "uploads": dataset | {"file_name": "x", "size": 1},
        "prompts/try": dataset | {"prompts": [PROMPT]},
        "evaluators/test": dataset | {"name": "default"},
        f"runs/{ours['run_id']}/dataset": dataset,
    }.items():
        api.refusal("POST", route, body, 404)
    api.refusal("POST", "uploads", {"connection": ids["connection"], "query": "logs"}, 404)
    api.refusal("POST", "runs", {"dataset_id": ours["dataset_id"], "evaluators": ["elsewhere"]})
    assert api.every("runs", **dataset) == []
    work()
    assert all_that_they_have() == before


def test_no_route_takes_a_revoked_key_a_session_or_nothing(api, project, editor):
    ids = furnish(api, project)
    project.keys.all().delete()
    for name, method, route in operations():
        for client in (api.client, editor, Client()):
            reply = client.generic(method, f"/api/v1/{route.format(**ids)}/")
            assert (reply.status_code, reply.json()["error"]["code"]) == (401, "unauthenticated"), name
