from typing import Any

from django.shortcuts import get_object_or_404

from core.heartbeats import NO_WORKER, live_workers
from core.progress import Progress, ProgressConsumer
from core.text import counted
from experiments.models import Run
from projects.access import authorize
from projects.models import Role


def waiting_for(run: Run) -> str | None:
    if not run.is_active:
        return None
    if not live_workers().exists():
        return NO_WORKER
    if run.status == Run.State.RUNNING:
        return None
    if ahead := Run.objects.filter(status=Run.State.RUNNING).count():
        return f"Waiting for its turn: the workers are scoring {counted(ahead, 'other run')}."
    return "Waiting for a worker to pick it up."


def run_progress(run: Run) -> Progress:
    wait = waiting_for(run)
    doing = f"Scored {run.done:,} of {counted(run.total, 'row')}" if run.done < run.total else "Working out the figures"
    return Progress(wait or doing, run.done, run.total, run.done, waiting=bool(wait), finished=not run.is_active)


class RunProgress(ProgressConsumer):
    def read(self, **route: Any) -> Progress:
        project, _ = authorize(self.scope["user"], route["slug"], Role.VIEWER)
        return run_progress(get_object_or_404(project.runs, id=route["run_id"]))
