"""Importing uploads in the background, and clearing up after imports and deletions.

Every process loads this module as it starts, so what is slow to import is imported where it is used.
"""

import time
from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils import timezone

from core import frame_cache
from core.jobs import Interrupted, JobType, Queue, register, stopping
from core.purging import schedule_purge
from datasets.actions import discard_version
from datasets.models import Datapoint, Dataset, DatasetVersion, Growth, Upload
from datasets.readers.base import BadFile
from datasets.uploads import drop_content, upload_imported

ROWS_PER_PURGE = 5000
REPORT_SECONDS = 0.5
ABANDONED_AFTER = timedelta(minutes=30)
UPLOADS_KEPT_FOR = timedelta(days=1)
# A file for a new dataset. Any other import also reads a query's rows or stored ones, of which there may be many.
IS_SMALL = Q(size__lte=10 * 2**20, connection=None, from_version=None, dataset=None)


def _queued_uploads(size: Q) -> Iterable[int]:
    return Upload.objects.filter(size, state=Upload.State.QUEUED).order_by("id").values_list("id", flat=True)[:20]


def _import_upload(upload_id: int) -> None:
    from datasets.importing import Superseded
    from datasets.tasks import import_of, origin_of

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
            for _ in importing.write():
                if stopping.is_set():
                    raise Interrupted
                if time.monotonic() >= next_report:  # On SQLite each report waits for the batch being written.
                    if not mine.update(share_read=importing.feed.share_read()):
                        raise Interrupted
                    next_report = time.monotonic() + REPORT_SECONDS
            with transaction.atomic():
                version = importing.publish(synthetic=upload.synthetic, origin=origin_of(upload))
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
            _fail_upload(upload_id, str(refusal))
            drop_content(upload)


def _fail_upload(upload_id: int, reason: str) -> None:
    Upload.objects.filter(id=upload_id, state=Upload.State.QUEUED).update(
        state=Upload.State.FAILED, error=reason, changed_at=timezone.now()
    )


def _abandoned_versions() -> Iterable[int]:
    hidden = DatasetVersion.objects.filter(published=False, written_at__lt=timezone.now() - ABANDONED_AFTER)
    return hidden.values_list("id", flat=True)[:1]


def _old_uploads() -> Iterable[int]:
    old = Upload.objects.filter(changed_at__lt=timezone.now() - UPLOADS_KEPT_FOR)
    return old.exclude(state=Upload.State.QUEUED).values_list("id", flat=True)[:1]


def _forget_upload(upload_id: int) -> None:
    Upload.objects.filter(id=upload_id).exclude(state=Upload.State.QUEUED).delete()


register(JobType("import", partial(_queued_uploads, ~IS_SMALL), _import_upload, _fail_upload, Queue.IMPORTS))
register(JobType("import-small", partial(_queued_uploads, IS_SMALL), _import_upload, _fail_upload, Queue.SMALL))
register(JobType("discard-version", _abandoned_versions, discard_version, patience=30))
register(JobType("forget-upload", _old_uploads, _forget_upload, patience=30))


@receiver(pre_delete, sender=Dataset)
def _purge_dataset(instance: Dataset, **_: Any) -> None:
    _purge_datapoints(instance.id, 0)


@receiver(pre_delete, sender=DatasetVersion)
def _purge_version(instance: DatasetVersion, **_: Any) -> None:
    frame_cache.forget(instance.uid)
    if instance.is_open:
        for version in DatasetVersion.objects.select_for_update().filter(id=instance.id):
            _purge_open(version)
    if not instance.published:  # Then its rows are the dataset's last.
        _purge_datapoints(instance.dataset_id, instance.start)


@receiver(pre_delete, sender=Upload)
def _purge_upload(instance: Upload, **_: Any) -> None:
    if instance.received:
        drop_content(instance)


def _purge_open(version: DatasetVersion) -> None:
    from datasets.open.blocks import forget_block

    schedule_purge(Datapoint, "dataset_id", version.dataset_id, range(0, version.stop, ROWS_PER_PURGE))
    schedule_purge(Growth, "version_id", version.id, range(0, version.revision + 1, ROWS_PER_PURGE))
    for block in version.block_revisions:
        forget_block(version, int(block))


def _purge_datapoints(dataset_id: int, start: int) -> None:
    # Read again under the lock, as an import may have added rows since the deletion began.
    for stop in Dataset.objects.select_for_update().filter(id=dataset_id).values_list("next_number", flat=True):
        schedule_purge(Datapoint, "dataset_id", dataset_id, range(start, stop, ROWS_PER_PURGE))
