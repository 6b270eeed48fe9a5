"""Every address that Hive answers, asked for by every kind of person. One that is not listed here fails the test."""

import re

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from projects.actions import create_project
from projects.api import ProjectApi
from projects.models import Role
from tests.support.api import Api
from tests.support.evaluators import connect
from tests.support.furnishing import furnish
from traces.models import Webhook

SITE_ADMIN = 99
NEEDS = {
    Role.VIEWER: "runs run datasets dataset evaluators evaluator evaluator-version evaluator-download settings "
    "run-report run-compare compare compare-report run-export dataset-export dataset-history dataset-changes "
    "review queue-results agreement duel version-agreement runs-behind "
    "dataset-noted-rows traces trace traces-export monitors monitor monitor-export alerts-firing",
    Role.REVIEWER: "queue row-truth row-labels",
    Role.EDITOR: "question-new question-edit question-delete queue-new queue-delete yardstick duel-new labelled-sets "
    "draft-tune playground run-repeat traces-dataset monitor-new monitor-dataset monitor-edit monitor-evaluators "
    "monitor-backfill monitor-pause monitor-delete alert-new alert-edit alert-delete "
    "new-run sample upload upload-begin upload-chunk upload-cancel evaluator-picker dataset-evaluate "
    "dataset-rename dataset-delete run-add-evaluators run-cancel run-resume run-retry run-rename run-delete "
    "evaluator-new evaluator-upload evaluator-restore evaluator-delete draft-check draft-datapoint draft-test "
    "model-names draft-try draft-save view-save view-delete run-metric run-pin run-share-evaluator run-dataset query "
    "dataset-row dataset-delete-rows dataset-column dataset-restore dataset-update dataset-fetch",
    Role.ADMIN: "retention project-rename project-audit member-add "
    "project-delete invitation-withdraw member-role member-remove key-create key-revoke",
    SITE_ADMIN: "invite evaluator-network connection-new connection-delete",
}
LEAST_ROLE = {name: role for role, names in NEEDS.items() for name in names.split()}
OUTSIDE_PROJECTS = {
    "anyone": "health join account_login account_logout account_inactive account_reset_password api-docs "
    "account_reset_password_done api-schema "
    "account_reset_password_from_key account_reset_password_from_key_done sso openid_connect_callback",
    "signed in": "home projects workers account_change_password account_set_password",
    "site admin": "project-create providers provider-new provider-edit provider-delete provider-test webhooks "
    "webhook-test webhook-delete people person-change audit status metrics",
}
AUDIENCE = {name: who for who, names in OUTSIDE_PROJECTS.items() for name in names.split()}
TAKE_A_KEY = ("receive",)  # Beside the API's own views.
ANSWER_404 = ("unknown_route", "unsupported")
SOCKETS = {"UploadProgress": Role.EDITOR, "RunProgress": Role.VIEWER, "ProgressConsumer": None}


def routes(resolver, prefix="/"):
    for each in resolver.url_patterns:
        if isinstance(each, URLResolver):
            yield from routes(each, prefix + str(each.pattern))
        else:
            yield each, prefix + str(each.pattern)


def address_of(route, values):
    route = route.replace("monitors/<int:run", "monitors/<int:monitor")
    address = re.sub(r"<(?:\w+:)?(\w+)>", lambda match: str(values.get(match[1], 1)), route)
    return address + "?base={0}&new={0}".format(values["run_id"]) * ("/compare/" in route)


def statuses(client, route, values, methods=("get", "post")):
    form = {"role": Role.VIEWER, "question": values["question_id"], "scorer": values["scorer_id"]}
    with transaction.atomic():
        found = {
            getattr(client, method)(address_of(route, values), *[form] * (method == "post")).status_code
            for method in methods
        }
        transaction.set_rollback(True)
    return found - {405}


def is_sent_to_sign_in(client, route, values):
    return all(
        getattr(client, method)(address_of(route, values)).get("Location", "").startswith("/accounts/login/")
        for method in ("get", "post")
    )


@async_to_sync
async def is_accepted(client, address, origin="http://testserver"):
    from hive.asgi import application

    cookies = "; ".join(f"{name}={cookie.value}" for name, cookie in client.cookies.items())
    headers = {b"host": b"testserver", b"origin": origin.encode(), b"cookie": cookies.encode()}
    socket = ApplicationCommunicator(application, {"type": "websocket", "path": address, "headers": headers.items()})
    await socket.send_input({"type": "websocket.connect"})
    answer = await socket.receive_output(20)
    await socket.send_input({"type": "websocket.disconnect", "code": 1000})
    await socket.wait(20)
    return answer["type"] == "websocket.accept"


