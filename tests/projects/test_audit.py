from django.core.management import call_command

from core.models import AuditEntry
from evaluators.models import Provider
from projects.actions import create_project
from projects.models import Role
from tests.support.api import Api, questions
from tests.support.furnishing import furnish
from tests.support.reviewing import QUESTION

CODE = "def one(outputs):\n    return 1"


def entries_made_by(*steps):
    last = AuditEntry.objects.latest("id").id
    for step in steps:
        step()
    return list(AuditEntry.objects.filter(id__gt=last).order_by("id").values_list("actor", "project_name", "action"))


def test_each_change_and_deletion_names_who_made_it(project, sign_in, tmp_path):
    ids, admin = furnish(project, sign_in), sign_in(site_admin=True)
    (tmp_path / "other.db").touch()
    provider = {"name": "mock", "protocol": "openai", "address": "http://127.0.0.1:1/v1", "concurrency": 2}
    steps = {
        "settings/keys/": ({"name": "ci"}, "Made the API key “ci”"),
        "settings/keys/{key_id}/revoke/": ({}, "Deleted the API key “key”"),
        "settings/invitations/": ({"role": Role.EDITOR}, "Made an invitation for the editor role"),
        "settings/members/{membership_id}/role/": ({"role": Role.ADMIN}, "from viewer to admin"),
        "settings/members/{membership_id}/remove/": ({}, "Deleted the membership of"),
        "connections/new/": (
            {"name": "other", "address": f"sqlite:///{tmp_path}/other.db"},
            "Added the connection “other”",
        ),
        "connections/{connection_id}/delete/": ({}, "Deleted the connection “logs”"),
        "evaluators/{evaluator_id}/versions/1/network/": ({"allow": 1}, "Opened the network to version 1"),
        "evaluators/{evaluator_id}/delete/": ({}, "Deleted the evaluator “judge”"),
        "review/questions/{question_id}/": (QUESTION, "Changed the human evaluator “right”"),
        "runs/{run_id}/rows/1/ground-truth/": ({"truth": "new"}, "Corrected the ground truth of row 1"),
        "monitors/{monitor_id}/delete/": ({}, "Deleted the monitor"),
        "runs/{run_id}/delete/": ({}, "Deleted the run"),
        "datasets/{dataset_id}/delete/": ({}, "Deleted the dataset"),
        "delete/": ({}, "Deleted the project “default”"),
    }
    for route, (form, words) in steps.items():
        ((actor, place, action),) = entries_made_by(lambda: admin.post(f"/p/default/{route.format(**ids)}", form))  # noqa: B023
        assert (actor, place, words in action) == (admin.user.email, "default", True), action

    made = entries_made_by(
        lambda: admin.post("/providers/new/", provider | {"key": "sk-first-secret"}),
        lambda: admin.post(f"/providers/{Provider.objects.get().id}/", provider | {"key": "sk-second-secret"}),
        lambda: admin.post(f"/providers/{Provider.objects.get().id}/delete/"),
    )
    assert [action.replace(provider["address"], "…") for _, _, action in made] == [
        "Added the provider “mock” at …",
        "Changed the provider “mock” at …: key",
        "Deleted the provider “mock”",
    ]
    page = admin.get("/audit/", {"q": "deleted PROJECT"})
    assert ([entry.action for entry in page.context["page"]], "-secret" in admin.get("/audit/").text) == (
        ["Deleted the project “default”"],
        False,
    )


def test_keys_and_commands_are_named_too_and_a_project_sees_only_its_own(api, sign_in):
    Api(create_project("elsewhere"))
    dataset = api.dataset(questions(2))
    made = entries_made_by(
        lambda: api(
            "DELETE",
            f"evaluators/{api('POST', 'evaluators', {'name': 'one', 'language': 'python', 'text': CODE})['id']}",
        ),
        lambda: api("DELETE", f"datasets/{dataset}/rows/1"),
        lambda: api("DELETE", f"datasets/{dataset}"),
        lambda: api.refusal("DELETE", f"datasets/{dataset}", status=404),
        lambda: call_command("create_key", "--name", "<b>ci</b>"),
    )
    assert [(actor.split(" (")[0], action.split(",")[0]) for actor, _, action in made] == [
        ("The API key “tests”", "Saved version 1 of the evaluator “one”"),
        ("The API key “tests”", "Deleted the evaluator “one”"),
        ("The API key “tests”", "Deleted row 1 of the dataset “rows”"),
        ("The API key “tests”", "Deleted the dataset “rows”"),
        ("The command line", "Made the API key “<b>ci</b>”"),
    ]
    page = sign_in(Role.ADMIN).get("/p/default/settings/audit/").text
    assert ("&lt;b&gt;ci" in page, "elsewhere" in page) == (True, False)
