"""Asking a worker for an import that comes from no file, and turning any queued upload into its import."""

import msgspec
import numpy as np
from django.db import transaction

from core.errors import Refusal
from core.text import clean_name, quoted, storable
from datasets import uploads
from datasets.actions import current_version, visible_datasets
from datasets.columns import Column
from datasets.feeds import Feed, FileFeed
from datasets.importing import Import
from datasets.joining import Joining
from datasets.mapping import column_name, mapping_of
from datasets.models import Connection, Dataset, DatasetVersion, Upload
from datasets.open.snapshots import snapshot
from datasets.readers.base import ReadOptions
from datasets.readers.shapes import JSON_TYPE
from datasets.rewrites import Copy, Copying, Recast, Rewrite, Split, rewriting_feed
from datasets.sent_rows import SentFeed, rows_in
from datasets.stored import Positions, packed, row_numbers, unpacked
from datasets.versions import require_latest
from projects.models import Project


def begin_query(
    connection: Connection, query: str, dataset: Dataset | None = None, mode: str = Upload.Mode.REPLACE
) -> Upload:
    """Like an uploaded file, it waits for someone to check its preview."""
    from datasets.readers.query import source_name

    name = source_name(connection.shown_address, query := storable(query).strip())[:255]
    return connection.project.uploads.create(
        file_name=name, size=0, connection=connection, query=query, dataset=dataset, mode=mode
    )


@transaction.atomic
def fetch_again(dataset: Dataset) -> Upload:
    if not (origin := current_version(dataset).origin):
        raise Refusal("This dataset did not come from a connection.")
    if not (connection := dataset.project.connections.filter(id=origin["connection"]).first()):
        raise Refusal("The connection that these rows came from has been deleted.")
    upload, mapping = (
        begin_query(connection, origin["query"], dataset),
        msgspec.convert(origin["mapping"], list[Column]),
    )
    uploads.queue_import(upload, msgspec.convert(origin["options"], ReadOptions), mapping, "", {})
    return upload


def queue_rewrite(version: DatasetVersion, rewrite: Recast | Split) -> Upload:
    require_latest(version.dataset, version)
    feed, _ = rewriting_feed(version, rewrite)
    task = {"from_version": version, "rewrite": msgspec.to_builtins(rewrite), "dataset": version.dataset}
    return version.dataset.project.uploads.create(file_name=feed.name[:255], size=0, state=Upload.State.QUEUED, **task)


@transaction.atomic
def queue_copy(version: DatasetVersion, positions: Positions, copy: Copy, name: str, into: Dataset | None) -> Upload:
    """Into a new dataset of this name, or onto the end of an existing one."""
    # An open dataset will have changed by the time of the import, so its rows go by their numbers.
    project, content = version.dataset.project, packed(row_numbers(version)[positions] if version.frozen else positions)
    if not into and visible_datasets(project).filter(name=(name := clean_name(name))).exists():
        raise Refusal(
            f"There is already a dataset named {quoted(name)}. Choose it from the list, or give another name."
        )
    upload = uploads.begin_upload(project, "rows", len(content), synthetic=version.dataset.synthetic)
    for number, start in enumerate(range(0, len(content), uploads.CHUNK_BYTES)):
        uploads.add_chunk(upload, number, content[start : start + uploads.CHUNK_BYTES])
    project.uploads.filter(id=upload.id).update(
        file_name=storable(copy.description)[:255],
        from_version=version,
        rewrite=msgspec.to_builtins(copy),
        dataset=into,
        dataset_name="" if into else name,
        mode=Upload.Mode.APPEND,
        state=Upload.State.QUEUED,
    )
    return upload


def import_of(upload: Upload) -> Import:
    project: Project = upload.project
    into = current_version(upload.dataset) if upload.dataset else None
    feed: Feed
    appends = upload.mode == Upload.Mode.APPEND
    if upload.holds_datapoints:
        content = uploads.content_of(upload)
        feed = SentFeed(upload.file_name, rows_in(content), into=into, share_read=lambda: content.tell() / upload.size)
    elif not (version := upload.from_version):
        reader = uploads.upload_reader(upload, msgspec.convert(upload.options, ReadOptions))
        feed = file = FileFeed(reader, msgspec.convert(upload.mapping, list[Column]))
        if into and upload.mode == Upload.Mode.JOIN:
            feed = Joining(into, file)
    elif isinstance(rewrite := msgspec.convert(upload.rewrite, Rewrite), Copy):
        positions = unpacked(uploads.content_of(upload).read())
        if version.is_open:
            version = snapshot(version, positions)
            positions = np.arange(version.rows)
        feed = Copying(version, rewrite, positions, into)
    else:
        feed, appends = rewriting_feed(version, rewrite)
    feed.fingerprint, name = upload.fingerprint, into.dataset.name if into else upload.dataset_name or None
    return Import(project, feed, name, appends=appends, is_own=upload.is_own and not into)


def origin_of(upload: Upload, feed: Feed) -> dict[str, object] | None:
    if not upload.connection_id:
        return None
    return {
        "connection": upload.connection_id,
        "query": upload.query,
        "options": upload.options,
        "mapping": upload.mapping,
        "columns": feed.source_names,
    }


def remember_recast(upload: Upload, version: DatasetVersion) -> None:
    """So that fetching again does not undo a change of a column, or bring a removed one back."""
    recast = upload.from_version_id and msgspec.convert(upload.rewrite, Rewrite)
    if not (isinstance(recast, Recast) and (origin := version.origin)):
        return
    old, mapping = recast.column, msgspec.convert(origin["mapping"], list[Column])
    own = next((each for each in mapping if (each.role, each.name) == (old.role, old.name)), old)
    if own.path[0] not in origin["columns"]:  # It was appended or joined.
        return
    roles = [*((each.path, each.role) for each in mapping if each is not own), (own.path, recast.role)]
    name, types = column_name(own.path), dict(origin["options"].get("types", {}))
    if types.get(name) != JSON_TYPE:  # That one is for the reader, whatever becomes of the column.
        types.pop(name, None)
        types |= {name: recast.type_word} if recast.type_word else {}
    origin |= {"mapping": msgspec.to_builtins(mapping_of(roles)), "options": origin["options"] | {"types": types}}
    version.save(update_fields=["origin"])
