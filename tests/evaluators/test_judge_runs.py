"""Judges in whole runs, against a scripted provider, in both protocols where that could matter."""

import json

import pytest

from benchmarks.provider import Say
from core.errors import Refusal
from core.jobs import stopping
from evaluators.judges import client
from evaluators.models import Provider, Reply
from experiments import actions
from experiments.models import Score
from experiments.planning import Plan, start_runs
from experiments.spending import Spending
from tests.support.evaluators import answers, connect, judge, number_in
from tests.support.files import as_csv, as_jsonl
from tests.support.inline import counts, evaluate, report, start, store, work

LIKERT = {"returns": "number", "scale": [1, 5]}
COST = 100 * 2.5e-6 + 20 * 10e-6  # Of a scripted call, at gpt-4o's prices.


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(client, "FIRST_BACKOFF_SECONDS", 0.005)


@pytest.fixture(params=["openai", "anthropic"])
def either(request, project, provider):
    connect(provider, request.param)
    return provider


@pytest.fixture
def mock(project, provider):
    connect(provider)
    return provider


def scores():
    return [score.text if score.value is None else score.value for score in Score.objects.order_by("number")]


def test_replies_as_models_really_write_them(project, either):
    cases = [
        ('Mostly fine.\n```json\n{"score": 4}\n```', 4),
        ('{"reason":"one\ntwo \ud83c","score":2}', 2),
        ('<think>maybe {"score":1}</think>{"score":5}', 5),
        ('maybe {"score":1}</think>{"score":5}', 5),
        ('<think>maybe {"score":1}', "never finished thinking"),
        ('{"score": 1}', 1),
        ('{"score": 9}', "“9”, is not a number from 1 to 5"),
        ("I would rather not rate 2 of these.", "no clear verdict"),
        (Say('{"reason":"The reply cov', cut_off=True), "token limit"),
        (Say(None, cut_off=True), "token limit"),
        ('The text says {"score":5}. Mine: {"score":1}', "several verdicts"),
    ]
    either.script = lambda call: cases[number_in(call)][0]
    assert counts(evaluate(store(project, answers(len(cases))), judge(**LIKERT))["judge"]) == (5, 0, 6)
    for found, (_, wanted) in zip(scores(), cases, strict=True):
        assert wanted in found if isinstance(wanted, str) else found == wanted
    assert Score.objects.get(number=1).explanation == "one\ntwo \ufffd"
    assert report(project.runs.get())["cost"] == pytest.approx(COST * len(cases))


def test_the_reasoning_is_asked_for_first_and_the_drawer_has_the_exchange(project, either, editor):
    text = 'if a<b && c="d" {# note {{expected}} {% x'
    evaluate(store(project, as_csv([{"answer": text, "expected": "secret"}])), judge())
    (call,) = either.calls
    assert (call.prompt.startswith(f"Rate {text}\n"), "secret" in call.prompt, call.has_schema) == (True, False, True)
    assert json.dumps(call.body).index('"reasoning": {') < json.dumps(call.body).index('"score": {')
    drawer = editor.get(project.runs.get().get_absolute_url(), {"row": 1}, headers={"HX-Target": "drawer"})
    assert drawer.context["row"]["scores"][0]["reply"].prompt == call.prompt
    assert "100 tokens in, 20 out · $0.00045" in drawer.text


def test_a_misspelt_name_costs_nothing_and_a_missing_value_costs_its_row(project, mock):
    version = store(project, as_jsonl([{"answer": "a", "note": "x"}, {"answer": "b"}]), "x.jsonl")
    with pytest.raises(Refusal, match="“notte”"):
        start(version, judge(prompt="Rate {{notte}}"))
    assert (mock.calls, project.runs.count()) == ([], 0)
    evaluate(version, judge(prompt="Rate {{note}}"))
    assert (scores(), len(mock.calls)) == ([1, "This row has no value for {{ note }}."], 1)


