"""Files kept in the database in chunks, from the first byte received until they are imported."""

import io
from datetime import timedelta
from pathlib import PureWindowsPath
from typing import Any, BinaryIO
from urllib.parse import urlencode

import msgspec
from django.db import transaction
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from core.bulk import insert_rows, select_tuples
from core.errors import Refusal
from core.purging import schedule_purge
from core.text import clean_name, storable
from datasets.columns import Column, ColumnRole, with_role
from datasets.connections import address_of
from datasets.mapping import column_name
from datasets.models import Dataset, DatasetVersion, Upload, UploadChunk
from datasets.readers import check_size, open_reader
from datasets.readers.base import Reader, ReadOptions, Source
from projects.models import Project

CHUNK_BYTES = 4 * 2**20


def begin_upload(
    project: Project,
    file_name: str,
    size: int,
    *,
    synthetic: bool = False,
    dataset: Dataset | None = None,
    mode: str = Upload.Mode.REPLACE,
    follow_up: dict[str, Any] | None = None,
) -> Upload:
    file_name = storable(PureWindowsPath(file_name).name)[-255:] or "upload"
    check_size(file_name, size)
    return project.uploads.create(
        file_name=file_name, size=size, synthetic=synthetic, dataset=dataset, mode=mode, follow_up=follow_up or {}
    )


@transaction.atomic
def add_chunk(upload: Upload, number: int, content: bytes) -> None:
    """Chunks come in order. Sending one again changes nothing."""
    offset = number * CHUNK_BYTES
    if not content or len(content) != min(CHUNK_BYTES, upload.size - offset):
        raise Refusal(f"{upload.file_name} changed while it was being sent. Choose it again.")
    mine = Upload.objects.filter(id=upload.id, state=Upload.State.DRAFT)
    if mine.filter(received=offset).update(received=F("received") + len(content), changed_at=timezone.now()):
        insert_rows(UploadChunk, ("upload_id", "number", "content"), [(upload.id, number, content)])
    elif not mine.filter(received__gt=offset).exists():
        raise Refusal(f"A part of {upload.file_name} was lost on the way. Choose it again.")


def content_of(upload: Upload) -> BinaryIO:
    if upload.received < upload.size:
        raise Refusal(f"Only a part of {upload.file_name} arrived. Choose it again.")
    return io.BufferedReader(_ChunkFile(upload), 2**20)


def upload_reader(upload: Upload, options: ReadOptions, *, is_preview: bool = False) -> Reader:
    if not upload.connection:
        return open_reader(Source(upload.file_name, content_of(upload), upload.size), options)
    from datasets.readers import query

    seconds = query.PREVIEW_SECONDS if is_preview else query.FETCH_SECONDS
    return query.QueryReader(address_of(upload.connection), upload.query, options, seconds)


def way_back(upload: Upload) -> str:
    """The page from which it was begun."""
    slug = upload.project.slug
    if upload.dataset:
        return upload.dataset.get_absolute_url()
    if upload.connection_id:
        return (
            f"{reverse('query', args=[slug])}?{urlencode({'connection': upload.connection_id, 'query': upload.query})}"
        )
    return f"{reverse('new-run', args=[slug])}?{urlencode(_only_base(upload))}".removesuffix("?")


def queue_import(
    upload: Upload,
    options: ReadOptions,
    mapping: list[Column],
    dataset_name: str,
    follow_up: dict[str, Any],
    **fields: object,
) -> None:
    """A second press of the button finds it queued already, and changes nothing."""
    Upload.objects.filter(id=upload.id, state__in=[Upload.State.DRAFT, Upload.State.FAILED]).update(
        state=Upload.State.QUEUED,
        options=msgspec.to_builtins(options),
        mapping=msgspec.to_builtins(mapping),
        dataset_name=dataset_name and clean_name(dataset_name),
        follow_up=_only_base(upload) | follow_up,
        share_read=0,
        error="",
        changed_at=timezone.now(),
        **{"holds_datapoints": False, **fields},
    )


def _only_base(upload: Upload) -> dict[str, Any]:
    return {name: value for name, value in upload.follow_up.items() if name == "base"}


def unfinished_uploads(project: Project) -> list[Upload]:
    """Those that someone who left the page would want to get back to."""
    begun = project.uploads.filter(state__in=[Upload.State.QUEUED, Upload.State.FAILED]).order_by("id")
    return [*begun, *filter(None, [waiting_upload(project)])]


def waiting_upload(project: Project) -> Upload | None:
    """A file whose preview is probably still open, or was left a moment ago."""
    drafts = project.uploads.filter(state=Upload.State.DRAFT, dataset=None, received=F("size"), holds_datapoints=False)
    return drafts.filter(changed_at__gt=timezone.now() - timedelta(minutes=30)).order_by("id").last()


def remember_ignored(upload: Upload, dataset: Dataset) -> None:
    """A column may have been left out as private, so the next file's preview leaves it out too."""
    if left_out := with_role(msgspec.convert(upload.mapping, list[Column]), ColumnRole.IGNORE):
        dataset.ignored = sorted({*dataset.ignored, *(column_name(each.path) for each in left_out)})
        dataset.save(update_fields=["ignored"])


def columns_with_ignored(version: DatasetVersion) -> list[Column]:
    """What a file like its own would have."""
    return [*version.columns, *(Column(name, (name,), ColumnRole.IGNORE) for name in version.dataset.ignored)]


def drop_content(upload: Upload) -> None:
    schedule_purge(UploadChunk, "upload_id", upload.id, range(0, -(-upload.size // CHUNK_BYTES), 4))
    Upload.objects.filter(id=upload.id).update(received=0)


class _ChunkFile(io.RawIOBase):
    def __init__(self, upload: Upload) -> None:
        self.upload, self.position = upload, 0
        self.number, self.content = -1, memoryview(b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self.position, io.SEEK_END: self.upload.size}
        if origins[whence] + offset < 0:
            raise OSError("Cannot seek before the start of the file.")
        self.position = origins[whence] + offset
        return self.position

    def readinto(self, buffer: Any) -> int:
        if self.position >= self.upload.size:
            return 0
        number, offset = divmod(self.position, CHUNK_BYTES)
        if number != self.number:
            found = select_tuples(UploadChunk.objects.filter(upload=self.upload, number=number), ["content"])
            if not found:
                raise Refusal(f"The upload of {self.upload.file_name} was cancelled.")
            self.number, self.content = number, memoryview(found[0][0])
        part = self.content[offset : offset + len(buffer)]
        buffer[: len(part)] = part
        self.position += len(part)
        return len(part)
