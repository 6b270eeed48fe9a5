import json
import re
from datetime import date
from html import unescape

import pytest

from core.jobs import JOB_TYPES, perform
from core.purging import purge_all
from evaluators.actions import save_evaluator
from evaluators.models import Evaluator
from experiments.models import Run, Score
from tests.support.evaluators import connect, judge
from tests.support.inline import json_lines, work
from tests.support.traffic import call, figures, new_monitor, send, settle, span
from traces import watching
from traces.flow import awaits_backfill, flow_of
from traces.models import Monitor
from traces.monitors import monitors_of
from traces.span_rows import MonitorRows
from traces.watching import watch

PICKY = """
def picky(outputs):
    return None if outputs == "skip" else 1 / len(outputs.replace("fail", ""))
"""
JUDGE = {
    "name": "fair",
    "language": "judge",
    "text": 'model = "mock:gpt-4o"\nreturns = "boolean"\nprompt = "{{ outputs.content }}"',
}


def flow(found):
    return [found["spans"][name] for name in ("seen", "matched", "sampled", "scored", "skipped", "failed", "waiting")]


def page(editor, monitor, path="", **query):
    return editor.get(f"/p/default/{monitor}/{path}", query)


def test_it_accounts_for_every_span_and_reads_as_a_run(api, editor):
    api("POST", "evaluators", {"text": PICKY})
    send(api, [call("before")])
    monitor = new_monitor(api, "picky")
    assert "Backfill scores the 1 that came before" in page(editor, monitor).text
    send(api, [span(), call("ab", ago=7200), call("abcd"), call("skip"), call("fail")])
    assert api("GET", monitor)["spans"]["behind_spans"] == 5
    found = figures(api, monitor)
    assert (flow(found), found["spans"]["behind_spans"]) == ([5, 4, 4, 2, 1, 1, 0], 0)
    assert (found["metrics"]["picky"]["mean"], figures(api, monitor, window="1h")["metrics"]["picky"]["mean"]) == (
        0.375,
        0.25,
    )
    shown = page(editor, monitor, window="1h")
    assert ("ZeroDivisionError" in shown.text, 'data-timeline="picky"' in shown.text) == (True, True)
    assert [line["place"] for line in shown.context["table"]["rows"]] == [6, 5, 4]
    assert "ZeroDivisionError" in page(editor, monitor, row=6).context["row"]["scores"][0]["reasons"][0]
    rows = json_lines(b"".join(page(editor, monitor, "export/jsonl/", f="picky.status = error").streaming_content))
    assert [(row["outputs"], list(row["errors"])) for row in rows] == [({"output": "fail"}, ["picky"])]
    editor.post(f"/p/default/{monitor}/dataset/?f=picky > 0.3", {"name": "best", "outputs": "on"})
    work()
    assert (api.every("datasets")[0]["rows"], api.every("runs")) == (1, [])


def test_the_page_says_which_condition_matches_nothing(api, editor):
    monitor = new_monitor(api, "length", where=["kind = model", "servise = shop"])
    send(api, [call("a"), span()])
    settle()
    text = page(editor, monitor).text
    assert ("holds for 1 of the latest 2 spans" in text, "Did you mean “service”?" in text) == (True, True)
    assert "is not a condition" in api.refusal("PATCH", monitor, {"where": ["kind"]})


def test_sampling_takes_whole_traces_and_the_same_ones_each_time(api):
    send(api, [call("x", trace=trace) for trace in range(1, 301) for _ in range(2)])
    monitors = [new_monitor(api, "length", sampling=share, backfill="all") for share in (0.3, 0.3, 0.1)]
    settle()
    first, second, fewer = ([row["metadata"]["trace_id"] for row in api.every(f"{each}/rows")] for each in monitors)
    assert (first == second, set(fewer) < set(first), len(first) == 2 * len(set(first))) == (True, True, True)
    assert 65 < len(set(first)) < 115
    assert flow(figures(api, monitors[0]))[:3] == [600, 600, len(first)]


def test_spans_of_one_trace_count_as_one_for_the_interval(api):
    monitor = new_monitor(api, "length")
    send(api, [call("x" * trace, trace=trace) for trace in range(1, 11) for _ in range(25)])
    assert figures(api, monitor)["metrics"]["char_count"]["standard_error"] == pytest.approx(0.957, abs=0.001)