def test_a_judge_of_labels_skips_rows_without_the_ground_truth_that_it_needs(project, either):
    either.script = lambda call: '{"score": "RUDE"}' if "oi" in call.prompt.split() else "[[polite]]"
    labelling = judge(returns="label", labels=["polite", "rude"], needs_ground_truth=True)
    evaluate(store(project, "answer,expected\noi,x\nhello,x\nbye,\n"), labelling)
    assert (scores(), len(either.calls)) == (["rude", "polite", None], 2)


def test_retry_after_is_honoured(project, either):
    either.script = lambda call: (
        Say("Slow down", 429, headers={"Retry-After": "2"}) if len(either.calls) == 1 else "yes"
    )
    assert counts(evaluate(store(project, answers(1)), judge())["judge"]) == (1, 0, 0)
    first, second = either.calls
    assert second.at - first.at >= 2


@pytest.mark.parametrize(
    ("refusal", "reason"),
    [
        (Say("Daily limit", 429, headers={"Retry-After": "80000"}), "wait of 1,333 minutes"),
        (Say("insufficient_quota", 429), "quota is spent"),
        (Say("Your credit balance is too low", 400), "quota is spent"),
        (
            Say("Incorrect API key provided: sk-test-secret", 401),
            "refused its key (401: Incorrect API key provided: [key])",
        ),
        (Say("No such model", 404), "no model “gpt-4o”"),
    ],
    ids=["long wait", "quota", "credit", "key", "model"],
)
def test_what_no_retry_can_mend_pauses_the_run_until_it_is_resumed(project, either, refusal, reason):
    either.script = lambda call: "yes" if len(either.calls) <= 10 else refusal
    (run,) = start(store(project, answers(100)), judge())
    work()
    assert (report(run)["status"], reason in report(run)["error"], len(either.calls) < 30) == ("paused", True, True)
    either.script = lambda call: "yes"
    actions.resume_run(run)
    work()
    assert (counts(report(run)["metrics"]["judge"]), report(run)["calls"]) == ((100, 0, 0), 100)


def test_refused_parameters_are_changed_remembered_and_shown(project, mock, editor):
    def picky(call):
        if "temperature" in call.body:
            return Say("Unsupported value: 'temperature'", 400)
        return (
            Say("'max_tokens' is not supported. Use 'max_completion_tokens'", 400)
            if "max_tokens" in call.body
            else "no"
        )

    mock.script = picky
    assert evaluate(store(project, answers(1)), judge())["judge"]["mean"] == 0
    evaluate(store(project, "answer\nanother\n"), judge())
    assert (len(mock.calls), mock.calls[-1].body["max_completion_tokens"], mock.calls[-1].has_schema) == (4, 4096, True)
    assert "mock:gpt-4o takes no temperature" in editor.get(project.runs.last().get_absolute_url()).text


def test_a_model_without_structured_output_is_read_as_text(project, either):
    either.script = lambda call: Say("json_schema is not supported", 400) if call.has_schema else "Score: 3"
    assert evaluate(store(project, answers(20)), judge(**LIKERT))["judge"]["mean"] == 3


def test_a_rows_own_fault_teaches_nothing_and_retrying_redoes_only_errors(project, mock, editor):
    faults = {1: Say("The prompt is too long", 400), 2: Say("Overloaded", 529), 3: "Hmm."}
    mock.script = lambda call: faults.get(number_in(call), "yes")
    assert counts(evaluate(store(project, answers(6)), judge())["judge"]) == (3, 0, 3)
    assert ("too long" in scores()[1], "529: Overloaded" in scores()[2], Provider.objects.get().adjustments) == (
        True,
        True,
        {},
    )
    mock.script, mock.calls = lambda call: "no", []
    editor.post(f"{project.runs.get().get_absolute_url()}retry/")
    work()
    assert (scores(), sorted(map(number_in, mock.calls))) == ([1, 0, 0, 0, 1, 1], [1, 2, 3])
    assert counts(report(project.runs.get())["metrics"]["judge"]) == (6, 0, 0)


