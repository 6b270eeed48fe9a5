"""Scoring rows on this machine, with no server."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from hive_sdk.contract import Datapoint, RowFunction
from hive_sdk.local import AnyEvaluator, as_evaluators, own_copy, settled
from hive_sdk.outcomes import describe_error
from hive_sdk.rows import Columns, as_rows


@dataclass(frozen=True)
class RowResult:
    """Both dicts are by evaluator. One that raised has None among the metrics, and its cause among the errors."""

    datapoint: Datapoint
    metrics: dict[str, Any] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)


def evaluate_batch(
    evaluators: Iterable[AnyEvaluator], dataset: Iterable[Any], max_workers: int = 4, *, columns: Columns | None = None
) -> list[RowResult]:
    """What each evaluator returns for each row, in the rows' order. A failure on one row stops no other."""
    from concurrent.futures import ThreadPoolExecutor

    calls, rows = {each.name: each.bind() for each in as_evaluators(evaluators)}, as_rows(dataset, columns)
    threads = ThreadPoolExecutor(max_workers)
    try:
        return list(threads.map(partial(score_row, calls), rows))
    finally:
        threads.shutdown(cancel_futures=True)


def score_row(calls: dict[str, RowFunction], row: Datapoint) -> RowResult:
    result = RowResult(row)
    for name, call in calls.items():
        try:
            result.metrics[name] = settled(call(own_copy(row)))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            result.metrics[name], result.errors[name] = None, describe_error(error)
    return result
