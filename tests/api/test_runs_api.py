from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from experiments.models import Result, Run
from tests.support.api import questions
from tests.support.evaluators import connect
from tests.support.inline import counts, work

SHORT = "def short(outputs):\n    print('seen')\n    return {'score': len(outputs) < 5, 'explanation': outputs}"
JUDGE = 'model = "mock:gpt-4o"\nreturns = "boolean"\nprompt = "Rate {{ outputs }}"'


def program(api, rows, *local, **plan):
    dataset = api.dataset(questions(rows))
    (run,) = api.start(dataset, program={"evaluators": [{"name": name} for name in local]}, **plan)
    return run, f"runs/{run['run']}/results"


def test_a_run_is_started_read_filtered_and_compared(api):
    dataset = api.dataset(questions(200))
    run = api.finished(*api.start(dataset, evaluators=["exact_match"], name="logs", metadata={"team": "a"}))
    route = f"runs/{run['run']}"
    assert (run["status"], run["metrics"]["exact_match"]["mean"], run["metadata"]) == ("completed", 0.25, {"team": "a"})

    summary = api("GET", f"{route}/summary", where="topic = even", by="topic")
    assert (summary["rows"], summary["metrics"]["exact_match"]["mean"]) == (100, 0.5)
    assert [(each["level"], each["mean"]) for each in summary["breakdown"]["exact_match"]] == [("even", 0.5)]
    assert api("GET", f"{route}/weak-spots")["spots"][0]["where"] == ["topic = odd"]
    assert [row["row"] for row in api.every(f"{route}/rows", where="exact_match = yes", search="q 19")] == [193, 197]
    assert api.send("GET", f"{route}/export/csv", where="exact_match = yes").getvalue().count(b"\n") == 51

    worse = api.dataset([row | {"outputs": "no"} for row in questions(200)], "worse")
    new = api.finished(*api.start(worse, evaluators=[{"name": "exact_match", "column": "expected"}]))
    compared = api("GET", "comparison", base=run["run"], new=new["run"])
    assert (compared["paired_by"], compared["metrics"]["exact_match"]["difference"]) == ("inputs", -0.25)
    assert compared["regressions"] == ["The new run is worse on exact_match."]
    cases = api.every("comparison/rows", base=run["run"], new=new["run"], where="exact_match.outcome = worse")
    assert (len(cases), cases[1]["base"]["outputs"], cases[1]["new"]["outputs"]) == (50, "a 4", "no")


def test_a_run_is_changed_as_on_its_page(api):
    run = api.finished(*api.start(api.dataset(questions(8)), evaluators=["length"], where=["topic = odd"]))
    route = f"runs/{run['run']}"
    api("PATCH", route, {"name": "odd ones", "is_baseline": True})
    api("PATCH", f"{route}/metrics", {"metric": "word_count", "direction": "lower"})
    api("POST", f"{route}/evaluators", {"evaluators": ["f1_score"]})
    assert api("POST", f"{route}/cancel")["status"] == "cancelled"
    api("POST", f"{route}/resume")
    api("POST", f"{route}/dataset", {"name": "copy", "search": "q 3"})
    work()
    (found,) = api.every("runs", is_baseline=True, name="odd ones", status="completed")
    assert (found["metrics"]["word_count"]["direction"], counts(found["metrics"]["f1_score"])) == ("lower", (4, 0, 0))
    assert api.every("datasets", name="copy")[0]["rows"] == 1
    api("DELETE", route)
    assert api.every("runs") == []


def test_evaluators_are_saved_tested_and_run_by_name(api):
    saved = api("POST", "evaluators", {"text": SHORT})
    route, dataset = f"evaluators/{saved['id']}", api.dataset(questions(4))
    assert api("POST", "evaluators", {"text": SHORT}) == saved
    tried = api("POST", "evaluators/test", {"name": "short", "rows": [{"outputs": "abc"}, {"outputs": 1}]})
    assert tried["rows"][0]["scores"] == {"short": {"value": True, "explanation": "abc", "error": None}}
    assert ("TypeError" in tried["rows"][1]["scores"]["short"]["error"], tried["printed"][:4]) == (True, "seen")
    assert len(api("POST", "evaluators/test", {"text": SHORT, "dataset_id": dataset, "sample": 3})["rows"]) == 3

    assert api("PATCH", route, {"base": 1, "text": SHORT.replace("5", "50")})["version"] == 2
    assert "saved version 2" in api.refusal("PATCH", route, {"base": 1, "text": SHORT}, 409)
    assert [each["version"] for each in api.every(f"{route}/versions")] == [2, 1]
    assert api.finished(*api.start(dataset, evaluators=["short"]))["metrics"]["short"]["mean"] == 1
    api("DELETE", route)
    assert "no evaluator named “short”" in api.refusal("POST", "runs", {"dataset_id": dataset, "evaluators": ["short"]})


def test_a_judge_can_wait_with_its_estimate_and_keeps_its_cap(api, provider):
    connect(provider)
    api("POST", "evaluators", {"name": "fine", "language": "judge", "text": JUDGE})
    api("POST", "evaluators", {"name": "local", "language": "judge", "text": JUDGE.replace("gpt-4o", "local")})
    dataset = api.dataset([{"outputs": f"row {n}"} for n in range(9)])
    unpriced = {"dataset_id": dataset, "evaluators": ["local"], "caps": {"max_cost": 1}}
    assert "cap its calls" in api.refusal("POST", "runs", unpriced)

    run = api.finished(*api.start(dataset, evaluators=["fine"], start=False, caps={"max_calls": 4}))
    assert (run["status"], run["estimate"]["calls"], run["estimate"]["cost"] > 0, provider.calls) == (
        "paused",
        9,
        True,
        [],
    )
    assert api.finished(api("POST", f"runs/{run['run']}/resume"))["calls"] == 4
    assert api.finished(api("POST", f"runs/{run['run']}/resume", {"caps": {}}))["status"] == "completed"
    assert len(api.every("runs")) == 1


