"""Files, queries and changes to whole columns, which a worker imports."""

from dataclasses import asdict
from typing import Annotated, Any, Literal, TypedDict

import msgspec
from msgspec import Meta

from core.errors import Refusal
from core.heartbeats import NO_WORKER, live_workers
from core.text import choices_hint, clean_name, quoted
from datasets import tasks, uploads
from datasets.actions import current_version, visible_datasets
from datasets.api.datasets import Fingerprint, dataset_in, version_in
from datasets.choosing import chosen_mapping
from datasets.columns import ColumnRole, same_name
from datasets.forms import TYPE_CHOICES, separator_named
from datasets.joining import join_column
from datasets.mapping import column_name
from datasets.models import Connection, DatasetVersion, Upload
from datasets.preview import Preview, preview_of
from datasets.readers.base import ReadOptions
from datasets.reports import dataset_report
from datasets.rewrites import Recast, Split, type_words
from hive_sdk.replies import UploadReport
from projects.api import Name, Number, Page, Paging, ProjectApi, Strict, endpoint

EXAMPLES = 3
Mode = Literal["replace", "append", "join"]


class NewUpload(Strict):
    """A file, by its name and size, or a connection's query."""

    file_name: Annotated[str, Meta(max_length=1000)] = ""
    size: Annotated[int, Meta(ge=0, description="In bytes.")] = 0
    connection: Number | None = None
    query: Annotated[str, Meta(description="A SELECT, or a table's name.")] = ""
    dataset_id: Annotated[Number, Meta(description="The dataset that it changes.")] | None = None
    mode: Mode = "replace"


class Reading(Strict):
    """Each is detected unless it is given."""

    encoding: Annotated[str, Meta(max_length=40)] | None = None
    separator: Annotated[str, Meta(max_length=20)] | None = None
    header_row: Annotated[int, Meta(ge=0, le=10**6)] | None = None
    sheet: Name | None = None
    decimal: Literal[".", ","] | None = None
    types: dict[str, str] = {}
    pad_short_rows: bool = False
    skip_bad_rows: bool = False


class ImportRequest(Strict):
    name: Annotated[Name, Meta(description="An existing dataset of this name gets a new version.")] = ""
    if_taken: Literal["new_version", "rename"] = "new_version"
    roles: Annotated[
        dict[str, ColumnRole],
        Meta(description="By column or dotted path. Others are metadata. With none, all are guessed."),
    ] = {}
    reading: Reading = msgspec.field(default_factory=Reading)
    datapoints: Annotated[
        bool, Meta(description="The file is JSON Lines of rows as `create_dataset` takes them, to be kept exactly.")
    ] = False
    fingerprint: Fingerprint = ""


class ColumnChange(Strict):
    """Give a `role` or a `type`, or else `split_at`."""

    column: str
    role: ColumnRole | None = None
    type: str | None = None
    split_at: Annotated[str, Meta(max_length=20, description="What stands between acceptable answers.")] = ""


class PreviewColumn(TypedDict):
    name: str
    role: ColumnRole
    examples: list[str]


class PreviewReport(TypedDict):
    format: str
    reading: dict[str, Any]
    columns: list[PreviewColumn]
    notes: list[str]


class ConnectionReport(TypedDict):
    id: int
    name: str


def upload_report(upload: Upload) -> UploadReport:
    is_stalled = upload.state == Upload.State.QUEUED and not live_workers().exists()
    version = upload.version if upload.state == Upload.State.DONE else None
    return {
        "id": upload.id,
        "file_name": upload.file_name,
        "size": upload.size,
        "received": upload.size if version else upload.received,
        "chunk_bytes": uploads.CHUNK_BYTES,
        "state": upload.state,
        "share_read": 1 if version else upload.share_read,
        "waiting_for": NO_WORKER if is_stalled else None,
        "lacks_worker": is_stalled,
        "error": upload.error or None,
        "dataset": dataset_report(version) if version else None,
    }


def _preview(upload: Upload, reading: Reading) -> Preview:
    if upload.from_version_id or upload.state in (Upload.State.QUEUED, Upload.State.DONE):
        raise Refusal("This upload is past its preview.")
    for word in set(reading.types.values()) - set(TYPE_CHOICES):
        raise Refusal(f"There is no type {quoted(word)}. {choices_hint(word, TYPE_CHOICES)}")
    given = msgspec.structs.asdict(reading)
    given["separator"] = reading.separator and separator_named(reading.separator)
    return preview_of(uploads.upload_reader(upload, ReadOptions(**given), is_preview=True))


class Uploads(ProjectApi):
    @endpoint("begin_upload", 201, {"file_name": "logs.csv", "size": 1234})
    def post(self, body: NewUpload) -> UploadReport:
        """Then send a file's chunks, and import it."""
        dataset = dataset_in(self.project, body.dataset_id) if body.dataset_id else None
        if body.mode != "replace" and not dataset:
            raise Refusal(f"Say which dataset to {body.mode} to, with `dataset_id`.")
        if not body.connection:
            upload = uploads.begin_upload(self.project, body.file_name, body.size, dataset=dataset, mode=body.mode)
        elif body.query.strip():
            upload = tasks.begin_query(self.project.connections.get(id=body.connection), body.query, dataset, body.mode)
        else:
            raise Refusal("A connection needs a `query`.")
        return upload_report(upload)


