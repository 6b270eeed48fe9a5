import re

from django.db import transaction
from django.http import QueryDict
from django.test import Client
from django.urls import URLResolver, get_resolver

from datasets.saved_views import save_view
from datasets.selection import Selection
from evaluators.actions import save_evaluator
from experiments.metrics import named_metrics
from projects.actions import create_key, create_project
from projects.invitations import invite
from projects.models import Role
from reviews.opinions import rows_of
from reviews.queues import create_queue
from tests.support.api import Api
from tests.support.evaluators import judge
from tests.support.files import LOGS, as_csv
from tests.support.inline import start, store, upload, work
from tests.support.traffic import call, new_monitor, send

SITE_ADMIN = 99
NEEDS = {
    Role.VIEWER: "runs run datasets dataset evaluators evaluator evaluator-version evaluator-download settings "
    "run-report run-compare compare compare-report run-export dataset-export dataset-history dataset-changes "
    "review queue-results agreement duel version-agreement "
    "dataset-noted-rows traces trace traces-export monitors monitor monitor-export alerts-firing",
    Role.REVIEWER: "queue row-truth row-labels",
    Role.EDITOR: "question-new question-edit question-delete queue-new queue-delete yardstick duel-new labelled-sets "
    "draft-tune playground run-repeat traces-dataset monitor-new monitor-dataset monitor-edit monitor-evaluators "
    "monitor-backfill monitor-pause monitor-delete alert-new alert-delete "
    "new-run sample upload upload-begin upload-chunk upload-cancel evaluator-picker dataset-evaluate "
    "dataset-rename dataset-delete run-add-evaluators run-cancel run-resume run-retry run-rename run-delete "
    "evaluator-new evaluator-upload evaluator-restore evaluator-delete draft-check draft-datapoint draft-test "
    "draft-try draft-save view-save view-delete run-metric run-pin run-share-evaluator run-dataset query "
    "dataset-row dataset-delete-rows dataset-column dataset-restore dataset-update dataset-fetch",
    Role.ADMIN: "retention project-rename "
    "project-delete invitation-withdraw member-role member-remove key-create key-revoke",
    SITE_ADMIN: "invite evaluator-network connection-new connection-delete",
}
LEAST_ROLE = {name: role for role, names in NEEDS.items() for name in names.split()}


def routes(resolver, prefix="/"):
    for each in resolver.url_patterns:
        if isinstance(each, URLResolver):
            yield from routes(each, prefix + str(each.pattern))
        else:
            yield each.name, prefix + str(each.pattern)


def project_routes():
    return [(name, route) for name, route in routes(get_resolver()) if route.startswith("/p/")]


def furnish(project, sign_in):
    """One of everything that an address can name."""
    (run,) = start(store(project, as_csv(LOGS)), "length")
    work()
    create_key(project, "key")
    invite(project, Role.VIEWER)
    monitor = new_monitor(api := Api(project), "length")
    send(api, [call("answer", trace=project.id)])
    return {
        "new_id": run.id,
        "place": 1,
        "question_id": (question := project.questions.create(name="right", instructions="Is it?")).id,
        "queue_id": create_queue(run, question, Selection(rows_of(run)), 2, 1).id,
        "trace_id": f"{project.id:032x}",
        "monitor_id": monitor.split("/")[1],
        "alert_id": api("POST", f"{monitor}/alerts", {"metric": "char_count", "rule": "above", "threshold": 1})["id"],
        "slug": project.slug,
        "run_id": run.id,
        "scorer_id": run.scorers.earliest("id").id,
        "dataset_id": run.version.dataset_id,
        "upload_id": upload(project, as_csv(LOGS)).id,
        "number": 1,
        "ending": "csv",
        "connection_id": project.connections.create(name="logs").id,
        "metric_id": named_metrics(run)[0].metric.id,
        "view_id": save_view(project, "run", "view", QueryDict()).id,
        "language": "judge",
        "evaluator_id": save_evaluator(project, None, judge()).evaluator_id,
        "key_id": project.keys.first().id,
        "invitation_id": project.invitations.get().id,
        "membership_id": sign_in(Role.VIEWER, of=project).user.memberships.get().id,
    }


def statuses(client, route, values):
    address = re.sub(
        r"<\w+:(\w+)>", lambda match: str(values[match[1]]), route.replace("monitors/<int:run", "monitors/<int:monitor")
    )
    address += "?base={0}&new={0}".format(values["run_id"]) * ("/compare/" in route)
    with transaction.atomic():
        found = {
            client.get(address).status_code,
            client.post(
                address, {"role": Role.VIEWER, "question": values["question_id"], "scorer": values["scorer_id"]}
            ).status_code,
        }
        transaction.set_rollback(True)
    return found - {405}


def test_each_route_admits_its_role_and_no_lower_one(project, sign_in):
    values = furnish(project, sign_in)
    clients = {role: sign_in(role) for role in Role} | {SITE_ADMIN: sign_in(site_admin=True)}
    assert {name for name, _ in project_routes()} == set(LEAST_ROLE)
    for name, route in project_routes():
        for role, client in clients.items():
            found = statuses(client, route, values)
            found -= {200} if name == "row-labels" else set()  # Anyone may read them.
            assert found <= {200, 302, 400, 422} if role >= LEAST_ROLE[name] else found == {403}, (name, role)


def test_nothing_of_another_project_can_be_reached(project, sign_in):
    theirs = furnish(create_project("theirs"), sign_in)
    admin = sign_in(Role.ADMIN)
    for name, route in project_routes():
        assert statuses(Client(), route, theirs) == {302}, name
        assert statuses(admin, route, theirs) == {404}, name
        if (
            "_id>" in route or "/compare/" in route
        ):  # Their object under our project's address. A lost upload leads back to the start.
            assert statuses(admin, route, theirs | {"slug": "default"}) == {302 if name == "upload" else 404}, name
    assert "theirs" not in admin.get("/projects/").text
    assert admin.post("/projects/new/", {"name": "mine"}).status_code == 403


def test_forms_need_their_token_and_pages_carry_the_policy(editor):
    strict = Client(enforce_csrf_checks=True)
    strict.force_login(editor.user)
    assert strict.post("/p/default/runs/sample/").status_code == 403
    policy = strict.get("/p/default/").headers["Content-Security-Policy"]
    assert ("default-src 'none'" in policy, "unsafe" in policy) == (True, False)
