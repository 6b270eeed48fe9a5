import re
from datetime import timedelta

import pytest
from django.utils import timezone

from core.purging import purge_all
from datasets.models import Datapoint, Growth
from datasets.open import blocks, snapshots, writing
from evaluators.actions import save_evaluator
from experiments import saving
from experiments.live import rosters
from experiments.models import Score
from projects.models import Role
from tests.support.evaluators import connect, judge
from tests.support.inline import json_lines, work
from tests.support.traffic import call, figures, new_monitor, send, settle, span
from traces import jobs, retention, watching
from traces.models import SpanKey, Traffic

LIST = "/p/default/traces/"


@pytest.fixture
def small_blocks(monkeypatch):
    for module in (blocks, snapshots, writing, rosters, saving, jobs, retention, watching):
        monkeypatch.setattr(module, "BLOCK", 8)
    monkeypatch.setattr(blocks, "WORTH_SHARING", 3)


def listed(client, **query):
    """Each line's cells, by heading."""
    table = client.get(LIST, query).context["table"]
    names = [header["column"].key for header in table["headers"]]
    return [{name: cell.text for name, (_, cell) in zip(names, line["cells"], strict=True)} for line in table["rows"]]


def three_traces(api):
    usage = {"llm.model_name": "gpt-4o", "llm.token_count.prompt": 1000, "llm.token_count.completion": 100}
    send(
        api,
        [
            call("<b>first</b>", usage, trace=1, parent=1, ago=7200),
            *(span(trace=1, parent=1, ago=7200) for _ in range(9)),
        ],
    )
    send(api, [call("second", usage | {"llm.model_name": "o3"}, trace=1, parent=1, ago=7100, status={"code": 2})])
    send(
        api,
        [
            span(
                {"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 2000},
                trace=1,
                own=1,
                name="agent",
                ago=7201,
            )
        ],
    )
    send(api, [call("rootless", usage, trace=2, parent=9, name="early", ago=60), span(trace=2, parent=9, ago=30)])
    send(api, [call("alone", {"plan": "gold"}, trace=3, name="single")])


@pytest.mark.usefixtures("small_blocks")
def test_the_list_has_each_trace_once_with_totals_that_filter(api, editor):
    assert "OTEL_EXPORTER_OTLP_ENDPOINT" in editor.get(LIST).text
    three_traces(api)
    assert [(each["name"], each["spans"], each["input_tokens"], each["output.length"]) for each in listed(editor)] == [
        ("single", "1", "", "alone"),
        ("early", "2", "1,000", "rootless"),
        ("✕ agent", "12", "2,000", "second"),
    ]
    for query, names in [
        ({"f": "status = error"}, ["✕ agent"]),
        ({"f": "model = gpt-4o"}, ["early", "✕ agent"]),
        ({"f": "model != o3"}, ["single", "early"]),
        ({"f": 'model = ""'}, ["single"]),
        ({"f": "input_tokens > 1500"}, ["✕ agent"]),
        ({"f": "plan = gold"}, ["single"]),
        ({"q": "FIRST"}, ["✕ agent"]),
        ({"q": f"{2:032x}"}, ["early"]),
        ({"window": "1h", "sort": "-spans"}, ["early", "single"]),
        ({"show": "spans", "f": "kind = model", "q": "first"}, ["step"]),
    ]:
        assert [each["name"] for each in listed(editor, **query)] == names, query


def test_a_trace_shows_its_tree_texts_and_scores_as_text(api, editor):
    new_monitor(api, "length")
    three_traces(api)
    api("POST", f"traces/{1:032x}/feedback", {"feedback": {"thumb": "up"}})
    settle()
    page = editor.get(f"{LIST}{1:032x}/")
    assert [node.depth for node, _ in page.context["lines"]] == [0] + [1] * 11
    assert ("2,000 tokens in" in page.text, "thumb" in page.text) == (True, True)
    first = next(node for node, _ in page.context["lines"] if node.facts.get("model") == "gpt-4o")
    panel = editor.get(f"{LIST}{1:032x}/", {"span": first.span_id}, headers={"HX-Target": "span"}).text
    assert ("&lt;b&gt;first" in panel, bool(re.search(r"char_count.*?>12<", panel))) == (True, True)
    assert "has not arrived" in editor.get(f"{LIST}{2:032x}/").text
    assert "root has not arrived" in api.refusal("POST", f"traces/{2:032x}/feedback", {"feedback": {"a": 1}})
    api.refusal("POST", f"traces/{7:032x}/feedback", {}, status=404)


@pytest.mark.usefixtures("small_blocks")
def test_frames_follow_late_data_and_an_odd_cell_breaks_no_filter(api):
    for number in range(1, 21):
        send(api, [call("x", {"n": number, "topic": "ab"[number % 2]}, trace=number)])
        assert api("GET", "spans", where="n >= 1")["count"] == number
    for number in (2, 19):
        api("POST", f"traces/{number:032x}/feedback", {"feedback": {"rating": number}, "metadata": {"topic": "c"}})
    send(api, [call("x", {"n": "n/a", "topic": "long " * 100}), call("x", {"n": "30", "topic": 5})])

    def rows(where):
        return [each["row"] for each in api.every("spans", where=where)]

    assert [rows(each) for each in ("topic = c", "feedback.rating > 5", "n > 19", "topic = 5")] == [
        [2, 19],
        [19],
        [20, 22],
        [22],
    ]


def test_a_judge_that_names_what_copied_spans_lack_is_refused(api, editor, project, provider):
    connect(provider)
    save_evaluator(project, None, judge("lost", prompt="{{ inputs.question }}"))
    send(api, [call("a")])
    editor.post(f"{LIST}dataset/?show=spans", {"name": "From traffic", "outputs": "on"})
    work()
    reply = editor.post(f"/p/default/datasets/{api.every('datasets')[0]['id']}/evaluate/", {"evaluator": "lost"})
    assert "names “inputs.question”, which the data does not have" in reply.context["error"]


def test_filtered_spans_go_to_a_dataset_and_to_a_file(api, editor, project):
    three_traces(api)
    editor.post(f"{LIST}dataset/?show=spans&f=model = gpt-4o", {"name": "From traffic", "outputs": "on"})
    send(api, [call("late", {"llm.model_name": "gpt-4o"})])
    work()
    (dataset,) = api.every("datasets")
    assert [row["outputs"] for row in api.every(f"datasets/{dataset['id']}/rows")] == [
        {"output": "<b>first</b>"},
        {"output": "rootless"},
    ]
    assert "plan" not in [column["name"] for column in dataset["columns"]]
    assert api.finished(api.start(dataset["id"], evaluators=["length"])[0])["metrics"]["char_count"]["mean"] == 10
    api("POST", "spans/dataset", {"where": ["kind = model"], "into": dataset["id"]})
    work()
    assert api("GET", f"datasets/{dataset['id']}")["rows"] == 5
    editor.post(f"{LIST}dataset/?f=status = error", {"name": "Failed", "outputs": "on"})
    work()
    assert [row["outputs"] for row in api.every(f"datasets/{api.every('datasets')[0]['id']}/rows")] == [
        {"output": "second"}
    ]
    assert len(json_lines(b"".join(editor.get(f"{LIST}export/jsonl/?f=status = error").streaming_content))) == 12
    assert "gpt-4o" in editor.get(LIST, {"on": "model"}, headers={"HX-Target": "filter-menu"}).text
    exported = b"".join(editor.get(f"{LIST}export/jsonl/?f=plan = gold").streaming_content)
    assert [row["outputs"] for row in json_lines(exported)] == [{"output": "alone"}]


def test_the_editors_most_recent_datapoint_is_the_latest_span_with_an_output(api, editor):
    api.dataset([{"outputs": "from a file"}])
    send(api, [call("from traffic"), span()])
    reply = editor.post("/p/default/evaluators/draft/datapoint/", {"latest": ""}).json()
    assert '"outputs": "from traffic"' in reply["text"]
    draft = {
        "language": "python",
        "text": "def f(event):\n    return event['outputs']['content']",
        "datapoint": reply["text"],
    }
    assert "from traffic" in editor.post("/p/default/evaluators/draft/test/", draft).text
    assert "from traffic" in editor.post("/p/default/evaluators/draft/try/", draft | {"source": "traffic"}).text


@pytest.mark.usefixtures("small_blocks")
def test_retention_keeps_everything_until_it_is_set_and_then_takes_the_scores_too(api, sign_in):
    def sweep():
        Traffic.objects.update(swept_at=timezone.now() - timedelta(hours=1))
        work()

    monitor, admin = new_monitor(api, "length"), sign_in(Role.ADMIN)
    send(api, [call("old", trace=number) for number in range(1, 12)])
    Growth.objects.update(at=timezone.now() - timedelta(days=10))
    send(api, [call("newer", ago=10**8)])
    sweep()
    assert figures(api, monitor)["spans"]["scored"] == 12
    assert "1 to 36,500" in admin.post(f"{LIST}retention/", {"days": "0"}).text
    admin.post(f"{LIST}retention/", {"days": "7"})
    for _ in range(2):
        sweep()
        assert ([each["row"] for each in api.every("spans")], len(listed(admin))) == ([12], 1)
        assert figures(api, monitor)["metrics"]["char_count"]["mean"] == 5
    assert (Datapoint.objects.count(), SpanKey.objects.count(), Score.objects.count()) == (1, 1, 3)
    send(api, [call("old", trace=1)])
    assert figures(api, monitor)["metrics"]["char_count"]["mean"] == 4


def test_deleting_a_project_leaves_nothing_of_its_traffic(api, project, monkeypatch):
    monkeypatch.setattr(jobs, "KEYS_PER_PURGE", 4)
    new_monitor(api, "length")
    three_traces(api)
    settle()
    project.delete()
    purge_all()
    assert [each.objects.count() for each in (Datapoint, SpanKey, Score, Growth)] == [0] * 4
