"""Which workers are alive. Times are the database's, so machines need not agree on theirs."""

from datetime import timedelta

from django.db.models import QuerySet
from django.db.models.functions import Now

from core.models import Worker

BEAT_SECONDS = 2.0
PRESUMED_DEAD_AFTER = timedelta(seconds=15)

NO_WORKER = "Waiting for a worker, and none is running. Start one with “hive serve” or “hive worker”."


def beat(worker_id: str, *, busy: bool) -> None:
    if not Worker.objects.filter(id=worker_id).update(seen_at=Now(), busy=busy):
        Worker.objects.create(id=worker_id, seen_at=Now(), busy=busy)


def leave(worker_id: str) -> None:
    Worker.objects.filter(id=worker_id).delete()


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=Now() - PRESUMED_DEAD_AFTER)


def live_ids() -> set[str]:
    return set(live_workers().values_list("id", flat=True))
