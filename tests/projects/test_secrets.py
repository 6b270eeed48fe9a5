from benchmarks.provider import Say
from tests.support.evaluators import answers, connect, judge
from tests.support.inline import start, store, work


def test_a_key_that_its_provider_repeats_reaches_no_page_or_export(project, editor, provider):
    connect(provider)
    provider.script = lambda call: Say(f"Bad request from {call.key}", 400)
    (run,) = start(store(project, answers(2)), judge())
    work()
    for part in ("?row=1", "export/csv/", "export/jsonl/"):
        content = editor.get(run.get_absolute_url() + part).getvalue().decode()
        assert ("Bad request from [key]" in content, provider.key in content) == (True, False), part


def test_an_error_page_quotes_nothing_of_its_cause(sign_in, monkeypatch):
    def fail():
        raise ValueError("sk-in-an-error")

    monkeypatch.setattr("hive.views.current_status", fail)
    (admin := sign_in(site_admin=True)).raise_request_exception = False
    page = admin.get("/status/")
    assert (page.status_code, "sk-in-an-error" in page.text) == (500, False)
