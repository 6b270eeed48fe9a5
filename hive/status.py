"""How the workers and their queues stand, for the status page and for Prometheus."""

import shutil
from collections import Counter
from dataclasses import dataclass

from django.conf import settings
from django.db import connection
from django.db.models import F, Sum

from core.heartbeats import live_workers
from core.jobs import JOB_TYPES, Queue
from core.models import Worker
from core.text import counted
from experiments.models import Batch, Run

MOST_RUNS = 20
PURPOSES = {
    Queue.BATCHES: "Large runs and clearing up",
    Queue.IMPORTS: "Large imports",
    Queue.SMALL: "Small runs and imports",
    Queue.CALLS: "Calls to models and webhooks",
    Queue.LIVE: "Monitors",
}


@dataclass(frozen=True)
class WorkerStatus:
    worker: Worker
    running: Counter[Queue]

    @property
    def doing(self) -> list[str]:
        return [f"{PURPOSES[queue]}: {counted(jobs, 'job')}" for queue, jobs in self.running.items()]


@dataclass(frozen=True)
class QueueStatus:
    name: str
    purpose: str
    running: int
    waiting: int
    places: int


@dataclass(frozen=True)
class Status:
    workers: list[WorkerStatus]
    queues: list[QueueStatus]
    active: list[Run]  # The oldest few.
    runs: dict[str, int]  # By state.
    rows_to_score: int  # Counted once for each pass that they still need.
    free_bytes: int
    database: str


def current_status() -> Status:
    workers = [WorkerStatus(worker, _by_queue(worker.jobs)) for worker in live_workers().order_by("id")]
    running = sum((each.running for each in workers), Counter[Queue]())
    wanted = Counter(job_type.queue for job_type in JOB_TYPES.values() for _ in job_type.wanted())
    states = Counter(Run.finite.values_list("status", flat=True))
    batches = Batch.objects.filter(run__in=Run.finite.filter(status__in=Run.ACTIVE))
    return Status(
        workers=workers,
        queues=[
            QueueStatus(
                queue.value,
                PURPOSES[queue],
                running[queue],
                max(0, wanted[queue] - running[queue]),
                queue.jobs_at_once * len(workers),
            )
            for queue in Queue
        ],
        active=list(Run.finite.filter(status__in=Run.ACTIVE).select_related("project").order_by("id")[:MOST_RUNS]),
        runs={state: states[state] for state in Run.State.values},
        rows_to_score=int(batches.aggregate(left=Sum(F("stop") - F("start"), default=0))["left"]),
        free_bytes=shutil.disk_usage(settings.DATA_DIR).free,
        database=connection.display_name,
    )


def _by_queue(job_names: list[str]) -> Counter[Queue]:
    """During an upgrade, a worker may run a job that this release does not have."""
    return Counter(JOB_TYPES[name].queue for name in job_names if name in JOB_TYPES)
