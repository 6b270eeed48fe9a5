"""What the SDK's routes make of requests, sent as its releases send them."""

import json
from dataclasses import replace
from datetime import timedelta
from uuid import uuid4

import pytest
from django.test import Client
from django.utils import timezone

from compat.models import Experiment
from compat.shelves import point_ids
from datasets.frames import version_frame
from datasets.models import Growth
from evaluators.judges.definition import parse_judge
from experiments.actions import rename_run, set_reading
from experiments.models import Metric, Run
from projects.actions import create_project
from tests.support.api import Api, questions
from tests.support.evaluators import connect, python
from tests.support.inline import evaluate, latest, store, work
from tests.support.reviewing import Reviewer, new_queue
from tests.support.traffic import call, expire_traffic, request_of, send, settle, span
from traces.models import Traffic

STYLES = {
    "event": "def f(s):\n    return s.strip()\n\ndef size(event):\n    return len(f(event['outputs']['content']))",
    "globals": "def size():\n    return len(clean(outputs['content']))\n\ndef clean(text):\n    return text.strip()",
    "result": "text = outputs.get('content', '')\nresult = len(text.strip()) if event['inputs'] else None",
    "closing call": "def size(event):\n    return len(event['outputs']['content'].strip())\n\nsize(event)",
}


def speaking_for(api):
    def request(method, route, body=None, status=200):
        reply = api.client.generic(method, route, json.dumps(body) if body is not None else "", "application/json")
        assert reply.status_code == status, reply.content
        return reply.json() if status == 200 else reply.json()["message"]

    return request


@pytest.fixture
def sdk(api):
    return speaking_for(api)


def add_session(sdk, run_id, question, output, datapoint_id="", **metrics):
    session = sdk(
        "POST", "/session/start", {"session": {"source": "evaluation", "inputs": {"inputs": {"question": question}}}}
    )
    about = {"run_id": run_id, "datapoint_id": datapoint_id or f"EXT-{question}"}
    sdk(
        "PUT",
        "/events",
        {"event_id": session["session_id"], "outputs": {"output": output}, "metrics": metrics, "metadata": about},
    )
    return session["session_id"]


@pytest.mark.parametrize("style", STYLES)
def test_each_style_of_metric_scores_traffic_files_and_experiments(sdk, api, project, style):
    metric = {"name": "size", "type": "PYTHON", "criteria": STYLES[style], "threshold": {"max": 3}}
    metric_id = sdk("POST", "/v1/metrics", metric | {"enabled_in_prod": True, "sampling_percentage": 100})["metric_id"]
    assert sdk("GET", f"/v1/metrics?id={metric_id}")["metrics"][0]["criteria"] == STYLES[style]
    send(api, [call(" four ")])
    settle()
    assert sdk("POST", "/v1/events/export", {})["events"][0]["metrics"] == {"size": 4}
    logs = store(project, "question,answer\n" + "q, 1 \n" * 20 + "q,thirteen_long\n" * 20)
    assert {key: evaluate(logs, "size")["size"][key] for key in ("mean", "direction")} == {
        "mean": 7,
        "direction": "lower",
    }
    if style in ("globals", "result"):  # As pasted into the editor.
        assert evaluate(logs, python(STYLES[style], "pasted"))["pasted"]["mean"] == 7
    sdk("POST", "/v1/runs", {"run_id": "r"})
    add_session(sdk, "r", "q", "12345")
    sdk("PUT", "/v1/runs/r", {"status": "completed"})
    work()
    result = sdk("GET", "/v1/runs/r/result")
    assert (result["metrics"]["details"][0]["aggregate"], result["failed"]) == (5, ["EXT-q"])


def test_the_metric_is_the_function_that_no_other_calls(sdk, project):
    code = "def clean(t):\n    return t.strip()\n\ndef evaluate(ev):\n    return len(clean(ev['outputs']['content']))"
    sdk("POST", "/v1/metrics", {"name": "size", "type": "PYTHON", "criteria": code})
    assert evaluate(store(project, "question,answer\nq, ab \n"), "size")["size"]["mean"] == 2


