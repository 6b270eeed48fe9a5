"""Which scoring work is wanted, and what deleting a run leaves to purge.

Every process loads this module as it starts, so what is slow to import is imported where it is used.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils import timezone

from core import frame_cache
from core.heartbeats import live_workers
from core.jobs import JobType, register
from core.purging import schedule_purge
from datasets.models import DatasetVersion, Upload
from datasets.uploads import upload_imported
from evaluators.catalog import Choice
from experiments.models import Batch, Metric, Run, Score

ROWS_PER_PURGE = 50_000
MOST_RUNS_AT_ONCE = 20


def _next_batches() -> Iterator[int]:
    """A few from each run, enough to keep every worker fed, so that a small run never queues behind a large one."""
    run_ids = Run.objects.filter(status__in=Run.ACTIVE).order_by("id").values_list("id", flat=True)
    for run_id in run_ids[:MOST_RUNS_AT_ONCE]:
        batches = Batch.objects.filter(run_id=run_id).order_by("id").values_list("id", flat=True)
        yield from batches[: live_workers().count() + 2]


def _score(batch_id: int) -> None:
    from experiments.scoring import score_batch

    score_batch(batch_id)


def _scored_runs() -> Iterable[int]:
    return Run.objects.filter(status__in=Run.ACTIVE, batches=None).values_list("id", flat=True)[:MOST_RUNS_AT_ONCE]


def _finish(run_id: int) -> None:
    from experiments.metrics import summaries

    run = Run.objects.filter(id=run_id, status__in=Run.ACTIVE, batches=None).first()
    if run:
        # Summarizing first means that whoever sees "completed" finds the figures and the frame ready.
        run.status = Run.State.COMPLETED
        summaries(run)
        unchanged = Run.objects.filter(id=run_id, status__in=Run.ACTIVE, revision=run.revision)
        unchanged.update(status=run.status, finished_at=timezone.now())


def _fail(reason: str, **which: int) -> None:
    from experiments.actions import fail_runs

    fail_runs(Run.objects.filter(**which), reason)


register(JobType("score", _next_batches, _score, lambda batch_id, reason: _fail(reason, batches=batch_id)))
register(JobType("finish", _scored_runs, _finish, lambda run_id, reason: _fail(reason, id=run_id)))


@receiver(upload_imported)
def _start_requested_runs(upload: Upload, version: DatasetVersion, **_: Any) -> None:
    from experiments.actions import start_runs

    if "evaluators" in upload.follow_up:
        start_runs(version, msgspec.convert(upload.follow_up["evaluators"], list[Choice]))


@receiver(pre_delete, sender=Run)
def _forget_frame(instance: Run, **_: Any) -> None:
    frame_cache.forget(instance.uid)


@receiver(pre_delete, sender=Metric)
def _purge_scores(instance: Metric, **_: Any) -> None:
    for start, stop in DatasetVersion.objects.filter(runs__scorers=instance.scorer_id).values_list("start", "stop"):
        schedule_purge(Score, "metric_id", instance.id, range(start, stop, ROWS_PER_PURGE))