class OneUpload(ProjectApi):
    @endpoint("get_upload")
    def get(self, upload_id: int) -> UploadReport:
        """Its `state` goes from draft to queued, and then to done or failed. It is kept for a day."""
        return upload_report(self.project.uploads.select_related("version__dataset").get(id=upload_id))

    @endpoint("cancel_upload")
    def delete(self, upload_id: int) -> None:
        self.project.uploads.get(id=upload_id).delete()


class Chunk(ProjectApi):
    @endpoint("send_chunk")
    def put(self, upload_id: int, number: int, body: bytes) -> None:
        """Chunks go in order from 0, and all but the last have `chunk_bytes`. Sending one again changes nothing."""
        uploads.add_chunk(self.project.uploads.get(id=upload_id), number, body)


class UploadPreview(ProjectApi):
    @endpoint("preview_upload", example={"separator": ","})
    def post(self, upload_id: int, body: Reading) -> PreviewReport:
        """How it would be read, and the role guessed for each column."""
        preview = _preview(self.project.uploads.get(id=upload_id), body)
        return {
            "format": preview.reader.format,
            "reading": asdict(preview.reader.options),
            "columns": [
                {"name": column_name(path), "role": role, "examples": preview.texts[path][:EXAMPLES]}
                for path, role in preview.guess().items()
            ],
            "notes": preview.notes,
        }


class UploadImport(ProjectApi):
    @endpoint("import_upload", 202, {"roles": {"question": "input", "answer": "output"}})
    def post(self, upload_id: int, body: ImportRequest) -> UploadReport:
        """Asking again changes nothing, unless it has failed."""
        upload = self.project.uploads.get(id=upload_id)
        if upload.state in (Upload.State.DRAFT, Upload.State.FAILED):
            sent = {
                "is_own": body.if_taken == "rename",
                "holds_datapoints": body.datapoints,
                "fingerprint": body.fingerprint,
            }
            if body.datapoints:
                if upload.connection_id or upload.from_version_id or upload.mode == Upload.Mode.JOIN or body.roles:
                    raise Refusal("`datapoints` is for a file that replaces or appends, and takes no `roles`.")
                uploads.content_of(upload)
                uploads.queue_import(upload, ReadOptions(), [], body.name, {}, **sent)
            else:
                preview, like, joins = _preview(upload, body.reading), self._like(upload, body), upload.mode == "join"
                mapping, _ = chosen_mapping(preview, list(body.roles.items()), like, joins=joins)
                if like and joins:
                    join_column(like, mapping)
                uploads.queue_import(upload, preview.reader.options, mapping, body.name, {}, **sent)
        return upload_report(self.project.uploads.get(id=upload_id))

    def _like(self, upload: Upload, body: ImportRequest) -> DatasetVersion | None:
        dataset = upload.dataset
        if not dataset and body.name and body.if_taken == "new_version":
            dataset = visible_datasets(self.project).filter(name=clean_name(body.name)).first()
        return current_version(dataset) if dataset else None


class Columns(ProjectApi):
    @endpoint("change_column", 202, {"column": "topic", "role": "input"})
    def post(self, dataset_id: int, body: ColumnChange) -> UploadReport:
        """Makes a new version. The role `ignore` removes the column."""
        version = version_in(self.project, dataset_id)
        columns = {column.name: column for column in reversed(version.columns)}
        if not (column := columns.get(same_name(body.column, columns) or "")):
            raise Refusal(f"There is no column {quoted(body.column)}. {choices_hint(body.column, columns)}")
        if bool(body.split_at) == bool(body.role or body.type is not None):
            raise Refusal("Give a `role` or a `type`, or else `split_at`.")
        if body.type and body.type not in type_words(column):
            raise Refusal(f"It cannot be read as {quoted(body.type)}. {choices_hint(body.type, type_words(column))}")
        word = column.chosen if body.type is None else body.type
        change = Split(column, body.split_at) if body.split_at else Recast(column, body.role or column.role, word)
        return upload_report(tasks.queue_rewrite(version, change))


class Fetch(ProjectApi):
    @endpoint("fetch_dataset_again", 202)
    def post(self, dataset_id: int) -> UploadReport:
        """Runs the query that it came from, for a new version."""
        dataset = dataset_in(self.project, dataset_id)
        return upload_report(self.project.uploads.get(id=tasks.fetch_again(dataset).id))


class Connections(ProjectApi):
    @endpoint("list_connections")
    def get(self, query: Paging) -> Page[ConnectionReport]:
        """The databases that the site admin has let this project read."""
        return self.newest_first(self.project.connections.all(), query, _connection_report)


def _connection_report(connection: Connection) -> ConnectionReport:
    return {"id": connection.id, "name": connection.name}
