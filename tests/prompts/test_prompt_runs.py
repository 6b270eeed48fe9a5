import itertools

import pytest

from benchmarks.provider import Say
from datasets.models import Dataset
from experiments.models import Run
from tests.support.api import questions
from tests.support.evaluators import connect
from tests.support.inline import counts, json_lines, work

ASK = {"model": "mock:gpt-4o", "system": "Be brief about {{ topic }}.", "user": "{{ question }}"}
JUDGE = 'model = "mock:gpt-4o"\nreturns = "boolean"\nprompt = "Rate {{ outputs }}"'


@pytest.fixture
def model(provider, db):
    """It knows every answer."""
    provider.script = lambda call: '{"score": true}' if call.has_schema else call.prompt.replace("q", "a")
    provider.stored = connect(provider)
    return provider


def run_of(api, rows=6, prompt=None, **plan):
    dataset = next((each["id"] for each in api.every("datasets")), None) or api.dataset(questions(rows))
    return api.finished(*api.start(dataset, prompts=[ASK | (prompt or {})], **plan))


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
def test_a_prompt_makes_outputs_that_are_scored_with_their_latency_tokens_and_cost(api, model, protocol):
    model.stored.protocol, model.latency = protocol, 0.02
    model.stored.save()
    api("POST", "evaluators", {"name": "fine", "language": "judge", "text": JUDGE})
    run = run_of(api, prompt={"temperature": 0.5, "parameters": {"seed": 7}}, evaluators=["exact_match", "fine"])
    metrics, first = run["metrics"], min(model.calls, key=lambda call: call.prompt if not call.has_schema else "z")
    assert (run["status"], run["name"], run["calls"], run["prompt"]["temperature"]) == (
        "completed",
        "rows: Prompt A",
        12,
        0.5,
    )
    assert (first.system, first.prompt, first.body["seed"], first.body["temperature"]) == (
        "Be brief about even.",
        "q 0",
        7,
        0.5,
    )
    assert [(name, each["direction"]) for name, each in metrics.items()][2:] == [
        (name, "lower") for name in ("latency_ms", "input_tokens", "output_tokens", "cost")
    ]
    assert [metrics[name]["mean"] for name in ("exact_match", "fine", "input_tokens", "output_tokens")] == [
        1,
        1,
        100,
        20,
    ]
    assert metrics["cost"]["mean"] == pytest.approx(100 * 2.5e-6 + 20 * 1e-5)
    assert metrics["latency_ms"]["mean"] >= 20
    assert {call.prompt.split("\n")[0] for call in model.calls if call.has_schema} == {f"Rate a {n}" for n in range(6)}


def test_tried_rows_and_repeats_come_from_the_cache_with_their_first_figures(api, model):
    dataset = api.dataset(questions(6))
    tried = api("POST", "prompts/try", {"dataset_id": dataset, "prompts": [ASK, ASK | {"model": "mock:local"}]})["rows"]
    assert [each["output"] for each in tried[0]["answers"]] == [f"a {tried[0]['row'] - 1}"] * 2
    first, again = run_of(api), run_of(api)
    assert (first["calls"], again["calls"], again["cost"], again["metrics"]) == (3, 0, 0, first["metrics"])
    assert [run_of(api, prompt=change)["calls"] for change in ({"system": "x"}, {"top_p": 0.5})] == [6, 6]
    assert "cost" not in run_of(api, prompt={"model": "mock:local"})["metrics"]


def test_trials_pass_over_the_cache_and_are_averaged_within_a_row(api, model):
    run_of(api)
    turns = {f"q {n}": itertools.cycle(["right", "wrong", "wrong", "wrong"] if n else ["right"]) for n in range(6)}
    model.script = lambda call: call.prompt.replace("q", "a") if next(turns[call.prompt]) == "right" else "no"
    run = run_of(api, trials=4, evaluators=["exact_match"])
    metric = run["metrics"]["exact_match"]
    assert (run["calls"], counts(metric), metric["mean"]) == (24, (6, 0, 0), 0.375)
    assert metric["standard_error"] == pytest.approx(0.125)  # Of 1 and five times 0.25, not of 24 answers.
    row = api.every(f"runs/{run['run']}/rows")[1]
    assert (
        sorted((each["outputs"], each["scores"]["exact_match"]) for each in row["trials"])
        == [("a 1", True)] + [("no", False)] * 3
    )
    assert run_of(api, trials=4)["calls"] == 24


