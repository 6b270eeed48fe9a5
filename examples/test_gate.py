"""A regression gate for pytest. The first run is pinned as the baseline, and later ones must not be clearly worse."""

import os
from typing import Any

from hive_sdk import Client, evaluate

SUMS = [{"inputs": {"a": a, "b": 7 * a % 31}, "ground_truths": {"sum": a + 7 * a % 31}} for a in range(40)]


def add(inputs: dict[str, Any]) -> Any:
    is_broken = os.environ.get("BREAK_THE_APP") and inputs["a"] % 2  # Set it to watch the gate fail.
    return inputs["a"] + inputs["b"] + bool(is_broken)


def correct(outputs: int, ground_truths: dict[str, Any]) -> bool:
    return bool(outputs == ground_truths["sum"])


def test_no_regression() -> None:
    run = evaluate(add, dataset=SUMS, dataset_name="Sums", evaluators=[correct], name="Sums gate")
    if baseline := next(Client().runs(is_baseline=True), None):
        run.assert_no_regression(baseline)
    else:
        run.pin_as_baseline()
