"""Which labels a judge was tuned on. They flatter it, so it is checked on the others."""

from datetime import datetime

import numpy as np
from django.db.models import Q, QuerySet

from analysis.fields import Mask
from datasets.stored import row_numbers, unpacked
from evaluators.models import EvaluatorVersion
from experiments.models import Run, Scorer
from experiments.run_rows import RunRows
from reviews.models import Tuning


def tuned_at(scorer: Scorer, labels_id: int) -> datetime | None:
    """When these labels were last used to shape this version of the judge."""
    return _shaping(scorer).filter(metric=labels_id).order_by("at").values_list("at", flat=True).last()


def tuned_rows(source: RunRows, scorer: Scorer) -> Mask | None:
    """Those whose outputs shaped this version, in this run or in another of the same logs. None if there are none."""
    run = source.run
    same_outputs = Q(id=run.id)
    if not run.generates:
        same_outputs |= Q(version__dataset=run.version.dataset_id, source=run.source, output=run.output)
    tunings = _shaping(scorer).filter(metric__scorer__run__in=Run.objects.filter(same_outputs))
    tried = [unpacked(each) for each in {bytes(each) for each in tunings.values_list("numbers", flat=True)}]
    return np.isin(row_numbers(source.version), np.concatenate(tried)) if tried else None


def _shaping(scorer: Scorer) -> QuerySet[Tuning]:
    if not (version_id := scorer.settings.get("version_id")):
        return Tuning.objects.none()
    its_own = Q(evaluator=None)  # If it has been deleted, any of these may have been its own.
    if version := EvaluatorVersion.objects.filter(id=version_id).first():
        its_own &= Q(at__lt=version.evaluator.versions.earliest("number").created_at)
        its_own |= Q(evaluator=version.evaluator_id, at__lt=version.created_at)
    return Tuning.objects.filter(its_own)
