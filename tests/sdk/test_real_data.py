"""`evaluate` on the values and habits that programs really have."""

import io
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest

from hive_sdk import HiveError, evaluate, evaluate_batch
from tests.support.inline import counts


def rows(count):
    mark = uuid4().hex
    return [{"n": number, "mark": mark} for number in range(count)]


def steady(outputs):
    return 0.7


def test_the_rounding_in_a_mean_of_trials_is_no_change(sdk):
    dataset = rows(30)
    once, thrice = (evaluate(lambda inputs: "a", dataset=dataset, evaluators=[steady], trials=each) for each in (1, 3))
    assert thrice.assert_no_regression(once).metrics["steady"]["difference"] == 0


def test_the_gate_fails_a_run_of_a_few_of_its_baselines_rows(sdk):
    whole = evaluate(lambda inputs: "a", dataset=rows(70), evaluators=[steady])
    few, sample = (
        evaluate(lambda inputs: "a", dataset_id=whole.dataset_id, evaluators=[steady], sample=each) for each in (4, 30)
    )
    assert "Only 4 of the base's 70 rows pair" in few.compare(whole).regressions[0]
    assert sample.compare(whole).regressions == []


def test_a_blank_in_a_column_of_whole_numbers_changes_no_score_and_no_id(sdk):
    table = pd.read_csv(io.StringIO(f"id,q,expected,output\n1,{uuid4()},1,1\n,b,,2\n3,c,3,3\n"))
    run = evaluate(dataset=table, evaluators=["exact_match", "f1_score"])
    assert ([each["mean"] for each in run.summary.values()], run.to_pandas()["id"][0]) == ([1, 1], "1")


def test_numpy_and_pandas_values_are_stored_whole(sdk):
    inputs = {"day": np.datetime64("2024-01-01", "ns"), "never": np.datetime64("NaT", "ns"), "gap": np.float32("nan")}
    table = pd.DataFrame({"n": range(100)})
    run = evaluate(
        lambda inputs: table,
        dataset=[{"inputs": inputs, "expected": "x"}],
        evaluators=[lambda inputs: inputs["gap"] is inputs["never"] is None],
    )
    (row,) = run.rows()
    assert (row["inputs"]["day"], len(row["outputs"]), row["ground_truth"]) == (
        "2024-01-01T00:00:00",
        100,
        {"expected": "x"},
    )
    assert next(iter(row["scores"].values())) is True


def test_an_evaluator_that_changes_its_arguments_changes_no_others_score():
    def takes(outputs):
        return outputs.pop("k")

    (result,) = evaluate_batch([takes, lambda outputs: outputs["k"]], [{"outputs": {"k": 1}}])
    assert list(result.metrics.values()) == [1, 1]


def test_resuming_redoes_the_failed_rows_and_only_with_the_same_program(sdk):
    dataset, calls = rows(6), []

    def limited(inputs):
        calls.append(inputs["n"])
        if len(calls) <= 6 and inputs["n"] % 2:
            raise TimeoutError
        return "one two"

    options = {"dataset": dataset, "evaluators": ["length", steady], "max_workers": 1}
    run = evaluate(limited, **options)
    assert counts(run.summary["word_count"]) == (3, 0, 3)
    for function, more in (
        (lambda inputs: "other", {}),
        (limited, {"trials": 2}),
        (limited, {"metadata": {"model": "new"}}),
    ):
        with pytest.raises(HiveError, match="another function"):
            evaluate(function, **options, **more, resume=run.run_id)
    run = evaluate(limited, **options, resume=run.run_id)
    assert (calls[6:], run.status) == ([1, 3, 5], "completed")
    assert {counts(metric) for metric in run.summary.values()} == {(6, 0, 0)}
