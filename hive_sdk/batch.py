"""Scoring rows on this machine, with no server."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from hive_sdk.built_in import BUILT_INS
from hive_sdk.classes import BY_KEY, BaseEvaluator
from hive_sdk.contract import Datapoint, Evaluator, EvaluatorError, evaluator
from hive_sdk.outcomes import describe_error

AnyEvaluator = str | Evaluator | BaseEvaluator | Callable[..., Any]

_PARTS = ("inputs", "outputs", "ground_truth", "ground_truths", "metadata")


@dataclass(frozen=True)
class RowResult:
    """Both dicts are by evaluator. One that raised has None among the metrics, and its cause among the errors."""

    datapoint: Datapoint
    metrics: dict[str, Any] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)


def evaluate_batch(
    evaluators: Iterable[AnyEvaluator], dataset: Iterable[Mapping[str, Any]], max_workers: int = 4
) -> list[RowResult]:
    """What each evaluator returns for each row, in the rows' order. A failure on one row stops no other."""
    from concurrent.futures import ThreadPoolExecutor

    chosen = [_as_evaluator(each) for each in evaluators]
    if repeated := [name for name, count in Counter(each.name for each in chosen).items() if count > 1]:
        raise EvaluatorError(f"Several evaluators are named {repeated[0]}. Give each a name of its own.")
    rows = [_as_datapoint(row, place) for place, row in enumerate(dataset, 1)]
    # Each thread can start an event loop of its own, so async evaluators also work inside a running one.
    threads = ThreadPoolExecutor(max_workers)
    try:
        return list(threads.map(partial(_score, {each.name: each.bind() for each in chosen}), rows))
    finally:
        threads.shutdown(cancel_futures=True)


def _as_evaluator(given: AnyEvaluator) -> Evaluator:
    if isinstance(given, str):
        if given not in BUILT_INS:
            raise EvaluatorError(f"There is no built-in named {given!r}. Choose from: {', '.join(BUILT_INS)}.")
        given = BY_KEY[given]() if given in BY_KEY else BUILT_INS[given]
    if isinstance(given, type):
        raise EvaluatorError(f"Pass an instance, {given.__name__}(), rather than the class.")
    if isinstance(given, BaseEvaluator):
        return given.as_evaluator()
    return given if isinstance(given, Evaluator) else evaluator(given)


def _as_datapoint(row: Mapping[str, Any], place: int) -> Datapoint:
    if not isinstance(row, Mapping) or row.keys().isdisjoint(_PARTS):
        raise EvaluatorError(f"Row {place} must be a dict with any of these keys: {', '.join(_PARTS)}.")
    truth = row.get("ground_truth") or row.get("ground_truths")
    return Datapoint(row.get("inputs") or {}, row.get("outputs"), truth or {}, row.get("metadata") or {})


def _score(calls: dict[str, Callable[[Datapoint], Any]], row: Datapoint) -> RowResult:
    result = RowResult(row)
    for name, call in calls.items():
        try:
            returned = call(row)
            if inspect.iscoroutine(returned):
                import asyncio

                returned = asyncio.run(returned)
            result.metrics[name] = returned
        except Exception as error:
            result.metrics[name], result.errors[name] = None, describe_error(error)
    return result
