from typing import Any

from django.shortcuts import get_object_or_404

from core.heartbeats import NO_WORKER, live_workers
from core.progress import Progress, ProgressConsumer
from datasets.models import Upload
from projects.access import authorize
from projects.models import Role

STEPS = 10_000


def upload_progress(upload: Upload) -> Progress:
    if upload.state != Upload.State.QUEUED:
        return Progress("Finished", STEPS, STEPS, 0, finished=True)
    rows = upload.version.rows if upload.version else 0
    if not live_workers().exists():
        message, waiting = NO_WORKER, True
    elif upload.version is None and Upload.objects.filter(state=upload.state, version__isnull=False).exists():
        message, waiting = "Waiting for another import to finish.", True
    else:
        message, waiting = f"Imported {rows:,} rows" if rows else "Reading the rows", False
    return Progress(message, int(STEPS * upload.share_read), STEPS, rows, waiting=waiting)


class UploadProgress(ProgressConsumer):
    def read(self, **route: Any) -> Progress:
        project, _ = authorize(self.scope["user"], route["slug"], Role.EDITOR)
        return upload_progress(get_object_or_404(project.uploads.select_related("version"), id=route["upload_id"]))
