"""The work that traffic wants done."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db.models import Exists, F, OuterRef, Q
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils import timezone

from core.jobs import JobType, Queue, later, register
from core.purging import schedule_keyed_purge
from datasets.open import BLOCK
from experiments.models import Batch, Run
from traces.models import Monitor, Notice, SpanKey, Traffic

LOOKS_EVERY = timedelta(seconds=0.8)  # Under steady traffic, smaller steps would be mostly overhead.
CHECKED_EVERY = timedelta(seconds=3)  # While scores come.
CHECKED_AT_LEAST_EVERY = timedelta(seconds=30)  # Rows also leave a window as time passes.
SWEPT_EVERY = timedelta(minutes=5)
FRAMED_EVERY = 2500  # Spans.
KEYS_PER_PURGE = 20_000


def _watching() -> Iterable[int]:
    has_news = Q(traffic_revision__lt=F("run__version__revision")) | Q(latest__lt=F("run__version__stop"))
    is_busy = Exists(Batch.objects.filter(run=OuterRef("run"), start__lt=OuterRef("backfill_slot")))
    has_news &= Q(looked_at__lt=timezone.now() - LOOKS_EVERY) | Q(latest__lte=F("run__version__stop") - BLOCK)
    can_go_back = Q(~is_busy, backfill_start__lt=F("backfill_stop"))
    return Monitor.objects.filter(has_news | can_go_back, run__status__in=Run.ACTIVE).values_list("run", flat=True)


def _to_tend() -> Iterable[int]:
    now = timezone.now()
    has_news = Q(checked_revision=0) | Q(checked_revision__lt=F("run__revision"), checked_at__lt=now - CHECKED_EVERY)
    due = Monitor.objects.filter(has_news | Q(checked_at__lt=now - CHECKED_AT_LEAST_EVERY))
    return due.filter(run__status__in=Run.ACTIVE).values_list("run", flat=True)


def _due_notices() -> Iterable[int]:
    """An alert's go in order, so that "resolved" never overtakes "firing"."""
    earlier = Notice.objects.filter(alert=OuterRef("alert"), id__lt=OuterRef("id"), due_at__isnull=False)
    return Notice.objects.filter(~Exists(earlier), due_at__lte=timezone.now()).values_list("id", flat=True)[:4]


def _to_sweep() -> Iterable[int]:
    has_work = Q(keep_days__isnull=False) | Q(deleted_until__lt=F("version__start"))
    return Traffic.objects.filter(has_work, swept_at__lt=timezone.now() - SWEPT_EVERY).values_list("id", flat=True)


def _to_frame() -> Iterable[int]:
    return Traffic.objects.filter(framed_until__lte=F("version__stop") - FRAMED_EVERY).values_list("id", flat=True)


register(JobType("watch", _watching, later("traces.watching.watch"), later("traces.watching.fail"), Queue.LIVE))
register(JobType("tend", _to_tend, later("traces.tending.tend"), queue=Queue.LIVE, patience=1))
register(JobType("deliver", _due_notices, later("traces.webhooks.deliver"), queue=Queue.CALLS, patience=1))
register(JobType("sweep", _to_sweep, later("traces.retention.sweep"), patience=30))
register(JobType("frame", _to_frame, later("traces.framing.frame_next_block"), queue=Queue.LIVE, patience=0.5))


@receiver(pre_delete, sender=Traffic)
def _purge_keys(instance: Traffic, **_: Any) -> None:
    schedule_keyed_purge(SpanKey, "version_id", instance.version_id, "key", KEYS_PER_PURGE)
