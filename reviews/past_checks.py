"""How the versions of an evaluator agreed with people, in the runs that have both."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from django.db.models import QuerySet

from core.memo import Memo
from experiments.metrics import with_metrics
from experiments.models import Run, Scorer
from projects.models import Project
from reviews.checking import labels_for
from reviews.opinions import agreement_between, headline_of, rows_of

MOST_RUNS = 20

Check = tuple[int, dict[str, Any]]  # A version's id, and its figures.

_kept = Memo(2000)  # A monitor's page asks every two seconds, and must not read other runs' frames each time.


def past_checks(runs: QuerySet[Run], project: Project, version_ids: set[int]) -> Iterator[Check]:
    """The latest first. A run is read only when the caller gets to it."""
    yardsticks = tuple(project.yardsticks.values_list("judge", "labels"))
    labelled = runs.filter(project=project, scorers__name__in=[labels for _, labels in yardsticks])
    scorers = Scorer.objects.filter(run__in=labelled).values_list("run", "settings")
    run_ids = {run_id for run_id, settings in scorers if settings.get("version_id") in version_ids}
    for run in with_metrics(runs.filter(id__in=sorted(run_ids)[-MOST_RUNS:]).distinct().order_by("-id")):
        checks = (
            _checks_in(run) if run.is_live else _kept.get((run.uid, run.revision, yardsticks), partial(_checks_in, run))
        )
        yield from ((version, {**figures, "run": run}) for version, figures in checks if version in version_ids)


def _checks_in(run: Run) -> list[Check]:
    source, checks = rows_of(run), []
    for each in source.metrics:
        version_id = each.metric.scorer.settings.get("version_id")
        if version_id and each.measure.kind and (people := labels_for(source, each)):
            figures = headline_of(agreement_between(source, each.name, people.name))
            if figures["labelled"]:
                checks.append((version_id, {**figures, "judge": each.name, "labels": people.name}))
    return checks