def test_empty_outputs_keep_their_scores_and_flat_rows_their_inputs(sdk, api):
    sdk("POST", "/v1/runs", {"run_id": "r"})
    for number, output in enumerate([{"honeyhive_outputs.result": "found"}, {}]):
        session = sdk("POST", "/session/start", {"session": {"metadata": {"run_id": "r"}}})["session_id"]
        row = {"honeyhive_inputs.row": json.dumps({"question": number}), "honeyhive_metadata.datapoint_id": str(number)}
        sent = span({"honeyhive.session_id": session, "honeyhive_metrics.recall": len(output), **row, **output})
        sdk("POST", "/opentelemetry/v1/traces", json.loads(request_of([sent])))
    sdk("PUT", "/v1/runs/r", {"status": "completed"})
    rows = api.every(f"runs/{api.every('runs')[0]['run']}/rows")
    assert [(each["inputs"], each["outputs"], each["scores"]["recall"]) for each in rows] == [
        ({"question": 0}, "found", 1),
        ({"question": 1}, None, 0),
    ]
    tools = sdk("POST", "/v1/events/export", {"filters": [{"field": "event_type", "operator": "is", "value": "tool"}]})
    assert tools["totalEvents"] == 2
    Traffic.objects.update(keep_days=1, swept_at=timezone.now() - timedelta(days=1))
    Growth.objects.update(at=timezone.now() - timedelta(days=2))
    work()
    assert "expired" in sdk("PUT", "/events", {"event_id": session, "metrics": {"late": 1}}, 422)


def test_a_metrics_versions_and_its_monitor(sdk, api):
    def definition(value):
        return {"name": "mark", "type": "PYTHON", "criteria": f"result = {value}", "enabled_in_prod": True}

    route = f"/v1/metrics/{sdk('POST', '/v1/metrics', definition(1))['metric_id']}/versions"
    second = sdk("POST", route, {"message": "second", "content": definition(2)})["data"]["name"]
    assert api.every("evaluators")[0]["version"] == 1
    sdk("POST", f"{route}/{second}/deploy")
    assert [(each["message"], each["deployed"]) for each in sdk("GET", route)["data"]] == [
        ("second", True),
        ("Created", False),
    ]
    (evaluator,), (monitor,) = api.every("evaluators"), api.every("monitors")
    assert ("result = 2" in evaluator["text"], monitor["sampling"], monitor["status"]) == (True, 0.1, "running")
    api("PATCH", f"evaluators/{evaluator['id']}", {"base": 2, "text": "def mark(outputs):\n    return 3"})
    sdk("PUT", "/metrics", {"metric_id": str(evaluator["id"]), "enabled_in_prod": False})
    assert (api.every("evaluators")[0]["version"], api.every("monitors")[0]["status"]) == (3, "paused")
    assert sdk("GET", "/metrics?project_name=x")[0]["code_snippet"] == "def mark(outputs):\n    return 3"


def test_an_llm_metric_reads_event_paths_and_a_rating_in_brackets(sdk, api, provider):
    connect(provider)
    provider.script = lambda call: "It is right. Rating: [[4]]"
    prompt = "{{ inputs.input }} {{outputs.content}} {{ feedback.ground_truth }} {{ event_name }}"
    judge = {
        "name": "fair",
        "type": "LLM",
        "criteria": prompt,
        "model_provider": "mock",
        "scale": 5,
        "needs_ground_truth": True,
    }
    sdk("POST", "/v1/metrics", judge | {"enabled_in_prod": True, "sampling_percentage": 100})
    send(api, [call("Here.", {"honeyhive_feedback.ground_truth": "There."})])
    settle()
    assert provider.calls[0].prompt.startswith("Where is it? Here. There. step")
    assert sdk("POST", "/v1/events/export", {})["events"][0]["metrics"]["fair"] == 4


