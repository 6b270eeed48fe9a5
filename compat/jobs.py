"""Late data reaches an experiment's run, and one whose program has gone gets a run of the rows that it did."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from compat.models import Experiment
from core.jobs import JobType, later, register

SETTLED_AFTER = timedelta(seconds=2)
DESERTED_AFTER = timedelta(minutes=15)


def _stale() -> Iterable[int]:
    now = timezone.now()
    is_due = Q(has_ended=True, heard_at__lt=now - SETTLED_AFTER) | Q(heard_at__lt=now - DESERTED_AFTER)
    return Experiment.objects.filter(is_due, is_stale=True).values_list("id", flat=True)[:5]


def _give_up(experiment_id: int, reason: str) -> None:
    """Asking for its result tries again, and gives the reason."""
    Experiment.objects.filter(id=experiment_id).update(is_stale=False)


register(JobType("honeyhive-run", _stale, later("compat.experiments.bring_up_to_date"), _give_up, patience=2))