@pytest.mark.parametrize("trials", [1, 2])
def test_failed_calls_are_errors_and_only_they_are_retried(api, model, trials):
    answer, model.script = model.script, lambda call: Say("Too long", 400) if call.prompt == "q 2" else answer(call)
    run = run_of(api, trials=trials, evaluators=["exact_match"])
    assert [counts(run["metrics"][name]) for name in ("exact_match", "cost")] == [(5, 0, 1)] * 2
    assert run["metrics"]["exact_match"]["first_error"] == "No output: The provider “mock” answered 400: Too long."
    model.script, before = answer, len(model.calls)
    run = api.finished(api("POST", f"runs/{run['run']}/retry"))
    assert (run["status"], len(model.calls) - before, counts(run["metrics"]["exact_match"])) == (
        "completed",
        trials,
        (6, 0, 0),
    )
    model.stored.refresh_from_db()
    assert model.stored.adjustments == {}


def test_a_cap_pauses_generation_and_nothing_is_paid_for_twice(api, model):
    run = run_of(api, 10, trials=2, caps={"max_calls": 7}, evaluators=["exact_match"])
    assert (run["status"], run["calls"], run["estimate"]["calls"]) == ("paused", 7, 13)
    assert run["metrics"]["exact_match"]["scored"] == 4
    assert api.finished(api("POST", f"runs/{run['run']}/evaluators", {"evaluators": ["length"]}))["calls"] == 7
    run = api.finished(api("POST", f"runs/{run['run']}/resume", {"caps": {}}))
    assert (run["status"], len(model.calls), counts(run["metrics"]["word_count"])) == ("completed", 20, (10, 0, 0))


def test_a_prompt_that_always_fails_stops_early(api, model):
    model.script = lambda call: Say("Unknown parameter: sed", 400)
    run = run_of(api, 3000, {"parameters": {"sed": 1}})
    assert (run["status"], "Unknown parameter: sed" in run["error"], len(model.calls) < 500) == ("failed", True, True)


def test_cut_off_outputs_and_a_dropped_temperature_are_said(api, model):
    def script(call):
        if "temperature" in call.body:
            return Say("temperature is not supported", 400)
        return Say("" if call.prompt == "q 0" else "The ans", cut_off=True)

    model.script = script
    run = run_of(api, prompt={"max_tokens": 2, "temperature": 0}, evaluators=["length"])
    assert "5 outputs reached the limit of 2 tokens" in run["text"]
    assert "takes no temperature" in api("GET", "comparison", base=run_of(api)["run"], new=run["run"])["text"]
    assert "used all 2 tokens" in run["metrics"]["word_count"]["first_error"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"user": "{{ questoin }}"}, "Prompt A: The prompt names “questoin”"),
        ({"user": "Hello", "system": ""}, "shows the model nothing"),
        ({"user": "{{ outputs }}"}, "they are what it makes"),
        ({"model": "gpt-4o"}, "a provider and a model's name"),
        ({"model": "other:gpt-4o"}, "no provider named “other”"),
        ({"parameters": {"n": 50}}, "n cannot be among"),
    ],
)
def test_a_prompt_that_cannot_work_costs_nothing(api, model, change, words):
    assert words in api.refusal("POST", "runs", {"dataset_id": api.dataset(questions(2)), "prompts": [ASK | change]})
    assert (Run.objects.count(), model.calls) == (0, [])


def test_generated_outputs_are_searched_sorted_shown_exported_and_copied(api, model, editor):
    model.script = lambda call: f'Réponse "{call.prompt}" <b>' + "!" * int(call.prompt[2:])
    run = run_of(api, evaluators=["f1_score"])
    route, page = f"runs/{run['run']}", Run.objects.get().get_absolute_url()

    def rows(**query):
        return [row["row"] for row in api.every(f"{route}/rows", **query)]

    assert (rows(search='RÉPONSE "Q 3'), rows(search="!!!!"), rows(search="no idea")) == ([4], [5, 6], [])
    assert (rows(where='outputs ~ "!!!!!"'), rows(sort="-outputs.length")[0]) == ([6], 6)
    drawer = editor.get(f"{page}?row=2", headers={"HX-Target": "drawer"}).text
    assert ("&lt;b&gt;!" in drawer, "Be brief about odd." in drawer, "no idea" in drawer) == (True, True, False)
    assert json_lines(editor.get(f"{page}export/jsonl/").getvalue())[0]["outputs"] == 'Réponse "q 0" <b>'
    assert "Réponse" in editor.get(f"{page}export/csv/").getvalue().decode()

    api("POST", f"{route}/dataset", {"name": "made", "where": ["topic = odd"]})
    work()
    copied = api.every(f"datasets/{Dataset.objects.get(name='made').id}/rows")
    assert [row["outputs"][-4:] for row in copied] == ["<b>!", ">!!!", "!!!!"]