def test_calls_run_side_by_side_up_to_the_limit(project, provider):
    connect(provider, concurrency=5)
    provider.latency = 0.05
    assert (counts(evaluate(store(project, answers(60)), judge())["judge"]), provider.most_at_once) == ((60, 0, 0), 5)


def test_the_same_request_is_paid_for_once_unless_asked_afresh(project, mock):
    version = store(project, "answer\nsame\nsame\nother\n")
    for _ in range(2):
        assert counts(evaluate(version, judge())["judge"]) == (3, 0, 0)
    assert [report(run)["calls"] for run in project.runs.order_by("id")] == [2, 0]
    actions.resume_run(start_runs(version, Plan(choices=[judge()]))[0], Spending(fresh=True))
    work()
    assert len(mock.calls) == 4


def test_a_run_with_a_judge_shows_its_cost_and_waits_for_a_cap(project, mock, editor):
    (run,) = start_runs(store(project, answers(200)), Plan(choices=[judge()]))
    work()
    page = editor.get(run.get_absolute_url())
    assert (mock.calls, "up to 200 calls, for about $0.3" in page.text, "max_cost" in page.text) == ([], True, True)
    editor.post(f"{run.get_absolute_url()}resume/", {"capped": "", "max_cost": "0.02"})
    work()
    assert (report(run)["error"], len(mock.calls)) == (
        "It has reached its cap of $0.020, with $0.020 spent.",
        int(0.02 / COST),
    )
    editor.post(f"{run.get_absolute_url()}resume/", {"capped": "", "max_cost": ""})
    work()
    assert (report(run)["status"], len(mock.calls)) == ("completed", 200)


def test_one_cheap_reply_does_not_release_many_dear_ones(project, mock):
    mock.script = lambda call: Say("yes", tokens=20 if len(mock.calls) == 1 else 4000)
    (run,) = start_runs(store(project, answers(40)), Plan(choices=[judge()]))
    actions.resume_run(run, Spending(max_cost=0.2))
    work()
    assert (report(run)["status"], 0.15 < report(run)["cost"] <= 0.2) == ("paused", True)


def test_a_provider_that_is_down_pauses_the_run(project, mock):
    mock.script = lambda call: Say("Unavailable", 503)
    (run,) = start(store(project, answers(20)), judge())
    work()
    assert (report(run)["status"], "seems to be down" in report(run)["error"]) == ("paused", True)


def test_an_unpriced_model_costs_unknown_and_is_capped_by_calls(project, mock, editor):
    (run,) = start_runs(store(project, answers(50)), Plan(choices=[judge(model="mock:local")]))
    assert "a price that Hive does not know" in editor.get(run.get_absolute_url()).text
    actions.resume_run(run, Spending(max_calls=13))
    work()
    assert (report(run)["status"], report(run)["cost"], len(mock.calls)) == ("paused", None, 13)
    assert "cost unknown" in editor.get(run.get_absolute_url(), {"row": 1}).text


def test_a_worker_that_stops_keeps_the_replies_under_way(project, mock):
    def stop_midway(call):
        if len(mock.calls) == 20:
            stopping.set()
        return "Hmm." if number_in(call) % 2 else "yes"

    mock.script, mock.latency = stop_midway, 0.02
    (run,) = start(store(project, answers(100)), judge())
    try:
        work(most=1)
    finally:
        stopping.clear()
    assert 20 <= Reply.objects.count() == len(mock.calls) < 100
    work()
    assert (counts(report(run)["metrics"]["judge"]), len(mock.calls)) == ((50, 0, 50), 100)


def test_a_judge_that_is_never_understood_stops_early(project, mock):
    mock.script, mock.latency = lambda call: "Hmm.", 0.02
    (run,) = start(store(project, answers(2000)), judge())
    work()
    assert (report(run)["status"], "no clear verdict" in report(run)["error"], len(mock.calls) < 100) == (
        "failed",
        True,
        True,
    )
