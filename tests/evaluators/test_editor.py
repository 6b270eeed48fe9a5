import html
import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from datasets.uploads import add_chunk, begin_upload
from evaluators.actions import save_evaluator
from evaluators.drafts import fields_of
from evaluators.library import templates
from evaluators.models import Evaluator, EvaluatorVersion, Language
from evaluators.python_source import DEFAULTS, read_settings, with_settings
from projects.models import Role
from tests.support.evaluators import answers, connect, judge, python
from tests.support.files import as_jsonl
from tests.support.inline import store

HOME = "/p/default/evaluators/"
ONE = "def size(outputs):\n    return 1\n"


def draft(client, action, text=ONE, **fields):
    return client.post(
        f"{HOME}draft/{action}/", {"language": "python", "text": text, "datapoint": '{"outputs": "abc"}', **fields}
    )


def texts():
    return list(EvaluatorVersion.objects.order_by("number").values_list("text", flat=True))


@pytest.fixture
def saved(editor):
    draft(editor, "save")
    return Evaluator.objects.get()


def test_the_pane_shows_value_verdict_explanation_and_printed_output(editor):
    code = "@evaluator(passing=(None, 2))\ndef f(outputs):\n"
    code += '    print("<i>" * 10**5)\n    return {"score": 3, "explanation": "why"}'
    shown = draft(editor, "test", code)
    (result,) = shown.context["results"]
    assert (result["cell"].text, result["passes"], result["explanation"]) == ("✕ 3", False, "why")
    assert (len(shown.context["printed"]) < 10_100, "<i>" in shown.text, Evaluator.objects.count()) == (True, False, 0)


def test_an_error_is_on_the_users_own_line(editor):
    code = "import json\ndef read(text):\n    return json.loads(text)\ndef f(outputs):\n    return read(outputs)"
    assert 'data-line="3"' in draft(editor, "test", code).text
    assert draft(editor, "check", "x = 1\ndef f(:").json()["error"]["line"] == 2
    assert "not valid JSON" in draft(editor, "test", datapoint="{").text
    assert "no others" in draft(editor, "test", datapoint='{"output": 1}').text


def test_datapoints_come_from_the_project_with_their_integers_whole(project, editor):
    store(project, answers(3))
    store(project, as_jsonl([{"answer": "old"}, {"answer": "new", "order": 812345678901234567}]), "x.jsonl")
    latest = draft(editor, "datapoint", latest="").json()
    assert (json.loads(latest["text"])["outputs"], latest["output_name"]) == ("new", "answer")
    echo = draft(editor, "test", "def f(metadata): return str(metadata['order'])", datapoint=latest["text"])
    assert "812345678901234567" in echo.text
    assert "row " in draft(editor, "datapoint", source=f"{project.datasets.order_by('id')[0].id}-0").json()["text"]


def test_trying_shows_the_distribution_and_the_rows_that_differ(project, editor, saved):
    store(project, answers(100))
    tried = draft(
        editor, "try", "def size(outputs): return 2 if outputs.endswith('7') else 1", evaluator=saved.id
    ).context
    assert (
        tried["differing"],
        tried["cards"][0]["estimate"],
        json.loads(tried["cards"][0]["figure"])["data"][0]["y"],
    ) == (10, "1.10", [90, 10])
    assert [line["text"][-1] for line in tried["lines"][:11]] == [*"7" * 10, "0"]


def test_a_judge_is_tried_on_ten_rows_and_a_typo_on_none(project, editor, provider):
    connect(provider)
    store(project, answers(100))
    fields = {"language": "judge", "model": "mock:gpt-4o", "returns": "boolean"}
    assert "Did you mean “outputs”" in draft(editor, "try", "Rate {{ outptus }}", **fields).text
    for _ in range(2):
        assert draft(editor, "try", "Rate {{ outputs }}", **fields).context["reached"] == len(provider.calls) == 10
    draft(editor, "try", "Rate {{ outputs }}", fresh="on", **fields)
    assert len(provider.calls) == 20


def test_a_second_editors_save_is_not_overwritten_unasked(editor, sign_in, saved):
    colleague = sign_in(Role.EDITOR)
    draft(colleague, "save", ONE + "# theirs", evaluator=saved.id, base=1)
    conflict = draft(editor, "save", ONE + "# mine", evaluator=saved.id, base=1)
    assert (colleague.user.email in conflict.text, "-# theirs" in conflict.text) == (True, True)
    assert "already an evaluator named" in draft(editor, "save").text
    draft(editor, "save", ONE + "# mine", evaluator=saved.id, base=2)
    assert texts() == [ONE, ONE + "# theirs", ONE + "# mine"]


