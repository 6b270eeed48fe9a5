from typing import Any

from django.db.models import F, Sum
from django.shortcuts import get_object_or_404

from core.heartbeats import NO_WORKER, live_workers
from core.progress import Progress, ProgressConsumer
from core.text import counted
from experiments.models import Run
from experiments.spending import spent
from projects.access import authorize
from projects.models import Role


def waiting_for(run: Run) -> str | None:
    if not run.is_active or run.awaits_program:
        return None
    if not live_workers().exists():
        return NO_WORKER
    if run.status == Run.State.RUNNING:
        return None
    if run.batches.workable().exists() and not run.batches.workable().filter(provider_id=None).exists():
        return "Waiting for the model's first replies, or for its turn with the provider."
    if ahead := Run.objects.filter(status=Run.State.RUNNING).count():
        return f"Waiting for its turn: the workers are scoring {counted(ahead, 'other run')}."
    return "Waiting for a worker to pick it up."


def rows_done(run: Run) -> int:
    """Those that every evaluator has been through."""
    left = run.batches.values("scorer_ids").annotate(rows=Sum(F("stop") - F("start"))).values_list("rows", flat=True)
    return int(min(run.received, run.slots - max(left, default=0))) // run.trials


def run_progress(run: Run) -> Progress:
    wait, rows = waiting_for(run), rows_done(run)
    doing = (
        f"Scored {rows:,} of {counted(run.version.rows, 'row')}"
        if rows < run.version.rows
        else "Working out the figures"
    )
    if run.generates and rows < run.received // run.trials < run.version.rows:
        doing += f" · {run.received // run.trials:,} answered"
    if run.calls:
        doing += f" · {spent(run)}"
    return Progress(wait or doing, rows, run.version.rows, rows, waiting=bool(wait), finished=not run.is_active)


class RunProgress(ProgressConsumer):
    def read(self, **route: Any) -> Progress:
        project, _ = authorize(self.scope["user"], route["slug"], Role.VIEWER)
        return run_progress(get_object_or_404(project.runs.select_related("version"), id=route["run_id"]))
