"""Saving a stretch of a batch's scores together with its progress, exactly once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, groupby
from typing import Any

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Greatest

from analysis.status import Status
from core.bulk import insert_rows, select_tuples
from core.errors import Refusal
from core.jobs import Interrupted
from core.text import shorten, storable
from datasets.open import BLOCK
from evaluators.sandbox.session import TIMED_OUT
from experiments.live.arrivals import by_number
from experiments.models import Batch, Change, Metric, Result, Run, Score, Scorer
from experiments.results import LONGEST_ERROR, NO_OUTPUT, Made, store_results
from hive_sdk.outcomes import Failure, Outcome, Value, first_kind, of_kind

MOST_METRICS = 200  # Of one evaluator.
TOO_MANY_KEYS = (
    f"returns more than {MOST_METRICS} different keys, or a key of more than {MOST_METRICS} characters. "
    "Each key of a returned dict is a metric, so keys should not come from the data."
)
# A run stops if a prompt or a user's evaluator fails on all its first rows: this many, with a cause that begins so.
HOPELESS = ((3, TIMED_OUT), (25, ""))

_PLAIN = ("metric_id", "number", "value")
_FULL = ("metric_id", "number", "trial", "value", "status", "whole_call", "text", "explanation", "reply_id")

Outcomes = dict[Scorer, dict[str, list[Outcome]]]
Changed = dict[Scorer, list[tuple[int, int]]]  # Stretches of the scores' numbers.


def save_outcomes(
    batch: Batch, stop: int, outcomes: Outcomes, reply_ids: Mapping[int, int] | None = None, made: Sequence[Made] = ()
) -> None:
    """Save the batch's slots up to `stop`, and move it on. Interrupted if the run has stopped or they are saved."""
    _save(batch, stop, outcomes, reply_ids, made)
    start, batch.start = batch.start, stop
    if not (batch.retry or batch.run.is_live):
        for scorer in outcomes:
            _refuse_if_hopeless(scorer, start, stop)


def failed_slots(batch: Batch, start: int, stop: int) -> list[int]:
    metrics = list(Metric.objects.filter(scorer__in=batch.scorer_ids).values_list("id", flat=True))
    (first, end), trials = _positions(batch.run, start, stop), batch.run.trials
    errors = Score.objects.filter(metric__in=metrics, number__gte=first, number__lt=end, status=Status.ERROR)
    slots = {position * trials + trial for position, trial in select_tuples(errors, ("number", "trial"))}
    return sorted(slot for slot in slots if start <= slot < stop)


def write_scores(
    run: Run, outcomes: Outcomes, start: int, stop: int, reply_ids: Mapping[int, int] | None = None
) -> Changed:
    """The outcomes are for slots from `start` to `stop`. Follow it with `record_changes`, in one transaction."""
    changed = {}
    # In one order, so that two workers who both define metrics cannot deadlock.
    for scorer, by_key in sorted(outcomes.items(), key=lambda item: item[0].id):
        changed[scorer] = [_positions(run, start, stop)]
        known = {metric.key: metric for metric in scorer.metrics.all()}
        for key, some in by_key.items():
            if some:
                metric = known.get(key)
                if metric is None or not metric.kind:
                    metric, is_new = _define_metric(scorer, key, some)
                    if is_new:  # The rows already scored lack it.
                        changed[scorer] = [(0, run.version.stop if run.is_live else run.version.rows)]
                _insert_scores(metric, some, reply_ids or {}, run.trials)
    return changed


def record_changes(run_id: int, revision: int, changed: Changed) -> None:
    Change.objects.bulk_create(
        Change(run_id=run_id, revision=revision, scorer=scorer, start=start, stop=stop)
        for scorer, stretches in changed.items()
        for start, stop in stretches
    )


@transaction.atomic
def _save(
    batch: Batch, stop: int, outcomes: Outcomes, reply_ids: Mapping[int, int] | None, made: Sequence[Made]
) -> None:
    unchanged = Batch.objects.filter(id=batch.id, start=batch.start, stop=batch.stop)
    if not (unchanged.update(start=stop) if stop < batch.stop else unchanged.delete()[0]):
        raise Interrupted
    if batch.retry:
        delete_redone(batch.run, outcomes, made)
    if batch.run.is_live:
        changed = _write_live(batch, *by_number(batch.run, batch.start, stop, outcomes, reply_ids or {}))
    else:
        changed = write_scores(batch.run, outcomes, batch.start, stop, reply_ids)
    progress: dict[str, Any] = {"status": Run.State.RUNNING, "done": F("done") + stop - batch.start}
    if batch.generates:
        progress |= {"ready": stop, "received": Greatest("received", stop), **store_results(batch.run_id, made)}
    # The run is locked last, so that on PostgreSQL workers write their scores side by side.
    run = Run.objects.filter(id=batch.run_id, status__in=Run.ACTIVE)
    if not run.update(revision=F("revision") + 1, **progress):
        raise Interrupted
    record_changes(batch.run_id, run.values_list("revision", flat=True).get(), changed)


