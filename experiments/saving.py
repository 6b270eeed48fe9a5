"""Saving a stretch of a batch's scores together with its progress, exactly once."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet

from analysis.status import Status
from core.bulk import insert_rows
from core.errors import Refusal
from core.jobs import Interrupted
from core.text import shorten, storable
from evaluators.sandbox.session import TIMED_OUT
from experiments.models import Batch, Change, Metric, Run, Score, Scorer
from hive_sdk.outcomes import Failure, Outcome, first_kind, of_kind

LONGEST_ERROR = 2000
MOST_METRICS = 200  # Of one evaluator.
# A run stops if a user's evaluator fails on all of its first rows: on this many, with a cause that begins so.
HOPELESS = ((3, TIMED_OUT), (25, ""))

_PLAIN = ("metric_id", "number", "value")
_FULL = (*_PLAIN, "status", "whole_call", "text", "explanation", "reply_id")

Outcomes = dict[Scorer, dict[str, list[Outcome]]]


def save_outcomes(batch: Batch, stop: int, outcomes: Outcomes, reply_ids: Mapping[int, int] | None = None) -> None:
    """Save the batch's rows up to `stop`, and move it on. Interrupted if the run has stopped or they are saved."""
    _save(batch, stop, outcomes, reply_ids or {})
    start, batch.start = batch.start, stop
    if not batch.retry:
        for scorer in outcomes:
            _refuse_if_hopeless(scorer, start, stop)


def errors_of(batch: Batch, start: int, stop: int) -> QuerySet[Score]:
    metrics = list(Metric.objects.filter(scorer__in=batch.scorer_ids).values_list("id", flat=True))
    return Score.objects.filter(metric__in=metrics, number__gte=start, number__lt=stop, status=Status.ERROR)


@transaction.atomic
def _save(batch: Batch, stop: int, outcomes: Outcomes, reply_ids: Mapping[int, int]) -> None:
    unchanged = Batch.objects.filter(id=batch.id, start=batch.start)
    if not (unchanged.update(start=stop) if stop < batch.stop else unchanged.delete()[0]):
        raise Interrupted
    version, changed = batch.run.version, {}
    # In one order, so that two workers who both define metrics cannot deadlock.
    for scorer, by_key in sorted(outcomes.items(), key=lambda item: item[0].id):
        changed[scorer] = batch.start, stop
        known = {metric.key: metric for metric in scorer.metrics.all()}
        if batch.retry:
            redone = {number for some in by_key.values() for number, _, _ in some}
            Score.objects.filter(metric__in=known.values(), number__in=redone).delete()
        for key, some in by_key.items():
            if some:
                metric = known.get(storable(key))
                if metric is None or not metric.kind:
                    metric, is_new = _define_metric(scorer, storable(key), some)
                    if is_new:  # The rows already scored lack it.
                        changed[scorer] = 0, version.rows
                _insert_scores(metric, some, reply_ids)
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
    if len(key) > MOST_METRICS or scorer.metrics.count() > MOST_METRICS:
        raise Refusal(
            f"{scorer.name} returns more than {MOST_METRICS} different keys, or a key of more than {MOST_METRICS} "
            "characters. Each key of a returned dict is a metric, so keys should not come from the data."
        )
    metric, is_new = scorer.metrics.get_or_create(key=key, defaults={"direction": scorer.direction})
    if not metric.kind and (kind := first_kind(outcomes)):
        metric.kind = kind
        metric.save(update_fields=["kind"])
    return metric, is_new


def _insert_scores(metric: Metric, outcomes: list[Outcome], reply_ids: Mapping[int, int]) -> None:
    # Nearly all scores are bare numbers, and the table's defaults spare those most of their values.
    bare, metric_id = None if reply_ids else {"boolean": bool, "number": float}.get(metric.kind), metric.id
    plain: list[tuple[Any, ...]] = []
    full = []
    for outcome in outcomes:
        number, value, explanation = outcome
        if type(value) is bare and explanation is None:
            plain.append((metric_id, number, float(value)))
        else:
            full.append((*_full_row(metric, outcome), reply_ids.get(number)))
    for columns, rows in ((_PLAIN, plain), (_FULL, full)):
        if rows:
            insert_rows(Score, columns, rows)


def _full_row(metric: Metric, outcome: Outcome) -> tuple[Any, ...]:
    number, value, explanation = outcome[0], of_kind(outcome[1], metric.kind), outcome[2]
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


def _refuse_if_hopeless(scorer: Scorer, start: int, stop: int) -> None:
    """Asked once, as the scores pass each mark, so a run that is resumed goes on."""
    if not scorer.is_users:
        return
    for rows, cause in HOPELESS:
        if start < rows <= stop:
            scores = Score.objects.filter(metric__in=list(scorer.metrics.all()), number__lt=stop)
            failures = scores.filter(status=Status.ERROR, text__startswith=cause)
            if (earliest := failures.order_by("number").first()) and failures.count() == scores.count():
                raise Refusal(f"{scorer.name} failed on each of the first {stop:,} rows. {earliest.text}")
