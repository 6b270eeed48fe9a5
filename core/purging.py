"""Deleting from bulk tables in short transactions.

A bulk table is keyed by (owner, number) and has no foreign key constraint. Deleting an owner is instant, and
leaves a `Purge` in the same transaction. Owners' ids are never reused, so nothing can see the leftovers.
"""

import time
from contextlib import suppress

from django.apps import apps
from django.db import IntegrityError, OperationalError, connection, transaction
from django.db.models import Model, QuerySet

from core import audit
from core.jobs import JobType, register, stopping
from core.models import Purge

SLICE_SECONDS = 1.0
PAGES_FREED_PER_STEP = 2000
DELETE_ATTEMPTS = 10


def schedule_purge(model: type[Model], owner_field: str, owner_id: int, numbers: range) -> None:
    """The range's step is the number of rows to delete in one transaction."""
    if numbers:
        Purge.objects.create(
            model=model._meta.label,
            owner_field=owner_field,
            owner_id=owner_id,
            start=numbers.start,
            stop=numbers.stop,
            step=numbers.step,
        )


def schedule_keyed_purge(model: type[Model], owner_field: str, owner_id: int, order_field: str, step: int) -> None:
    fields = {"owner_field": owner_field, "owner_id": owner_id, "order_field": order_field}
    Purge.objects.create(model=model._meta.label, start=0, stop=1, step=step, **fields)


def delete_on_record(instance: Model, what: str) -> None:
    """For whatever a person or a program asks to have deleted. `what` is its name in the audit log."""

    @transaction.atomic
    def delete() -> None:
        if type(instance)._base_manager.filter(pk=instance.pk).delete()[0]:
            audit.record(f"Deleted {what}")

    # On PostgreSQL a job may add a row that depends on this one while Django collects them. Then start again.
    for _ in range(DELETE_ATTEMPTS - 1):
        with suppress(IntegrityError, OperationalError):
            return delete()
    return delete()


def purge_all() -> None:
    """For a command that cannot count on a worker."""
    while purge_id := Purge.objects.values_list("id", flat=True).first():
        _delete_step(purge_id)


def _purge(purge_id: int) -> None:
    deadline = time.monotonic() + SLICE_SECONDS
    while _delete_step(purge_id) and time.monotonic() < deadline and not stopping.is_set():
        time.sleep(0.01)  # SQLite's lock is not fair: without a pause, no other writer gets a turn.


@transaction.atomic
def _delete_step(purge_id: int) -> bool:
    """Whether any rows remain."""
    purge = Purge.objects.select_for_update().filter(id=purge_id).first()
    if purge is None:
        return False
    rows = apps.get_model(purge.model)._default_manager.filter(**{purge.owner_field: purge.owner_id})
    remains = (_delete_by_key if purge.order_field else _delete_by_number)(purge, rows)
    return_space()
    if not remains:
        purge.delete()
    return remains


def _delete_by_number(purge: Purge, rows: QuerySet[Model]) -> bool:
    rows.filter(number__gte=purge.start, number__lt=min(purge.start + purge.step, purge.stop)).delete()
    purge.start += purge.step
    purge.save(update_fields=["start"])
    return purge.start < purge.stop


def _delete_by_key(purge: Purge, rows: QuerySet[Model]) -> bool:
    keys = rows.order_by(purge.order_field).values_list(purge.order_field, flat=True)
    following = list(keys[purge.step : purge.step + 1])
    (rows.filter(**{f"{purge.order_field}__lt": following[0]}) if following else rows).delete()
    return bool(following)


def return_space() -> None:
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            (free,) = cursor.execute("PRAGMA freelist_count").fetchone()
            # Python's driver steps this statement once, and each step returns one page to the disk.
            for _ in range(min(free, PAGES_FREED_PER_STEP)):
                cursor.execute("PRAGMA incremental_vacuum(1)")


register(
    JobType(
        "purge", wanted=lambda: Purge.objects.order_by("id").values_list("id", flat=True)[:1], work=_purge, patience=1
    )
)
