import pytest
from django.core import serializers

from benchmarks.provider import Say, ScriptedProvider
from core.encryption import decrypt, encrypt
from evaluators.models import Provider
from experiments import actions
from projects.models import Role
from tests.support.evaluators import answers, connect, judge
from tests.support.inline import evaluate, report, start, store, work


@pytest.fixture
def admin(sign_in):
    return sign_in(site_admin=True)


def form(provider, **changes):
    return {
        "name": "Mock",
        "protocol": "openai",
        "address": provider.address,
        "key": provider.key,
        "concurrency": 4,
        **changes,
    }


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
def test_a_key_is_stored_encrypted_tested_and_never_shown(admin, provider, protocol):
    admin.post("/providers/new/", form(provider, protocol=protocol))
    assert "offers 2 models: gpt-4o, local" in admin.post("/providers/mock/test/", follow=True).text
    address = f"/providers/{Provider.objects.get().id}/"
    invalid = admin.post(address, form(provider, concurrency=0))
    key, provider.key = provider.key, "another"
    refused = admin.post("/providers/mock/test/", follow=True)
    assert "refused its key" in refused.text
    for text in (
        serializers.serialize("json", Provider.objects.all()),
        admin.get(address).text,
        invalid.text,
        refused.text,
    ):
        assert key not in text


def test_a_new_address_needs_the_key_again(admin, provider):
    address = f"/providers/{connect(provider).id}/"
    admin.post(address, form(provider, key="", concurrency=9))
    assert "needs the key again" in admin.post(address, form(provider, key="", address="http://127.0.0.1:1/v1")).text
    assert "no password" in admin.post(address, form(provider, address="http://me:pw@127.0.0.1:1/v1")).text
    saved = Provider.objects.get()
    assert (saved.address, saved.concurrency, decrypt(saved.encrypted_key)) == (provider.address, 9, provider.key)


def test_only_the_site_admin_reaches_providers(sign_in, provider):
    member, saved = sign_in(Role.ADMIN), connect(provider)
    for address in ("", "new/", f"{saved.id}/", f"{saved.id}/delete/", "mock/test/"):
        assert (
            member.get(f"/providers/{address}").status_code == member.post(f"/providers/{address}").status_code == 403
        )


def test_the_environments_key_goes_only_to_the_environments_address(project, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", provider.key)
    monkeypatch.setenv("OPENAI_BASE_URL", provider.address)
    with ScriptedProvider(key="").serving() as keyless:
        connect(keyless)
        assert evaluate(store(project, answers(1)), judge())["judge"]["scored"] == 1
        (run,) = start(store(project, answers(1)), judge(model="openai:gpt-4o"))
        # The worker that does it has another environment.
        monkeypatch.setenv("OPENAI_API_KEY", "the worker's")
        monkeypatch.setenv("OPENAI_BASE_URL", keyless.address)
        work()
    assert ([call.key for call in keyless.calls], len(provider.calls), report(run)["status"]) == ([""], 1, "completed")


def test_a_redirect_is_not_followed(project, provider):
    with ScriptedProvider().serving() as elsewhere:
        provider.script = lambda call: Say("Moved", 307, headers={"Location": f"{elsewhere.address}/messages"})
        connect(provider, "anthropic")
        (run,) = start(store(project, answers(1)), judge())
        work()
    assert (elsewhere.calls, report(run)["status"]) == ([], "paused")


def test_a_deleted_provider_pauses_its_runs_until_another_has_its_name(project, provider):
    first = connect(provider)
    (run,) = start(store(project, answers(2)), judge())
    first.delete()
    work()
    assert "provider has been deleted" in report(run)["error"]
    connect(provider)
    actions.resume_run(run)
    work()
    assert report(run)["status"] == "completed"


def test_models_are_suggested_from_each_provider_that_lists_them(editor, provider):
    connect(provider)
    connect(provider, name="locked", encrypted_key=encrypt("another key"))
    suggested = editor.get("/p/default/evaluators/models/").context["models"]
    assert (list(suggested), provider.calls) == (["locked:", "mock:gpt-4o", "mock:local"], [])
