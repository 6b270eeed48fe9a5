"""Importing an upload, in a worker."""

import time

from django.db import transaction
from django.utils import timezone

from core.jobs import Interrupted, stopping
from datasets.actions import discard_version
from datasets.importing import Superseded
from datasets.models import Upload
from datasets.readers.base import BadFile
from datasets.signals import upload_imported
from datasets.tasks import import_of, origin_of, remember_recast
from datasets.uploads import drop_content, remember_ignored

REPORT_SECONDS = 0.5


def import_upload(upload_id: int) -> None:
    queued = Upload.objects.filter(id=upload_id, state=Upload.State.QUEUED)
    upload = queued.select_related("project").first()
    if upload is None:
        return
    if upload.version_id:  # An earlier attempt died, or will find its version gone.
        discard_version(upload.version_id)
    try:
        with import_of(upload) as importing:
            queued.update(version=importing.version)
            mine = queued.filter(version=importing.version)
            next_report = 0.0
            for _ in importing.write_in_steps():
                if stopping.is_set():
                    raise Interrupted
                if time.monotonic() >= next_report:  # On SQLite each report waits for the batch being written.
                    if not mine.update(share_read=importing.feed.share_read()):
                        raise Interrupted
                    next_report = time.monotonic() + REPORT_SECONDS
            with transaction.atomic():
                version = importing.publish(synthetic=upload.synthetic, origin=origin_of(upload, importing.feed))
                remember_recast(upload, version)
                remember_ignored(upload, version.dataset)
                if not mine.update(state=Upload.State.DONE, changed_at=timezone.now()):
                    raise Interrupted
                upload_imported.send(Upload, upload=upload, version=version)
                drop_content(upload)
    except Superseded as error:
        if queued.filter(version__isnull=False).exists():  # By a later attempt at this same upload.
            raise Interrupted from error
        raise
    except BadFile as refusal:
        with transaction.atomic():
            fail_upload(upload_id, str(refusal))
            drop_content(upload)


def fail_upload(upload_id: int, reason: str) -> None:
    Upload.objects.filter(id=upload_id, state=Upload.State.QUEUED).update(
        state=Upload.State.FAILED, error=reason, changed_at=timezone.now()
    )
