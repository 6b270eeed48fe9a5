from uuid import uuid4

import pytest

from experiments.models import Run
from tests.support.api import questions
from tests.support.evaluators import connect, python
from tests.support.inline import start, work

PAGE = "/p/default/playground/"
FIELDS = dict.fromkeys(("name", "system", "temperature", "top_p", "max_tokens", "parameters"), "")


def posted(action, *prompts, **more):
    filled = [FIELDS | {"model": "mock:gpt-4o", "user": "{{ question }}"} | prompt for prompt in prompts]
    return {"action": action, **{f"prompt-{name}": [each[name] for each in filled] for name in filled[0]}, **more}


@pytest.fixture
def dataset(api, provider):
    connect(provider)
    provider.script = lambda call: call.prompt.replace("q", "a")
    return api.dataset(questions(12))


def test_a_draft_is_kept_and_its_faults_are_named_as_it_is_typed(editor, dataset):
    prompts = {"user": "\r\n{{ questoin }}"}, {"temperature": "hot"}, {"user": "{{ expected }}"}, {"parameters": "[]"}
    said = editor.post(PAGE, posted("check", *prompts)).text
    for words in (
        "Did you mean “inputs.question”",
        "Prompt B, temperature: Enter a number",
        "the ground truth",
        "JSON object",
    ):
        assert words in said
    assert 'dir="auto">\n\n{{ questoin }}</textarea>' in editor.get(PAGE).text


def test_the_estimate_stores_nothing_and_a_second_press_starts_nothing(editor, dataset, provider):
    address, form = f"{PAGE}?dataset={dataset}&f=topic+%3D+odd", {"trials": 2, "evaluator": "f1_score"}
    said = editor.post(address, posted("estimate", {}, {"system": "x"}, **form)).text
    assert (said.count("up to 12 calls, for about $"), Run.objects.count()) == (2, 0)
    form |= {"request_id": uuid4(), "max_calls": 5}
    first, again = (editor.post(address, posted("start", {}, {"system": "x"}, **form)) for _ in range(2))
    work()
    assert (first.headers["HX-Redirect"], len(provider.calls)) == (again.headers["HX-Redirect"], 10)
    assert list(Run.objects.values_list("status", "slots")) == [("paused", 12)] * 2


def test_a_prompt_run_is_repeated_with_changes_on_its_rows_with_its_evaluators(editor, api, dataset, provider):
    api("POST", "evaluators", {"text": "def mine(outputs):\n    return 1"})
    prompt = {"name": "Old", "model": "mock:gpt-4o", "user": "{{ question }}"}
    old = api.finished(*api.start(dataset, prompts=[prompt], evaluators=["mine", "length"], sample=5))
    api("POST", "evaluators", {"text": "def mine(outputs):\n    return 2"})
    address = f"{PAGE}?run={old['run']}"
    context = editor.get(address).context
    assert [each["name"] for each in context["prompts"]] == ["Old", "Prompt A"]
    assert [each["key"] for each in context["picker"] if each["ticked"]] == ["length"]

    form = posted(
        "start", {"name": "Old"}, {"user": "Say {{ question }}", "top_p": "0.5"}, kept=context["kept"][0]["id"]
    )
    landing = editor.post(address, form).headers["HX-Redirect"]
    work()
    new, _ = api.every("runs")
    assert (new["rows"], new["metrics"]["mine"]["mean"], len(provider.calls)) == (5, 1, 10)
    page = editor.get(landing).text
    assert ("<ins>Say</ins>" in page, "<ins>0.5</ins>" in page, "5 rows paired" in page) == (True, True, True)


def test_a_logged_run_is_repeated_on_the_latest_version(editor, api, project, dataset):
    (old,) = start(project.datasets.get().current, "length", python("def mine(outputs):\n    return 1"))
    api("POST", f"datasets/{dataset}/rows", {"rows": questions(1)})
    address = f"{old.get_absolute_url()}repeat/"
    (kept,) = editor.get(address).context["kept"]
    landing = editor.post(address, {"kept": kept["id"], "latest": "on"}).url
    new = api.finished(api.every("runs")[0])
    assert (new["rows"], list(new["metrics"]), landing[-len(f"new={new['run']}") :]) == (
        13,
        ["mine"],
        f"new={new['run']}",
    )