def test_late_scores_reach_the_same_run_and_each_row_links_to_its_trace(sdk, api, editor):
    run_id = sdk("POST", "/runs", {"project": "x", "name": "first", "dataset_id": "EXT-1"})["run_id"]
    sessions = [add_session(sdk, run_id, f"q{number}", "a", grade=number, tone="calm") for number in range(3)]
    sdk("PUT", f"/runs/{run_id}", {"status": "completed", "event_ids": sessions})
    (run,) = api.every("runs")
    assert (run["status"], run["metrics"]["grade"]["mean"]) == ("completed", 1)
    sdk("PUT", "/events", {"event_id": sessions[0], "metrics": {"grade": 6, "late": "nan"}})
    result = sdk("GET", f"/v1/runs/{run_id}/result?aggregate_function=max")
    assert [(each["metric_name"], each["aggregate"]) for each in result["metrics"]["details"]] == [
        ("grade", 6),
        ("late", None),
    ]
    assert [(each["run"], each["metrics"]["late"]["errors"]) for each in api.every("runs")] == [(run["run"], 1)]
    assert f"/traces/{sessions[1].replace('-', '')}/" in editor.get(f"/p/default/runs/{run['run']}/?row=2").text


def test_a_program_that_died_still_leaves_a_run_of_the_rows_that_it_did(sdk, api):
    dataset = api.dataset(questions(4))
    ids = sdk("GET", f"/v1/datasets?dataset_id={dataset}")["datasets"][0]["datapoints"]
    sdk("POST", "/v1/runs", {"run_id": "r", "dataset_id": str(dataset)})
    add_session(sdk, "r", "q 2", "a 2", ids[2], grade=1)
    Experiment.objects.update(heard_at=timezone.now() - timedelta(hours=1))
    work()
    (run,) = api.every("runs")
    assert [row["ground_truth"] for row in api.every(f"runs/{run['run']}/rows")] == [{"expected": "a 2"}]


def test_a_missing_id_names_no_dataset(sdk):
    sdk("POST", "/v1/datasets", {"name": "still empty"})
    assert "no dataset 'None'" in sdk("DELETE", "/v1/datasets?dataset_id=None", status=404)


def test_datapoints_keep_their_ids_through_edits_and_are_rows_in_hive(sdk, api):
    loose = sdk("POST", "/v1/datapoints", {"inputs": {"q": "loose"}, "history": [{"role": "user", "content": "hi"}]})[
        "result"
    ]["insertedId"]
    dataset = sdk("POST", "/v1/datasets", {"name": "set", "datapoints": [loose]})["result"]["insertedId"]
    records = {"data": [{"q": "added", "a": "x", "tag": 1}], "mapping": {"inputs": ["q"], "ground_truth": ["a"]}}
    (added,) = sdk("POST", f"/v1/datasets/{dataset}/datapoints", records)["datapoint_ids"]
    sdk("PUT", f"/v1/datapoints/{added}", {"ground_truth": {"a": "y", "b": "z"}})
    points = sdk("GET", "/v1/datapoints?dataset_name=set")["datapoints"]
    assert [(each["id"], each["ground_truth"], each["metadata"], len(each["history"])) for each in points] == [
        (loose, None, None, 1),
        (added, {"a": "y", "b": "z"}, {"tag": 1}, 0),
    ]
    sdk("PUT", "/v1/datasets", {"dataset_id": dataset, "datapoints": [added], "name": "renamed"})
    assert [(each["dataset"], each["rows"], each["version"]) for each in api.every("datasets")] == [("renamed", 1, 4)]
    assert sdk("GET", f"/v1/datapoints/{loose}")["datapoint"][0]["inputs"] == {"q": "loose"}