def test_asking_for_a_run_again_makes_no_second_one(api):
    dataset, request_id = api.dataset(questions(2)), str(uuid4())
    first, again = (api.start(dataset, evaluators=["length"], request_id=request_id) for _ in range(2))
    assert (first[0]["run"], len(api.every("runs"))) == (again[0]["run"], 1)


def test_results_come_in_any_order_and_count_once(api):
    run, results = program(api, 4, "mine", evaluators=["exact_match"])
    sent = [{"row": n + 1, "output": f"a {n}", "latency_ms": 5, "scores": {"mine": n}} for n in range(4)]
    assert api("POST", results, {"results": [sent[3], sent[0], sent[0]]}) == {
        "stored": 2,
        "missing": 2,
        "is_cancelled": False,
    }
    assert counts(api.finished(run)["metrics"]["exact_match"]) == (1, 0, 0)
    pending = api.send("GET", f"runs/{run['run']}/pending").getvalue().splitlines()
    assert [line[:18] for line in pending] == [b'{"row":2,"trial":1', b'{"row":3,"trial":1']

    assert api("POST", results, {"results": [*sent[1:], sent[0] | {"output": "changed"}]})["stored"] == 2
    done = api.finished(run)
    means = {name: metric["mean"] for name, metric in done["metrics"].items()}
    assert (done["status"], means) == ("completed", {"mine": 1.5, "exact_match": 1, "latency_ms": 5})

    api("DELETE", f"runs/{run['run']}")
    work()
    assert not Result.objects.exists()


def test_a_failed_call_is_an_error_on_every_metric_and_stops_nothing(api):
    api("POST", "evaluators", {"text": SHORT})
    run, results = program(api, 40, "mine", evaluators=["short", "length"])
    failed = [{"row": n, "error": "Timeout"} for n in range(1, 39)]
    others = [
        {"row": 39, "output": "x", "errors": {"mine": "KeyError"}},
        {"row": 40, "output": "y", "scores": {"mine": {"score": 1, "n": {"error": "NaN"}}}},
    ]
    api("POST", results, {"results": failed + others})
    done = api.finished(run)
    found = {name: counts(done["metrics"][name]) for name in ("mine", "mine.n", "short", "word_count")}
    assert found == {"mine": (1, 0, 39), "mine.n": (0, 0, 40), "short": (2, 0, 38), "word_count": (2, 0, 38)}
    assert (done["status"], done["metrics"]["short"]["first_error"]) == ("completed", "No output: Timeout")


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ({"row": 3}, "no trial 1 of row 3"),
        ({"row": 1, "trial": 2}, "no trial 2"),
        ({"row": 1, "scores": {"min": 1}}, "“mine”"),
    ],
)
def test_a_request_with_a_result_that_does_not_fit_stores_none(api, result, words):
    _, results = program(api, 2, "mine")
    assert words in api.refusal("POST", results, {"results": [{"row": 2}, result]})
    assert api("POST", results)["missing"] == 2


def test_keys_that_come_from_the_data_cost_their_rows_and_not_the_request(api):
    run, results = program(api, 230, "mine")
    api("POST", results, {"results": [{"row": n, "scores": {"mine": {f"k{n}": 1}}} for n in range(1, 231)]})
    assert api.finished(run)["metrics"]["k1"]["errors"] == 31


def test_a_run_whose_program_falls_silent_is_scored_then_cancelled_and_can_go_on(api):
    run, results = program(api, 2, evaluators=["length"])
    api("POST", results, {"results": [{"row": 1, "output": "a"}]})
    assert api.finished(run)["status"] == "running"
    Run.objects.update(heard_at=timezone.now() - timedelta(minutes=4))
    stopped = api.finished(run)
    assert (stopped["status"], stopped["rows_done"]) == ("cancelled", 1)
    assert not api("POST", results, {"results": [{"row": 2, "output": "b"}]})["is_cancelled"]
    assert api.finished(run)["status"] == "completed"


def test_results_are_kept_after_someone_cancels(api):
    run, results = program(api, 2)
    api("POST", f"runs/{run['run']}/cancel")
    assert api("POST", results, {"results": [{"row": 1, "output": "paid"}]})["is_cancelled"]
    assert api.every(f"runs/{run['run']}/rows")[0]["outputs"] == "paid"


def test_failed_trials_are_counted_and_fail_the_gate(api):
    dataset, runs = api.dataset(questions(20)), []
    for failing in ((), (2, 3)):
        (run,) = api.start(dataset, program={"evaluators": [{"name": "ok"}]}, trials=3)
        sent = [
            {"row": row, "trial": trial}
            | ({"error": "down"} if trial in failing else {"output": "x", "scores": {"ok": True}})
            for row in range(1, 21)
            for trial in (1, 2, 3)
        ]
        api("POST", f"runs/{run['run']}/results", {"results": sent})
        runs.append(api.finished(run))
    assert (counts(runs[1]["metrics"]["ok"]), runs[1]["metrics"]["ok"]["unscored_trials"]) == ((20, 0, 0), 40)
    assert "40 of the 60 trials gave no score for ok" in runs[1]["text"]
    (reason,) = api("GET", "comparison", base=runs[0]["run"], new=runs[1]["run"])["regressions"]
    assert reason == "ok is unscored in 66.7% of the new run's trials, against 0.0%."
