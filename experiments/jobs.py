"""Which scoring work is wanted, and what deleting a run leaves to purge.

Every process loads this module as it starts, so what is slow to import is imported where it is used.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import msgspec
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.signals import post_delete, pre_delete
from django.dispatch import receiver
from django.utils import timezone

from core import frame_cache
from core.errors import Refusal
from core.heartbeats import live_workers
from core.jobs import JOB_TYPES, JobType, Queue, later, perform, register
from core.purging import schedule_purge
from datasets.models import DatasetVersion, Upload
from datasets.signals import rows_copied, upload_imported
from evaluators.choices import Choice
from experiments.models import SILENCE, Batch, Metric, Result, Run, Score

ROWS_PER_PURGE = 50_000
RESULTS_PER_PURGE = 5000
MOST_RUNS_AT_ONCE = 20
IS_SMALL = Q(slots__lte=10_000)


def _next_batches(size: Q) -> Iterator[int]:
    """A few from each run, enough to keep every worker fed, so that runs take turns."""
    runs = Run.finite.filter(size, Exists(_computed_batches().filter(run=OuterRef("id"))), status__in=Run.ACTIVE)
    for run_id in runs.order_by("done", "id").values_list("id", flat=True)[:MOST_RUNS_AT_ONCE]:
        batches = _computed_batches().filter(run_id=run_id).order_by("id").values_list("id", flat=True)
        yield from batches[: live_workers().count() + 2]


def _computed_batches() -> QuerySet[Batch]:
    return Batch.objects.workable().filter(provider_id=None)


def _live_batches() -> Iterable[int]:
    waiting = _computed_batches().filter(run__source=Run.Source.TRAFFIC)
    return waiting.values_list("id", flat=True)


def _fail_scoring(batch_id: int, reason: str) -> None:
    _fail(reason, batches=batch_id)


def _providers_in_demand() -> Iterable[int]:
    waiting = Batch.objects.workable().filter(provider_id__isnull=False)
    return filter(None, waiting.values_list("provider_id", flat=True).distinct())


def _fail_calling(provider_id: int, reason: str) -> None:
    served = Batch.objects.filter(provider_id=provider_id, run__status__in=Run.ACTIVE).order_by("-served_at")
    for run_id in served.values_list("run_id", flat=True)[:1]:
        _fail(reason, id=run_id)


def _scored_runs(size: Q) -> Iterable[int]:
    scored = Run.finite.filter(size, status__in=Run.ACTIVE, batches=None, received=F("slots"))
    return scored.values_list("id", flat=True)[:MOST_RUNS_AT_ONCE]


def _fail_finishing(run_id: int, reason: str) -> None:
    _fail(reason, id=run_id)


def _deserted() -> QuerySet[Run]:
    """Those whose program has gone, once all that it sent has been scored."""
    silent = Run.objects.filter(status__in=Run.ACTIVE, heard_at__lte=timezone.now() - SILENCE, received__lt=F("slots"))
    return silent.exclude(id__in=Batch.objects.workable().values("run_id"))


def _give_up(run_id: int) -> None:
    error = "Its program stopped before it had sent every result."
    _deserted().filter(id=run_id).update(status=Run.State.CANCELLED, error=error, finished_at=timezone.now())


def _fail(reason: str, **which: int) -> None:
    from experiments.actions import fail_runs

    fail_runs(Run.objects.filter(**which), reason)


_score, _finish = later("experiments.scoring.score_batch"), later("experiments.actions.finish_run")
for suffix, size, queue in (("", ~IS_SMALL, Queue.BATCHES), ("-small", IS_SMALL, Queue.SMALL)):
    register(JobType(f"score{suffix}", partial(_next_batches, size), _score, _fail_scoring, queue))
    register(JobType(f"finish{suffix}", partial(_scored_runs, size), _finish, _fail_finishing, queue))
register(JobType("score-live", _live_batches, _score, _fail_scoring, Queue.LIVE))
register(JobType("call", _providers_in_demand, later("experiments.calling.serve_provider"), _fail_calling, Queue.CALLS))
register(JobType("give-up", lambda: _deserted().values_list("id", flat=True)[:MOST_RUNS_AT_ONCE], _give_up, patience=1))


def work_on(run: Run) -> None:
    """One step of a run that calls no model, in this process. Should a worker take it too, only one of them saves."""
    if batch_id := _computed_batches().filter(run=run).order_by("id").values_list("id", flat=True).first():
        perform(JOB_TYPES["score"], batch_id)
    else:
        perform(JOB_TYPES["finish"], run.id)


@receiver(upload_imported)
def _start_requested_runs(upload: Upload, version: DatasetVersion, **_: Any) -> None:
    from experiments.planning import Plan, start_runs

    if "evaluators" in upload.follow_up:
        choices = msgspec.convert(upload.follow_up["evaluators"], list[Choice])
        start_runs(version, Plan(choices=choices, sample=upload.follow_up.get("sample")))


@receiver(rows_copied)
def _add_generated_outputs(outputs_from: int, positions: Any, batch: Any, **_: Any) -> None:
    from experiments.results import OUTPUT, shown_output, trials_of

    if not (run := Run.objects.filter(id=outputs_from).first()):
        raise Refusal("The run that these rows are from has been deleted.")
    batch.cells[OUTPUT.role, OUTPUT.name] = list(map(shown_output, trials_of(run, positions.tolist())))


@receiver(pre_delete, sender=Run)
def _purge_run(instance: Run, **_: Any) -> None:
    frame_cache.forget(instance.uid)
    if instance.generates or instance.heard_at:
        schedule_purge(Result, "run_id", instance.id, range(0, instance.slots, RESULTS_PER_PURGE))


@receiver(post_delete, sender=Run)
def _forget_part(instance: Run, origin: object, **_: Any) -> None:
    if isinstance(origin, Run) or getattr(origin, "model", None) is Run:  # Or else its dataset is going too.
        DatasetVersion.objects.filter(id=instance.version_id, whole__isnull=False, runs=None).delete()


@receiver(pre_delete, sender=Metric)
def _purge_scores(instance: Metric, **_: Any) -> None:
    for version in DatasetVersion.objects.filter(runs__scorers=instance.scorer_id).only("rows", "stop", "is_open"):
        numbers = range(0, version.stop if version.is_open else version.rows, ROWS_PER_PURGE)
        schedule_purge(Score, "metric_id", instance.id, numbers)
