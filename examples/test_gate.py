"""A regression gate for pytest. A run must not be clearly worse than the last one that passed on the main branch."""

import os
from typing import Any

import pytest

from hive_sdk import Client, evaluate

BASELINE = "Sums baseline"  # A name for each gate.
SUMS = [{"inputs": {"a": a, "b": 7 * a % 31}, "ground_truths": {"sum": a + 7 * a % 31}} for a in range(40)]


def add(inputs: dict[str, Any]) -> Any:
    is_broken = os.environ.get("BREAK_THE_APP") and inputs["a"] % 2  # Set it to watch the gate fail.
    return inputs["a"] + inputs["b"] + bool(is_broken)


def correct(outputs: int, ground_truths: dict[str, Any]) -> bool:
    return bool(outputs == ground_truths["sum"])


def test_no_regression() -> None:
    run = evaluate(add, dataset=SUMS, dataset_name="Sums", evaluators=[correct], name="Sums gate")
    assert not run.summary["correct"]["errors"], run.summary["correct"]["first_error"]
    if baseline := next(Client().runs(name=BASELINE), None):
        run.assert_no_regression(baseline)
    if os.environ.get("GITHUB_REF_NAME") == "main":
        run.rename(BASELINE)
    elif not baseline:
        pytest.skip(f"There is nothing to compare with. Run on main, or rename a run “{BASELINE}”.")