def test_late_ground_truth_and_feedback_have_a_span_scored_again(api, editor):
    assert "better offline" in editor.get("/p/default/monitors/new/").text
    exact, disliked = new_monitor(api, "exact_match"), new_monitor(api, "length", where=["feedback.liked = no"])
    send(api, [call("Paris", trace=trace) for trace in (1, 2, 3)])
    assert flow(figures(api, exact))[3:5] == [0, 3]
    for trace, truth in ((1, "Rome"), (1, "Paris"), (2, {"answer": "Rome"})):
        api("POST", f"traces/{trace:032x}/feedback", {"ground_truth": truth, "feedback": {"liked": False}})
        perform(JOB_TYPES["watch"], int(exact.split("/")[1]))  # Both changes wait to be scored at once.
    found = figures(api, exact)
    assert (flow(found)[3:5], found["metrics"]["exact_match"]["mean"], flow(figures(api, disliked))[3]) == (
        [2, 1],
        0.5,
        2,
    )
    for liked, rows in ((True, 1), (False, 2)):
        api("POST", f"traces/{1:032x}/feedback", {"feedback": {"liked": liked}})
        assert flow(figures(api, disliked))[2:4] == [rows, rows]


def test_backfill_goes_newest_first_in_steps_and_fills_only_gaps(api, editor, monkeypatch):
    monkeypatch.setattr(watching, "BACKFILL_ROWS", 3)
    send(api, [call("x"), call("old", ago=10**5), *(call("x" * size) for size in range(2, 9))])
    monitor = new_monitor(api, "length", backfill="24h")
    work(1)
    assert [row["row"] for row in api.every(f"{monitor}/rows")] == [7, 8, 9]
    assert flow(figures(api, monitor)) == [9, 8, 8, 8, 0, 0, 0]
    editor.post(f"/p/default/{monitor}/evaluators/", {"evaluator": "compression_ratio"})
    assert flow(figures(api, monitor))[-1] == 8
    for where, rows in ((["output ~ xxxx"], 5), ([], 9)):
        api("PATCH", monitor, {"where": where, "backfill": "all"})
        found = figures(api, monitor)
        assert [found["metrics"][name]["scored"] for name in ("char_count", "compression_ratio")] == [rows, rows]


def test_a_new_version_takes_over_and_the_old_scores_stay(api):
    api("POST", "evaluators", {"text": "def mark(outputs):\n    return 1"})
    monitor = new_monitor(api, "mark")
    send(api, [call("a")])
    settle()
    api("POST", "evaluators", {"text": "def mark(outputs):\n    return 2"})
    api("PATCH", monitor, {"evaluators": ["mark"]})
    send(api, [call("b")])
    found = figures(api, monitor)["metrics"]
    assert {name: (each["mean"], each["skipped"]) for name, each in found.items()} == {
        "mark v1": (1, 1),
        "mark": (2, 0),
    }


def test_feedback_does_not_apply_a_new_sampling_rate_to_an_earlier_span(api):
    monitor = new_monitor(api, "length")
    send(api, [call("x", trace=trace) for trace in range(1, 11)])
    settle()
    api("PATCH", monitor, {"sampling": 0.01})
    for trace in range(1, 6):
        api("POST", f"traces/{trace:032x}/feedback", {"feedback": {"rating": 1}})
    assert flow(figures(api, monitor))[2:4] == [10, 10]


def test_a_paused_monitor_catches_up(api, editor):
    monitor = new_monitor(api, "length")
    editor.post(f"/p/default/{monitor}/pause/")
    send(api, [call("a")])
    assert (flow(figures(api, monitor))[3], "is paused" in page(editor, monitor).text) == (0, True)
    editor.post(f"/p/default/{monitor}/pause/", {"resume": ""})
    assert flow(figures(api, monitor))[3] == 1
    assert "1 scored" in editor.get("/p/default/monitors/").text


def test_a_judge_skips_at_its_daily_cap_and_the_others_go_on(api, editor, provider):
    stored = connect(provider)
    api("POST", "evaluators", JUDGE)
    monitor = new_monitor(api, "fair", "length", daily_caps={"max_calls": 3})

    def judged():
        found = figures(api, monitor)
        assert (found["status"], found["metrics"]["char_count"]["skipped"]) == ("running", 0)
        return [found["metrics"]["fair"][name] for name in ("scored", "skipped", "errors")], len(provider.calls)

    send(api, [call(f"answer {number}") for number in range(5)])
    assert judged() == ([3, 2, 0], 3)
    assert "which is their cap" in page(editor, monitor).text
    Run.objects.update(spending_day=date(2020, 1, 1))
    send(api, [call("next day")])
    assert judged() == ([4, 2, 0], 4)
    api("PATCH", monitor, {"backfill": "all"})
    assert judged() == ([6, 0, 0], 6)
    stored.delete()
    send(api, [call("with no provider")])
    assert judged() == ([6, 0, 1], 6)


