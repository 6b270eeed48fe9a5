"""Bringing a run's frame up to date, by reading again only the scores that have changed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.agreement import DISPUTED
from analysis.averaging import commonest_by, means_by
from analysis.status import Status
from core.bulk import select_tuples
from experiments.frame_columns import (
    OUTPUT_LENGTH,
    metric_columns,
    output_lengths,
    scored_trials,
    status_key,
    trials_key,
    value_key,
)
from experiments.models import Metric, Result, Run, Score, Scorer
from hive_sdk.outcomes import Kind

ROWS_PER_READ = 100_000

Stretch = tuple[int, int]


def changes_since(run: Run, revision: int, within: Stretch) -> dict[int, list[Stretch]]:
    """By scorer's id."""
    changed, (low, high) = defaultdict(list), within
    since = run.changes.filter(revision__gt=revision, revision__lte=run.revision)
    for scorer_id, start, stop in since.values_list("scorer_id", "start", "stop"):
        changed[scorer_id].append((max(start, low), min(stop, high)))
    return changed


def with_changes(frame: pd.DataFrame, run: Run, changed: Mapping[int, list[Stretch]]) -> pd.DataFrame:
    columns: dict[Any, Any] = dict(frame.items())
    metrics: dict[int, list[Metric]] = defaultdict(list)
    for metric in Metric.objects.filter(scorer__in=changed).select_related("scorer").defer("scorer__settings"):
        metrics[metric.scorer_id].append(metric)
    for scorer_id, its_metrics in metrics.items():
        columns |= _refreshed(frame, its_metrics, stretches := _merged(changed[scorer_id]), has_trials=run.trials > 1)
        if its_metrics[0].scorer.source == Scorer.Source.GENERATION:
            columns[OUTPUT_LENGTH] = _refreshed_lengths(frame, run, stretches)
    updated = pd.DataFrame(columns, frame.index, copy=False)
    updated.attrs = {**frame.attrs, **dict.fromkeys(metrics, run.revision)}
    return updated


def _merged(stretches: Iterable[Stretch]) -> list[Stretch]:
    """The same positions in stretches that neither overlap nor exceed one read."""
    joined: list[Stretch] = []
    for start, stop in sorted(stretches):
        if joined and start <= joined[-1][1]:
            start, earlier_stop = joined.pop()
            stop = max(stop, earlier_stop)
        joined.append((start, stop))
    return [(at, min(at + ROWS_PER_READ, stop)) for start, stop in joined for at in range(start, stop, ROWS_PER_READ)]


def _refreshed(
    frame: pd.DataFrame, metrics: list[Metric], stretches: list[Stretch], *, has_trials: bool
) -> dict[str, Any]:
    """Read one scorer's scores again. Columns are replaced, never written to: readers share the old ones."""
    columns = [metric_columns(frame, metric) for metric in metrics]
    values = [
        old.to_numpy(object if metric.kind == Kind.LABEL else np.float64, copy=True)
        for metric, (old, _) in zip(metrics, columns, strict=True)
    ]
    statuses = np.array([old.to_numpy() for _, old in columns])
    counts = {metric: scored_trials(frame, metric).copy() for metric in metrics if has_trials}
    for start, stop in stretches:
        part, failed = slice(*_places(frame.index, start, stop)), np.zeros(stop - start, bool)
        its_rows = frame.index[part].to_numpy() - start  # A live run has only some of the numbers.
        for place, metric in enumerate(metrics):
            *found, scored = _read(metric, start, stop, failed)
            values[place][part], statuses[place, part] = (each[its_rows] for each in found)
            if has_trials:
                counts[metric][part] = np.bincount(scored, minlength=stop - start)
        some = statuses[:, part]
        lacking = (some == int(Status.PENDING)) & (some != int(Status.PENDING)).any(axis=0)
        in_lieu = np.where(failed[its_rows], Status.ERROR, Status.SKIPPED)
        statuses[:, part] = np.where(lacking, in_lieu, some)
    new: dict[str, Any] = {trials_key(metric): scored for metric, scored in counts.items()}
    for place, metric in enumerate(metrics):
        new[value_key(metric)] = pd.Categorical(values[place]) if metric.kind == Kind.LABEL else values[place]
        new[status_key(metric)] = statuses[place]
    return new


def _places(index: pd.Index[int], start: int, stop: int) -> tuple[int, int]:
    return (
        (start, stop)
        if isinstance(index, pd.RangeIndex)
        else (int(index.searchsorted(start)), int(index.searchsorted(stop)))
    )


def _refreshed_lengths(frame: pd.DataFrame, run: Run, stretches: list[Stretch]) -> NDArray[np.int32]:
    lengths, made = output_lengths(frame).copy(), Result.objects.filter(run=run, error=None)
    for start, stop in stretches:
        some = made.filter(number__gte=start * run.trials, number__lt=stop * run.trials)
        slots, sizes = np.array(select_tuples(some, ("number", "length")), np.int64).reshape(-1, 2).T
        offsets, size = slots // run.trials - start, stop - start
        lengths[start:stop] = np.bincount(offsets, sizes, size) / np.bincount(offsets, minlength=size).clip(1)
    return lengths


def _read(
    metric: Metric, start: int, stop: int, failed: NDArray[np.bool_]
) -> tuple[NDArray[Any], NDArray[np.int8], NDArray[np.int64]]:
    """One value and status for each row of a stretch, and the row of each score.

    Marks in `failed` where a whole call failed.
    """
    scores, size = Score.objects.filter(metric=metric, number__gte=start, number__lt=stop), stop - start
    statuses = np.zeros(size, np.int8)
    unscored = select_tuples(scores.exclude(status=Status.SCORED), ("number", "status", "whole_call"))
    for_each = np.array(unscored, [("number", np.int64), ("status", np.int8), ("whole_call", bool)])
    places: NDArray[np.int64] = for_each["number"] - start
    np.maximum.at(statuses, places, for_each["status"])  # An error outweighs a skip.
    is_whole_call: NDArray[np.bool_] = for_each["whole_call"]
    np.logical_or.at(failed, places, is_whole_call)

    is_label = metric.kind == Kind.LABEL
    good = scores.filter(status=Status.SCORED)
    scored = (
        select_tuples(good.order_by("number", "trial"), ("number", "text"))
        if is_label
        else select_tuples(good, ("number", "value"))
    )
    found = np.array(scored, [("number", np.int64), ("value", object if is_label else np.float64)])
    offsets = found["number"] - start
    statuses[offsets] = Status.SCORED
    if not is_label:
        return means_by(offsets, found["value"], size), statuses, offsets
    labels, is_tie = commonest_by(offsets, found["value"], size)
    if metric.scorer.is_human:
        labels[is_tie] = DISPUTED
    return labels, statuses, offsets