def test_events_merge_by_key_and_filter(sdk):
    session, own = str(uuid4()), str(uuid4())
    event = {
        "event_type": "model",
        "event_name": "call",
        "session_id": session,
        "outputs": {"content": "a", "role": "bot"},
    }
    sdk(
        "POST",
        "/events/batch",
        {"events": [event | {"event_id": own, "metadata": {"n": 1}}, event | {"parent_id": own, "metadata": {"n": 2}}]},
    )
    sdk("PUT", "/events", {"event_id": own, "outputs": {"content": "b"}, "metadata": {"m": 3}, "duration": 9})
    above = {"field": "metadata.n", "operator": "less than", "value": 2, "type": "number"}
    (found,) = sdk("POST", "/v1/events/export", {"filters": [above], "dateRange": {"$gte": "2020-01-01T00:00:00Z"}})[
        "events"
    ]
    assert (found["outputs"], found["metadata"], found["duration"]) == (
        {"content": "b", "role": "bot"},
        {"n": 1, "m": 3},
        9,
    )
    events = sdk("POST", "/events/export", {"filters": [{"field": "session_id", "operator": "is", "value": session}]})[
        "events"
    ]
    assert {each["parent_id"] for each in events} == {session, own}


def test_what_hive_lacks_is_a_clear_error(sdk):
    sdk("POST", "/v1/runs", {"run_id": "r"})
    metric = {"name": "m", "type": "PYTHON", "criteria": "result = 1"}
    for method, route, body, status, words in [
        ("GET", "/v1/charts", None, 404, "does not serve GET /v1/charts"),
        ("POST", "/v1/configurations", {}, 404, "does not serve POST"),
        ("POST", "/v1/metrics/run", {}, 404, "does not serve"),
        ("GET", "/v1/runs/r/result?filters=x", None, 422, "`filters`"),
        ("GET", "/v1/runs/r/result?aggregate_function=mode", None, 422, "Choose from"),
        ("GET", "/v1/runs?colour=red", None, 400, "colour"),
        ("GET", "/v1/runs/other", None, 404, "no run 'other'"),
        ("POST", "/v1/runs", {"run_id": "r"}, 409, "already"),
        ("POST", "/v1/runs", {"dataset_id": "lost"}, 404, "no dataset"),
        ("POST", "/v1/metrics", metric | {"type": "COMPOSITE"}, 422, "one Python function"),
        ("POST", "/v1/metrics", metric | {"criteria": "def ("}, 422, "SyntaxError"),
        ("POST", "/v1/events/export", {"filters": [{"field": "name", "operator": "not contains"}]}, 422, "no filter"),
    ]:
        assert words in sdk(method, route, body, status), route
    assert (len(sdk("GET", "/v1/runs")["evaluations"]), sdk("GET", "/v1/metrics")) == (1, {"metrics": []})


def test_a_key_reaches_only_its_own_project(sdk, db):
    theirs = speaking_for(Api(create_project("theirs")))
    point = theirs("POST", "/v1/datapoints", {"inputs": {"q": 1}})["result"]["insertedId"]
    dataset = theirs("POST", "/v1/datasets", {"name": "set", "datapoints": [point]})["result"]["insertedId"]
    (row,) = theirs("POST", f"/v1/datasets/{dataset}/datapoints", {"data": [{"q": 2}], "mapping": {"inputs": ["q"]}})[
        "datapoint_ids"
    ]
    metric = theirs("POST", "/v1/metrics", {"name": "m", "type": "PYTHON", "criteria": "result = 1"})["metric_id"]
    theirs("POST", "/v1/runs", {"run_id": "r"})
    session = add_session(theirs, "r", "q", "a")
    for route in (
        f"/v1/datapoints/{point}",
        f"/v1/datapoints/{row}",
        f"/v1/datasets?dataset_id={dataset}",
        f"/v1/metrics?metric_id={metric}",
        "/v1/runs/r",
    ):
        sdk("DELETE", route, status=404)
        assert Client().delete(route).status_code == 401
    sdk("GET", f"/session/{session}", status=404)
    sdk("PUT", "/events", {"event_id": session, "metrics": {"planted": 1}, "metadata": {"run_id": "r"}})
    assert theirs("GET", "/v1/runs/r/result")["metrics"]["details"] == []