def test_a_judge_that_names_what_no_span_has_is_taken_with_a_warning(api, editor, provider):
    connect(provider)
    api("POST", "evaluators", JUDGE)
    api(
        "POST",
        "evaluators",
        JUDGE | {"name": "lost", "text": JUDGE["text"].replace("outputs.content", "metadata.tyre")},
    )
    monitor = new_monitor(api, "fair", "lost")
    assert api("PATCH", monitor, {})["warnings"] == []  # With no spans, nothing is known of their metadata.
    send(api, [call("a", {"tier": "gold"})])
    (warning,) = api("PATCH", monitor, {})["warnings"]
    assert warning.startswith("lost cannot score the latest spans. The prompt names “metadata.tyre”")
    form = {"name": "by page", "percent": 100, "evaluator": "lost"}
    assert warning in editor.post("/p/default/monitors/new/", form, follow=True).text
    send(api, [call("b", {"tyre": "flat"})])
    assert api("PATCH", monitor, {})["warnings"] == []


@pytest.mark.parametrize("by_page", [True, False])
def test_a_deleted_monitor_leaves_its_spans_and_nothing_else(api, editor, by_page):
    monitor = new_monitor(api, "length")
    send(api, [call("answer")])
    settle()
    editor.post(f"/p/default/{monitor}/delete/") if by_page else api("DELETE", monitor)
    settle()
    purge_all()
    assert (Run.objects.count(), Score.objects.count(), api("GET", "spans")["count"]) == (0, 0, 1)


def save_judge(api, name_in_prompt):
    api("POST", "evaluators", JUDGE | {"text": JUDGE["text"].replace("outputs.content", name_in_prompt)})


def test_a_judge_that_fails_on_every_span_is_replaced_and_leaves_the_figures(api, editor, provider):
    connect(provider)
    save_judge(api, "inputs.question")
    asked = json.dumps([{"role": "user", "parts": [{"type": "text", "content": "Where is it?"}]}])
    chat = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": asked, "gen_ai.output.messages": asked}
    monitor = new_monitor(api, "fair")
    assert "fair names “inputs.question”, which a chat model&#x27;s span does not have" in page(editor, monitor).text
    send(api, [span(chat) for _ in range(3)])
    settle()
    assert re.search(r"{{ inputs }} takes every input.*>Edit the judge<", page(editor, monitor).text)
    assert "Did you mean “inputs.messages”?" in api("PATCH", monitor, {})["warnings"][0]
    assert flow(figures(api, monitor))[3:] == [0, 0, 3, 0]
    shown = page(editor, monitor).text
    assert (f'href="{Evaluator.objects.get().get_absolute_url()}?source=traffic"' in shown, "is saved" in shown) == (
        True,
        False,
    )

    save_judge(api, "inputs.messages")
    assert "scores with version 1" in editor.get(f"{Evaluator.objects.get().get_absolute_url()}runs/").text
    switch = re.search(r'Version 2 is saved\. <a href="([^"]*)"', page(editor, monitor).text)[1]
    assert switch.endswith("backfill=all")  # As it has no score to keep.
    switch = unescape(switch)
    ticked = [each["key"] for each in editor.get(switch).context["picker"] if each["ticked"]]
    editor.post(switch, {"evaluator": ticked})
    assert flow(figures(api, monitor))[3:] == [0, 0, 0, 3]
    assert "<dt>waiting for Backfill</dt><dd>3<" in page(editor, monitor).text
    for shown in (page(editor, monitor), editor.get("/p/default/monitors/")):
        assert re.search(r"3 to go</a>\s+\(waiting for Backfill\)", shown.text)

    editor.post(f"/p/default/{monitor}/backfill/", {"backfill": "all"})
    assert flow(figures(api, monitor))[3:] == [3, 0, 0, 0]
    for shown in (page(editor, monitor), editor.get("/p/default/monitors/")):
        assert not re.search("Errors by cause|waiting for Backfill|is saved", shown.text)
    assert [each["name"] for each in page(editor, monitor).context["cards"]] == ["fair"]
    assert [each["name"] for each in Monitor.objects.get().headlines] == ["fair"]