def test_a_saved_evaluator_may_share_a_built_ins_key(project, editor, capsys):
    draft(editor, "save", name="length")
    store(project, answers(1), dataset="logs")
    call_command("evaluate", "logs", "-e", "length", "-e", "saved:length", "--no-wait")
    assert "For this project's own, write -e saved:length" in capsys.readouterr().err
    assert list(project.runs.get().scorers.order_by("id").values_list("source", flat=True)) == ["built_in", "python"]


def test_history_diff_and_restore(editor, saved):
    draft(editor, "save", ONE.replace("1", "2"), evaluator=saved.id, base=1)
    versions = f"{saved.get_absolute_url()}versions/"
    assert editor.get(f"{versions}2/").context["diff"][1:] == [("removed", "-    return 1"), ("added", "+    return 2")]
    for _ in range(2):
        editor.post(f"{versions}1/restore/", {"base": 2})
    assert texts() == [ONE, ONE.replace("1", "2"), ONE]


@pytest.mark.parametrize("template", templates().values(), ids=lambda template: template.name)
def test_every_template_opens_saves_downloads_and_uploads(editor, template):
    page = editor.get(f"{HOME}new/{template.language}/", {"template": template.name})
    fields = {name: value for name, value in page.context["fields"].items() if value is not False}
    address = draft(editor, "save", language=template.language, name=template.name, **fields).json()["url"]
    file = editor.get(f"{address}versions/1/download/")
    language = Language(template.language)
    assert fields_of(language, file.text) == fields_of(language, template.text)
    name = file.headers["Content-Disposition"].split('"')[1]
    assert (
        editor.post(f"{HOME}upload/", {"file": SimpleUploadedFile(name, b"\xef\xbb\xbf" + file.content + b"\r\n")}).url
        == address
    )
    assert texts() == [file.text, file.text + "\n"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("def a(): ...\n@cache\ndef f(): ...", "def a(): ...\n{}\n@cache\ndef f(): ..."),
        ("@evaluator  # é\ndef f(): ...\ndef z(): ...", "{}  # é\ndef f(): ...\ndef z(): ..."),
        ("@evaluator(\n    needs_ground_truth=True,\n)\ndef f(): ...", "{}\ndef f(): ..."),
    ],
)
def test_settings_are_written_into_the_code(before, after):
    settings = {**DEFAULTS, "direction": "lower", "passing": (None, 2.5)}
    assert with_settings(before, settings) == after.format('@evaluator(direction="lower", passing=(None, 2.5))')
    assert read_settings(with_settings(before, settings)) == {**settings, "passing": [None, 2.5], "function": "f"}
    assert read_settings("@evaluator(passing=(0, LIMIT))\ndef f(): ...") is None


def test_a_new_judge_starts_with_a_model_that_the_project_can_use(api, editor, project, provider):
    def offered(**query):
        return editor.get(f"{HOME}new/judge/", query).context["fields"]["model"]

    assert offered() == "openai:gpt-4o"
    connect(provider)
    assert offered() == "mock:"
    save_evaluator(project, None, judge("first", model="mock:small"))
    save_evaluator(project, None, judge("second", model="mock:large"))
    assert (offered(), offered(template="toxicity")) == ("mock:large", "mock:large")
    prompt = {"model": "mock:writer", "user": "{{ inputs }}"}
    api.finished(api.start(api.dataset([{"inputs": {"q": "Why?"}}]), prompts=[prompt], evaluators=["length"])[0])
    assert offered() == "mock:writer"


def test_a_saved_evaluator_leads_on_to_a_run_with_it_ticked(editor, saved, api):
    def follow(page, words):
        return editor.get(html.unescape(re.search(f'href="([^"]+)"[^>]*>{words}<', page.text)[1]))

    api.dataset([{"outputs": "a"}])
    assert "Run on a dataset" not in editor.get(f"{HOME}new/python/").text
    dialog = follow(follow(editor.get(saved.get_absolute_url()), "Run on a dataset"), "Evaluate")
    assert [item["choice"].name for item in dialog.context["picker"] if item["ticked"]] == [saved.name]


def test_settings_go_on_the_evaluator_and_not_on_a_helper_after_it(editor):
    source = "def size(event):\n    return len(clean('a'))\n\ndef clean(text):\n    return text\n"
    posted = {"language": "python", "text": source, "apply": "1", "direction": "lower"}
    (traits,) = python(editor.post("/p/default/evaluators/draft/check/", posted).json()["text"]).traits
    assert (traits.name, traits.direction) == ("size", "lower")


def test_the_editor_leads_back_to_a_file_that_waits_in_its_preview(editor, project):
    add_chunk(upload := begin_upload(project, "logs.csv", 9), 0, b"answer\na\n")
    assert f'{upload.get_absolute_url()}" dir="auto">logs.csv' in editor.get("/p/default/evaluators/new/judge/").text
