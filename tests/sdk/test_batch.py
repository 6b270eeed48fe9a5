import asyncio
import json
import threading

import pytest

from hive_sdk import (
    BaseEvaluator,
    EvaluatorError,
    ExactMatchEvaluator,
    F1ScoreEvaluator,
    LengthEvaluator,
    SemanticSimilarityEvaluator,
    aevaluator,
    evaluate_batch,
)

CAPITALS = [
    {"inputs": {"expected": "Paris"}, "outputs": {"response": "paris"}},
    {"inputs": {}, "outputs": "Rome", "ground_truths": {"city": ["Roma", "rome"]}},
    {"inputs": {"expected": "Oslo"}},
]


def test_instances_and_keys_give_the_same_results_and_a_failure_stops_nothing():
    by_instance = evaluate_batch([ExactMatchEvaluator(), F1ScoreEvaluator()], CAPITALS)
    assert by_instance == evaluate_batch(evaluators=["exact_match", "f1_score"], dataset=iter(CAPITALS), max_workers=1)
    assert [row.metrics["exact_match"] for row in by_instance] == [
        {"exact_match": 1.0, "expected": "Paris", "actual": "paris"},
        {"exact_match": 1.0, "expected": "rome", "actual": "Rome"},
        None,
    ]
    assert (by_instance[0].metrics["f1_score"], by_instance[2].errors["f1_score"]) == (
        {"f1_score": 1.0},
        "This row has no output.",
    )


def test_rows_are_scored_side_by_side_and_come_back_in_order():
    last_is_done = threading.Event()

    class Waiting(BaseEvaluator):
        def __init__(self, **kwargs):
            super().__init__("waiting", **kwargs)

        def evaluate(self, inputs, outputs, ground_truth=None, **kwargs):
            assert last_is_done.wait(10) if outputs < 3 else not last_is_done.set()
            return {"score": outputs * self.config["times"], "truth": ground_truth}

    results = evaluate_batch([Waiting(times=2)], [{"outputs": n} for n in range(4)])
    assert [row.metrics["waiting"] for row in results] == [{"score": 2 * n, "truth": None} for n in range(4)]


def test_async_evaluators_work_inside_a_running_loop():
    @aevaluator
    async def bare(outputs):
        return len(outputs)

    @aevaluator(direction="lower")
    async def called(outputs):
        return await bare(outputs) / 0

    async def notebook():
        return evaluate_batch([bare, called], [{"outputs": "abc"}])[0]

    row = asyncio.run(notebook())
    assert (row.metrics, row.errors["called"].split(":")[0]) == ({"bare": 3, "called": None}, "ZeroDivisionError")


@pytest.mark.parametrize(
    ("evaluators", "rows", "cause"),
    [
        (["f1"], CAPITALS, "no built-in named 'f1'"),
        ([F1ScoreEvaluator], CAPITALS, "Pass an instance"),
        (["length", LengthEvaluator()], CAPITALS, "Several evaluators are named length"),
        (["length"], [*CAPITALS, "x"], "Row 4 is a str, and must be a dict"),
    ],
)
def test_a_mistake_is_named_before_any_row_is_scored(evaluators, rows, cause):
    with pytest.raises(EvaluatorError, match=cause):
        evaluate_batch(evaluators, rows)


def test_the_classes_give_the_recorded_keys_and_values(public_data):
    cases = json.loads((public_data.parent / "honeyhive" / "builtin_values.json").read_text())["cases"]
    for case in (case for case in cases if {type(case["expected"]), type(case["response"])} == {str}):
        arguments = {"expected": case["expected"]}, {"response": case["response"]}
        for each in (ExactMatchEvaluator(), LengthEvaluator(), SemanticSimilarityEvaluator()):
            assert each.evaluate(*arguments) == pytest.approx(case[each.name])
        assert F1ScoreEvaluator().evaluate(*arguments) == pytest.approx({"f1_score": case["squad_f1_reference"]})