def _write_live(batch: Batch, outcomes: Outcomes, reply_ids: Mapping[int, int], numbers: list[int]) -> Changed:
    """A row that was passed over counts as changed: it may have come back to the run with its old scores."""
    if not numbers:
        return {}
    delete_redone(batch.run, outcomes, ())
    changed = write_scores(batch.run, outcomes, numbers[0], numbers[-1] + 1, reply_ids)
    # Late data touches rows that are far apart, and a frame should not read all that lies between them.
    stretches = [((some := list(block))[0], some[-1] + 1) for _, block in groupby(numbers, lambda each: each // BLOCK)]
    wider = {scorer: its for scorer, its in changed.items() if its != [(numbers[0], numbers[-1] + 1)]}
    return dict.fromkeys(Scorer.objects.filter(id__in=batch.scorer_ids), stretches) | wider


def _positions(run: Run, start: int, stop: int) -> tuple[int, int]:
    """Of the rows that these slots belong to."""
    return start // run.trials, -(-stop // run.trials)


def delete_redone(run: Run, outcomes: Outcomes, made: Sequence[Made]) -> None:
    Result.objects.filter(run=run, number__in=[each.slot for each in made]).delete()
    for scorer, by_key in outcomes.items():
        by_trial = defaultdict(set)
        for slot, _, _ in chain.from_iterable(by_key.values()):
            by_trial[slot % run.trials].add(slot // run.trials)
        for trial, positions in by_trial.items():
            Score.objects.filter(metric__in=list(scorer.metrics.all()), number__in=positions, trial=trial).delete()


def _define_metric(scorer: Scorer, key: str, outcomes: list[Outcome]) -> tuple[Metric, bool]:
    """A metric takes its kind from its first score."""
    if not Scorer.objects.select_for_update(no_key=True).filter(id=scorer.id):
        raise Interrupted
    if len(key) > MOST_METRICS or scorer.metrics.count() > MOST_METRICS:
        raise Refusal(f"{scorer.name} {TOO_MANY_KEYS}")
    metric, is_new = scorer.metrics.get_or_create(key=key, defaults={"direction": scorer.direction})
    if not metric.kind and (kind := first_kind(outcomes)):
        metric.kind = kind
        metric.save(update_fields=["kind"])
    return metric, is_new


def _insert_scores(metric: Metric, outcomes: list[Outcome], reply_ids: Mapping[int, int], trials: int) -> None:
    # Nearly all scores are bare numbers, and the table's defaults spare those most of their values.
    bare = None if reply_ids or trials > 1 else {"boolean": bool, "number": float}.get(metric.kind)
    metric_id = metric.id
    plain: list[tuple[Any, ...]] = []
    full = []
    for slot, value, explanation in outcomes:
        if type(value) is bare and explanation is None:
            plain.append((metric_id, slot, float(value)))
        else:
            stored = _stored(of_kind(value, metric.kind))
            full.append(
                (metric_id, *divmod(slot, trials), *stored, explanation and storable(explanation), reply_ids.get(slot))
            )
    for columns, rows in ((_PLAIN, plain), (_FULL, full)):
        if rows:
            insert_rows(Score, columns, rows)


def _stored(value: Value) -> tuple[float | None, int, bool, str | None]:
    if value is None:
        return None, int(Status.SKIPPED), False, None
    if isinstance(value, Failure):
        return None, int(Status.ERROR), value.whole, storable(shorten(value.reason, LONGEST_ERROR))
    if isinstance(value, str):
        return None, int(Status.SCORED), False, storable(value)
    return float(value), int(Status.SCORED), False, None


def _refuse_if_hopeless(scorer: Scorer, start: int, stop: int) -> None:
    """Asked once, as the scores pass each mark, so a run that is resumed goes on."""
    if not (scorer.is_users or scorer.source == Scorer.Source.GENERATION):
        return
    for rows, cause in HOPELESS:
        if start < rows <= stop:
            scores = Score.objects.filter(metric__in=list(scorer.metrics.all()), number__lt=stop)
            scores = scores.exclude(text__startswith=NO_OUTPUT)
            failures = scores.filter(status=Status.ERROR, text__startswith=cause)
            if (earliest := failures.order_by("number").first()) and rows <= failures.count() == scores.count():
                unit = "trials" if scorer.run.trials > 1 else "rows"
                raise Refusal(f"{scorer.name} failed on each of the first {stop:,} {unit}. {earliest.text}")
