"""Which labels a judge was tuned on. They flatter it, so it is checked on those that came after."""

from datetime import datetime

from django.db.models import Min, Q

from evaluators.models import EvaluatorVersion
from experiments.models import Metric, Scorer
from reviews.models import FirstAnswer, Label, Tuning


def tuned_at(scorer: Scorer, labels_id: int) -> datetime | None:
    """When these labels were last used to shape this version of the judge."""
    if not (version_id := scorer.settings.get("version_id")):
        return None
    its_own = Q(evaluator=None)  # If it has been deleted, any of these may have been its own.
    if version := EvaluatorVersion.objects.filter(id=version_id).first():
        its_own &= Q(at__lt=version.evaluator.versions.earliest("number").created_at)
        its_own |= Q(evaluator=version.evaluator_id, at__lt=version.created_at)
    return Tuning.objects.filter(its_own, metric=labels_id).order_by("at").values_list("at", flat=True).last()


def labelled_since(moment: datetime, labels: Metric) -> list[int]:
    """The scores' numbers of rows first answered after it. A label that was only changed since then is not new."""
    first = FirstAnswer.objects.filter(queue__metric=labels).values("number").annotate(first=Min("at"))
    earlier = Label.objects.filter(metric=labels, at__lte=moment).values("number")
    return list(first.filter(first__gt=moment).exclude(number__in=earlier).values_list("number", flat=True))