def finished_experiment(sdk, questions):
    sdk("POST", "/v1/runs", {"run_id": "r"})
    for question in questions:
        add_session(sdk, "r", question, "out", m=1)
    sdk("PUT", "/v1/runs/r", {"status": "completed"})
    work()
    return Run.finite.get()


@pytest.mark.parametrize(("is_labelled", "rows"), [(False, [4]), (True, [3, 4])])
def test_a_late_session_replaces_a_run_only_if_nothing_is_lost(sdk, editor, is_labelled, rows):
    run = finished_experiment(sdk, "abc")
    if is_labelled:
        Reviewer(editor, new_queue(editor, run)).label()
    rename_run(run, "Mine")
    set_reading(run, Metric.objects.get(scorer__name="m"), "lower", None)
    add_session(sdk, "r", "d", "out", m=1)
    sdk("GET", "/v1/runs/r/result")
    assert set(Metric.objects.filter(scorer__name="m").values_list("scorer__run__name", "direction")) == {
        ("Mine", "lower")
    }
    assert [each.version.rows for each in Run.finite.order_by("id")] == rows


def test_a_session_after_the_others_have_expired_loses_no_row(sdk, project):
    finished_experiment(sdk, "ab")
    expire_traffic(project)
    add_session(sdk, "r", "c", "out", m=1)
    sdk("GET", "/v1/runs/r/result")
    assert [each.version.rows for each in Run.finite.order_by("id")] == [2, 1]


def test_a_change_to_a_judge_keeps_what_the_sdk_cannot_say(sdk, api, provider):
    connect(provider)
    text = (
        'model="mock:gpt-4o"\nreturns="number"\nscale=[1,5]\ndirection="lower"\ntemperature=0.7\nprompt="{{ outputs }}"'
    )
    saved = api("POST", "evaluators", {"name": "toxic", "language": "judge", "text": text})["id"]
    sdk("PUT", "/v1/metrics", {"id": str(saved), "description": "Is it toxic?"})
    assert parse_judge(api("GET", f"evaluators/{saved}")["text"]) == replace(
        parse_judge(text), description="Is it toxic?"
    )


def test_an_update_prices_late_tokens_and_keeps_all_the_ground_truth(sdk, api):
    truth = {"ground_truth": "Paris", "source": "atlas"}
    event = {"event_id": "e", "event_type": "model", "config": {"model": "gpt-4o"}, "feedback": {"ground_truth": truth}}
    sdk("POST", "/v1/events", {"event": event | {"session_id": "s"}})
    for tokens in ("prompt_tokens", "completion_tokens"):
        sdk("PUT", "/v1/events", {"event_id": "e", "metadata": {tokens: 1000}})
    span = api.every("spans", where="kind = model")[0]
    assert (span["metadata"]["cost"], span["ground_truth"]) == (pytest.approx(0.0125), truth)


@pytest.mark.parametrize(
    ("operator", "gap", "found"), [("greater than", -100, 1), ("greater than", 0, 0), ("less than", 100, 1)]
)
def test_times_are_filtered_to_the_millisecond(sdk, operator, gap, found):
    start = 1_700_000_000_500
    sdk("POST", "/v1/events", {"event": {"event_id": "e", "session_id": "s", "start_time": start}})
    filters = [{"field": "start_time", "operator": operator, "value": start + gap}]
    assert sdk("POST", "/v1/events/export", {"filters": filters})["totalEvents"] == found


@pytest.mark.parametrize(
    ("cells", "values"), [(("0,5", "1,125"), [0.5, 1.125]), (("1.234,5", "1.250"), [1234.5, 1250])]
)
def test_changing_a_datapoint_leaves_its_other_numbers(sdk, project, cells, values):
    version = store(project, "question;answer;cost\na;b;{}\nc;d;{}\n".format(*cells))
    sdk("PUT", f"/v1/datapoints/{point_ids(version)[1]}", {"inputs": {"question": "new"}})
    assert version_frame(latest(version))["value:cost"].tolist() == values
