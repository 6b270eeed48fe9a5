"""Making runs and starting them in one step, for those who give their caps with the request."""

from django.db import transaction

from datasets.models import DatasetVersion
from experiments.actions import set_caps
from experiments.models import Run
from experiments.planning import Plan, start_runs
from experiments.spending import Spending
from projects.models import Project


def launch(version: DatasetVersion, plan: Plan, spending: Spending, *, start: bool = True) -> list[Run]:
    """A request that has been here before gets the runs that it made then."""
    if plan.selection and plan.selection.is_filtered:
        plan.selection.positions()  # A search must not run under the lock.
    with transaction.atomic():
        project = Project.objects.select_for_update(no_key=True).get(id=version.dataset.project_id)
        if plan.request_id and (earlier := list(project.runs.filter(request_id=plan.request_id).order_by("id"))):
            return earlier
        for run in (runs := start_runs(version, plan)):
            set_caps(run, spending, start=start)
    return runs
