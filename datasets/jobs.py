"""Importing uploads in the background, and clearing up after imports and deletions.

Every process loads this module as it starts, so what is slow to import is imported where it is used.
"""

from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from typing import Any

from django.db.models import Q
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils import timezone

from core import frame_cache
from core.jobs import JobType, Queue, later, register
from core.purging import schedule_purge
from datasets.actions import discard_version
from datasets.models import Datapoint, Dataset, DatasetVersion, Growth, Upload

ROWS_PER_PURGE = 5000
ABANDONED_AFTER = timedelta(minutes=30)
UPLOADS_KEPT_FOR = timedelta(days=1)
# A file for a new dataset. Any other import also reads a query's rows or stored ones, of which there may be many.
IS_SMALL = Q(size__lte=10 * 2**20, connection=None, from_version=None, dataset=None)


def _queued_uploads(size: Q) -> Iterable[int]:
    return Upload.objects.filter(size, state=Upload.State.QUEUED).order_by("id").values_list("id", flat=True)[:20]


def _abandoned_versions() -> Iterable[int]:
    hidden = DatasetVersion.objects.filter(published=False, written_at__lt=timezone.now() - ABANDONED_AFTER)
    return hidden.values_list("id", flat=True)[:1]


def _old_uploads() -> Iterable[int]:
    old = Upload.objects.filter(changed_at__lt=timezone.now() - UPLOADS_KEPT_FOR)
    return old.exclude(state=Upload.State.QUEUED).values_list("id", flat=True)[:1]


def _forget_upload(upload_id: int) -> None:
    Upload.objects.filter(id=upload_id).exclude(state=Upload.State.QUEUED).delete()


_import_upload, _fail_upload = later("datasets.import_job.import_upload"), later("datasets.import_job.fail_upload")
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
    from datasets.uploads import drop_content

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