def test_a_renamed_evaluator_takes_the_place_and_the_name_of_its_old_version(api, editor, project, provider):
    connect(provider)
    save_judge(api, "inputs.question")
    monitor = new_monitor(api, "fair")
    save_evaluator(project, None, judge("just"), Evaluator.objects.get(), base=1)
    editor.post(f"/p/default/{monitor}/evaluators/", {"evaluator": "saved:just"})
    assert list(Monitor.objects.get().run.scorers.filter(is_retired=False).values_list("name", flat=True)) == ["fair"]
    api("PATCH", f"evaluators/{Evaluator.objects.get().id}", {"base": 2, "name": "even"})
    assert "already has" in api.refusal("PATCH", monitor, {"evaluators": ["even"]})


def test_an_alert_watches_the_next_version_of_an_evaluator_of_several_metrics(api):
    saved = api("POST", "evaluators", {"text": "def sizes(outputs): return {'letters': 1, 'words': 1}"})
    monitor = new_monitor(api, "sizes")
    send(api, [call("a")])
    settle()
    api("POST", f"{monitor}/alerts", {"metric": "letters", "rule": "above", "threshold": 5, "fewest_rows": 1})
    api(
        "PATCH",
        f"evaluators/{saved['id']}",
        {"base": 1, "text": "def sizes(outputs): return {'letters': 9, 'words': 1}"},
    )
    api("PATCH", monitor, {"evaluators": ["sizes"]})
    send(api, [call("b")])
    found = figures(api, monitor)
    assert list(found["metrics"]) == ["letters", "words", "sizes v1.letters", "sizes v1.words"]
    assert found["alerts"][0]["is_firing"]
    api("POST", "evaluators", {"text": "def other(outputs): return {'letters': 0}"})
    api("PATCH", monitor, {"evaluators": ["other"]})
    send(api, [call("c")])
    assert "It is 9" in figures(api, monitor)["alerts"][0]["finding"]


def test_a_new_evaluator_with_a_renamed_ones_name_does_not_retire_it(api):
    saved = api("POST", "evaluators", {"text": "def tone(outputs): return 1"})
    monitor = new_monitor(api, "tone")
    api("PATCH", f"evaluators/{saved['id']}", {"base": 1, "name": "politeness"})
    api("POST", "evaluators", {"text": "def tone(outputs): return 2"})
    api("PATCH", monitor, {"evaluators": ["tone"]})
    assert list(figures(api, monitor)["metrics"]) == ["tone", "tone (2)"]


def test_changing_one_daily_cap_keeps_the_other(api):
    monitor = new_monitor(api, "length", daily_caps={"max_cost": 0.5, "max_calls": 50})
    for change, caps in (({"max_calls": 60}, (0.5, 60)), ({"max_cost": None}, (None, 60))):
        api("PATCH", monitor, {"daily_caps": change})
        assert Run.objects.values_list("max_cost", "max_calls").get() == caps


def test_an_alert_resolves_when_its_metric_is_no_longer_scored(api, editor):
    monitor = new_monitor(api, "length")
    api("POST", f"{monitor}/alerts", {"metric": "char_count", "rule": "below", "threshold": 99, "fewest_rows": 1})
    send(api, [call("short")])
    assert figures(api, monitor)["alerts"][0]["is_firing"]
    editor.post(f"/p/default/{monitor}/evaluators/", {"retire": Monitor.objects.get().run.scorers.get().id})
    assert not figures(api, monitor)["alerts"][0]["is_firing"]


def test_a_retired_version_with_scores_comes_last_and_counts_for_nothing(api, editor, provider):
    connect(provider)
    save_judge(api, "metadata.tier")
    monitor = new_monitor(api, "fair")
    send(api, [call("a", {"tier": "gold"}), call("b")])
    settle()
    save_judge(api, "outputs")
    api("PATCH", monitor, {"evaluators": ["fair"], "backfill": "all"})
    assert flow(figures(api, monitor))[3:] == [2, 0, 0, 0]
    shown = page(editor, monitor)
    assert [(each["name"], "check" in each) for each in shown.context["cards"]] == [("fair", True), ("fair v1", False)]
    assert [each["name"] for each in shown.context["timeline"]] == ["fair", "fair v1"]
    assert (shown.context["chart"]["metric"], "Errors by cause" in shown.text) == ("fair", False)
    assert list(editor.get(f"/p/default/runs/{shown.context['run'].id}/queue/").context["judges"]) == ["fair"]


def test_spans_that_are_scored_while_a_page_is_drawn_do_not_seem_to_need_a_backfill(api, project):
    new_monitor(api, "length")
    send(api, [call(f"answer {n}") for n in range(3)])
    watch(Monitor.objects.get().run_id)
    monitor = monitors_of(project).get()
    source = MonitorRows(monitor.run)
    settle()
    found = flow_of(monitor, source, None)
    assert (found["waiting"], awaits_backfill(found["waiting"], found)) == (3, False)
