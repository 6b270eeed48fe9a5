"""Deleting old spans, with their scores and the judges' replies that quote them."""

import time
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from core import audit
from core.errors import Refusal
from core.jobs import stopping
from core.purging import return_space
from core.text import counted
from datasets.models import Datapoint, Growth
from datasets.open import BLOCK, writing
from datasets.open.blocks import forget_block
from datasets.open.writing import Row
from evaluators.models import Reply
from experiments.models import Metric, Roster, Score
from projects.models import Project
from traces.models import SpanKey, Traffic
from traces.storing import keys_of, traffic_of

MOST_DAYS = 36_500
STEP = 2000
SLICE_SECONDS = 2.0


@transaction.atomic
def set_retention(project: Project, days: int | None) -> None:
    if days is not None and not 1 <= days <= MOST_DAYS:
        raise Refusal(f"Spans are kept for 1 to {MOST_DAYS:,} days, or for ever.")
    Traffic.objects.filter(id=traffic_of(project).id).update(keep_days=days)
    audit.record(f"Set spans to be kept for {counted(days, 'day') if days else 'ever'}", project)


def sweep(traffic_id: int) -> None:
    """Spans are hidden by one sweep and deleted by the next, when nothing is reading them any more."""
    itself, deadline = Traffic.objects.filter(id=traffic_id), time.monotonic() + SLICE_SECONDS
    if not (traffic := itself.select_related("version").first()):
        return
    while traffic.deleted_until < traffic.version.start:
        _delete_step(traffic)
        if time.monotonic() > deadline or stopping.is_set():
            return
        time.sleep(0.01)  # See `core.purging`.
    if traffic.keep_days:
        before = timezone.now() - timedelta(days=traffic.keep_days)
        _hide(traffic, before)
        old = Reply.objects.filter(project=traffic.project_id, is_of_traffic=True, created_at__lt=before)
        while Reply.objects.filter(id__in=list(old.values_list("id", flat=True)[:STEP])).delete()[0]:
            time.sleep(0.01)
    itself.update(swept_at=timezone.now())


def _hide(traffic: Traffic, before: datetime) -> None:
    """By when they arrived, as a sender's clock may be wrong."""
    writes = Growth.objects.filter(version=traffic.version)
    first_kept = writes.filter(at__gte=before).order_by("number").values_list("number", flat=True).first()
    last = writes.filter(number__lt=first_kept or traffic.version.revision + 1).order_by("number").last()
    if last is None:
        return
    with transaction.atomic():
        version = writing.locked(traffic.version_id)
        writing.expire(version, last.stop)
        writes.filter(number__lte=last.number).delete()


@transaction.atomic
def _delete_step(traffic: Traffic) -> None:
    version, start = traffic.version, traffic.deleted_until
    stop = min(start + STEP, version.start)
    stretch = {"number__gte": start, "number__lt": stop}
    rows = Datapoint.objects.filter(dataset_id=version.dataset_id, **stretch)
    keys = [key for row in rows.only("key", "metadata") for key in keys_of(Row(row.key, metadata=row.metadata))]
    SpanKey.objects.filter(version=version, key__in=keys, **stretch).delete()
    rows.delete()
    Score.objects.filter(metric__in=list(Metric.objects.filter(scorer__run__version=version)), **stretch).delete()
    Roster.objects.filter(run__version=version, block__lt=stop // BLOCK).delete()
    forget_block(version, start // BLOCK)
    traffic.deleted_until = stop
    traffic.save(update_fields=["deleted_until"])
    return_space()
