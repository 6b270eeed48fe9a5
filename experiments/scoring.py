"""The scoring job: read a stretch of rows, score it, and save the scores with the progress, exactly once."""

import time
from typing import Any

from django.db import transaction
from django.db.models import F

from analysis.status import Status
from core.bulk import insert_rows
from core.jobs import Interrupted, stopping
from core.text import shorten, storable
from datasets.stored import read_fields, rows_per_read
from experiments.models import Batch, Change, Metric, Run, Score, Scorer
from experiments.scorers import callable_of
from hive_sdk import Datapoint
from hive_sdk.outcomes import KINDS, Failure, Outcome, score_rows

SLICE_SECONDS = 2.0  # Then the job goes to the back of the queue, and other runs get their turn.
LONGEST_ERROR = 2000

_PLAIN = ("metric_id", "number", "value")
_FULL = (*_PLAIN, "status", "whole_call", "text", "explanation")
_KIND_WORDS = {"boolean": "a yes or no", "number": "a number", "label": "a label"}


def score_batch(batch_id: int) -> None:
    batch = Batch.objects.select_related("run__version").filter(id=batch_id, run__status__in=Run.ACTIVE).first()
    if batch is None:
        return
    version = batch.run.version
    calls = {scorer: callable_of(scorer, version.columns) for scorer in Scorer.objects.filter(id__in=batch.scorer_ids)}
    deadline = time.monotonic() + SLICE_SECONDS
    while batch.start < batch.stop and time.monotonic() < deadline and not stopping.is_set():
        stop = min(batch.start + rows_per_read(version), batch.stop)
        rows = _datapoints(batch.run, batch.start, stop)
        save_outcomes(batch, stop, {scorer: score_rows(call, rows) for scorer, call in calls.items()})
        batch.start = stop


def _datapoints(run: Run, start: int, stop: int) -> list[tuple[int, Datapoint]]:
    fields = ("number", "inputs", "outputs", "ground_truth", "metadata")
    numbers, inputs, outputs, truths, metadata = read_fields(run.version, start, stop, fields)
    logged = [each.get(run.output) for each in outputs]
    return list(zip(numbers, map(Datapoint, inputs, logged, truths, metadata), strict=True))


@transaction.atomic
def save_outcomes(batch: Batch, stop: int, outcomes: dict[Scorer, dict[str, list[Outcome]]]) -> None:
    """Save the scores of the batch's rows up to `stop`, unless the run has stopped or they are saved already."""
    unchanged = Batch.objects.filter(id=batch.id, start=batch.start)
    if not (unchanged.update(start=stop) if stop < batch.stop else unchanged.delete()[0]):
        raise Interrupted
    version, changed = batch.run.version, {}
    # In one order, so that two workers who both define metrics cannot deadlock.
    for scorer, by_key in sorted(outcomes.items(), key=lambda item: item[0].id):
        changed[scorer] = batch.start, stop
        known = {metric.key: metric for metric in scorer.metrics.all()}
        for key, some in by_key.items():
            if some:
                metric = known.get(storable(key))
                if metric is None or not metric.kind:
                    metric, is_new = _define_metric(scorer, storable(key), some)
                    if is_new:  # The rows already scored lack it.
                        changed[scorer] = version.start, version.stop
                _save_scores(metric, some)
    # The run is locked last, so that on PostgreSQL workers write their scores side by side.
    run = Run.objects.filter(id=batch.run_id, status__in=Run.ACTIVE)
    if not run.update(status=Run.State.RUNNING, revision=F("revision") + 1, done=F("done") + stop - batch.start):
        raise Interrupted
    revision = run.values_list("revision", flat=True).get()
    Change.objects.bulk_create(
        Change(run_id=batch.run_id, revision=revision, scorer=scorer, start=start, stop=end)
        for scorer, (start, end) in changed.items()
    )


def _define_metric(scorer: Scorer, key: str, outcomes: list[Outcome]) -> tuple[Metric, bool]:
    """A metric takes its kind from its first score."""
    if not Scorer.objects.select_for_update(no_key=True).filter(id=scorer.id):
        raise Interrupted
    metric, is_new = scorer.metrics.get_or_create(key=key)
    if not metric.kind and (kind := next((KINDS[type(v)] for _, v, _ in outcomes if type(v) in KINDS), None)):
        metric.kind = kind
        metric.save(update_fields=["kind"])
    return metric, is_new


def _save_scores(metric: Metric, outcomes: list[Outcome]) -> None:
    # Nearly all scores are bare numbers, and the table's defaults spare those four of the seven values.
    bare, metric_id = {"boolean": bool, "number": float}.get(metric.kind), metric.id
    plain: list[tuple[Any, ...]] = []
    full = []
    for outcome in outcomes:
        number, value, explanation = outcome
        if type(value) is bare and explanation is None:
            plain.append((metric_id, number, float(value)))
        else:
            full.append(_full_row(metric, outcome))
    for columns, rows in ((_PLAIN, plain), (_FULL, full)):
        if rows:
            insert_rows(Score, columns, rows)


def _full_row(metric: Metric, outcome: Outcome) -> tuple[Any, ...]:
    number, value, explanation = outcome
    if type(value) in KINDS and (kind := KINDS[type(value)]) != metric.kind:
        value = Failure(f"This score is {_KIND_WORDS[kind]}, where others are {_KIND_WORDS[metric.kind]}.")
    rest: tuple[float | None, Status, bool, str | None]
    if value is None:
        rest = None, Status.SKIPPED, False, None
    elif isinstance(value, Failure):
        rest = None, Status.ERROR, value.whole, storable(shorten(value.reason, LONGEST_ERROR))
    elif isinstance(value, str):
        rest = None, Status.SCORED, False, storable(value)
    else:
        rest = float(value), Status.SCORED, False, None
    return metric.id, number, rest[0], int(rest[1]), rest[2], rest[3], explanation and storable(explanation)
