"""Which workers are alive. Times are the database's, so machines need not agree on theirs."""

from datetime import timedelta

from django.db import connection
from django.db.models import QuerySet
from django.db.models.functions import Now

from core.models import Worker

BEAT_SECONDS = 2.0
PRESUMED_DEAD_AFTER = timedelta(seconds=15)
CONNECTION_NAME = "hive worker "  # And its id.
NO_WORKER = "Waiting for a worker, and none is running. Start one with “hive serve” or “hive worker”."


def arrive(worker_id: str) -> None:
    Worker.objects.create(id=worker_id, seen_at=Now())


def beat(worker_id: str, **state: object) -> bool:
    """False if it has been dismissed."""
    return bool(Worker.objects.filter(id=worker_id).update(seen_at=Now(), **state))


def dismiss(worker_id: str) -> None:
    """Its jobs are then anyone's to adopt."""
    Worker.objects.filter(id=worker_id).delete()


def dismiss_the_silent() -> None:
    Worker.objects.filter(seen_at__lte=Now() - PRESUMED_DEAD_AFTER).delete()
    if connection.vendor == "postgresql":
        # One that froze, or lost its network, in the middle of a transaction would keep its locks for hours.
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pg_has_role(usesysid, 'USAGE') "
                "AND starts_with(application_name, %(name)s) AND backend_start < now() "
                "AND application_name NOT IN (SELECT %(name)s || id FROM core_worker)",
                {"name": CONNECTION_NAME},
            )


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=Now() - PRESUMED_DEAD_AFTER)


def undismissed_ids() -> set[str]:
    return set(Worker.objects.values_list("id", flat=True))