class Walk:
    def __init__(self, project, sign_in, provider):
        self.ours, self.theirs = furnish(project, sign_in), furnish(elsewhere := create_project("theirs"), sign_in)
        self.members = {role: sign_in(role) for role in Role} | {SITE_ADMIN: sign_in(site_admin=True)}
        self.outsider, self.key = sign_in(Role.ADMIN, of=elsewhere), Api(project).client
        webhook = Webhook.objects.create(name="hook")
        self.ours |= {
            "provider_id": connect(provider).id,
            "name": "mock",
            "webhook_id": webhook.id,
            "user_id": self.outsider.user.id,
        }

    def project_page(self, name, route):
        for role, client in self.members.items():
            found = statuses(client, route, self.ours)
            found -= {200} if name == "row-labels" else set()  # Anyone may read them.
            assert found <= {200, 302, 400} if role >= LEAST_ROLE[name] else found == {403}, (name, role)
        assert all(is_sent_to_sign_in(client, route, self.ours) for client in (Client(), self.key)), name
        assert statuses(self.outsider, route, self.ours) == {404}, name
        if "_id>" in route or "/compare/" in route:  # Their object under our project's address.
            found = statuses(self.members[Role.ADMIN], route, self.theirs | {"slug": "default"})
            assert found == {302 if name == "upload" else 404}, name  # A lost upload leads back to the start.

    def site_page(self, name, route):
        if AUDIENCE[name] == "anyone":
            assert statuses(Client(), route, self.ours) <= {200, 302, 404, 410}, name
            return
        refused = {401} if name == "metrics" else {403}
        for client in (Client(), self.key):
            assert (
                statuses(client, route, self.ours) == {401}
                if name == "metrics"
                else is_sent_to_sign_in(client, route, self.ours)
            ), name
        for role, client in (self.members | {None: self.outsider}).items():
            found = statuses(client, route, self.ours)
            assert (
                found <= {200, 302, 400} if role == SITE_ADMIN or AUDIENCE[name] == "signed in" else found == refused
            ), (name, role)

    def key_route(self, route):
        """No session opens one. What another project's key can reach is in tests/api/test_keys.py."""
        for client in (Client(), self.outsider, *self.members.values()):
            found = statuses(client, route, self.ours, ("get", "post", "put", "patch", "delete"))
            assert found == {401}, route

    def socket(self, consumer, route):
        needs, address = SOCKETS[consumer], address_of(route, self.ours)
        assert not any(is_accepted(client, address) for client in (Client(), self.outsider)), route
        assert not is_accepted(self.members[SITE_ADMIN], address, "http://testserver:9"), route
        assert not is_accepted(self.members[Role.ADMIN], address_of(route, self.theirs | {"slug": "default"})), route
        for role, client in self.members.items():
            assert is_accepted(client, address) == bool(needs and role >= needs), (route, role)


@pytest.mark.long
def test_every_route_admits_only_whom_it_should(project, sign_in, provider, monkeypatch):
    from hive.urls import socket_patterns

    monkeypatch.setattr("channels.db.close_old_connections", lambda: None)  # It would end the test's transaction.
    walk, named = Walk(project, sign_in, provider), set()
    for pattern, route in routes(get_resolver()):
        view = getattr(pattern.callback, "cls", pattern.callback)
        named.add(pattern.name)
        if pattern.name in LEAST_ROLE:
            walk.project_page(pattern.name, route)
        elif pattern.name in AUDIENCE:
            walk.site_page(pattern.name, route)
        elif view.__name__ in TAKE_A_KEY or (isinstance(view, type) and issubclass(view, ProjectApi)):
            walk.key_route(route)
        elif view.__name__ in ANSWER_404:
            assert {Client().get(address).status_code for address in ("/api/nothing", "/v1/nothing")} == {404}
        else:
            pytest.fail(f"Say who may use {route}")
    assert named - {None} == {*LEAST_ROLE, *AUDIENCE}
    for pattern in socket_patterns:
        walk.socket(pattern.callback.consumer_class.__name__, f"/{pattern.pattern}")
    assert "theirs" not in walk.members[Role.ADMIN].get("/projects/").text


def test_forms_need_their_token_and_pages_carry_the_policy(editor):
    strict = Client(enforce_csrf_checks=True)
    strict.force_login(editor.user)
    assert strict.post("/p/default/runs/sample/").status_code == 403
    policy = strict.get("/p/default/").headers["Content-Security-Policy"]
    assert ("default-src 'none'" in policy, "unsafe" in policy) == (True, False)
