"""Adding and superseding the rows of an open dataset."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
from django.db import connection
from django.utils import timezone

from core.bulk import insert_rows, select_tuples
from core.errors import Refusal
from core.text import unused_name
from datasets.columns import TEXT_FIELDS, Column, ColumnRole, Record, ValueType, keys_of, leaves, stored_text
from datasets.frame_builder import are_short
from datasets.mapping import column_name
from datasets.models import Datapoint, Dataset, DatasetVersion, Growth
from datasets.open import BLOCK
from datasets.stored import JSON_FIELDS
from projects.models import Project

MOST_FIELDS = 500  # Further keys are stored and shown, but are no fields.
_TYPES = {bool: ValueType.BOOLEAN, int: ValueType.NUMBER, float: ValueType.NUMBER}
_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder().decode


@dataclass(slots=True)
class Row:
    key: str  # Rows that belong together share the part before its first colon.
    inputs: Record = field(default_factory=dict)
    outputs: Record = field(default_factory=dict)
    ground_truth: Record = field(default_factory=dict)
    metadata: Record = field(default_factory=dict)


def open_dataset(project: Project, columns: list[Column]) -> DatasetVersion:
    schema = msgspec.to_builtins(columns)
    dataset = Dataset.objects.create(project=project)
    return dataset.versions.create(number=1, start=0, stop=0, schema=schema, published=True, is_open=True)


def locked(version_id: int) -> DatasetVersion:
    """Writers take turns, so numbers and revisions have no gaps, and a reader never misses a late commit."""
    if version := DatasetVersion.objects.select_for_update(no_key=True).filter(id=version_id).first():
        return version
    raise Refusal("The project has been deleted.")


def read_rows(version: DatasetVersion, numbers: list[int]) -> dict[int, Row]:
    """By number, without those that have expired."""
    stored, found = Datapoint.objects.filter(dataset_id=version.dataset_id, number__gte=version.start), {}
    for start in range(0, len(numbers), BLOCK):
        some = stored.filter(number__in=numbers[start : start + BLOCK])
        for number, key, *texts in select_tuples(some, ("number", "key", *JSON_FIELDS)):
            found[number] = Row(key, *map(_decode, texts))
    return found


def write(version: DatasetVersion, added: list[Row], amended: dict[int, Row]) -> None:
    """Call it in the transaction that has locked the version. The added rows take the numbers from its `stop`."""
    assert connection.in_atomic_block
    rows = dict(enumerate(added, version.stop)) | amended
    if not rows:
        return
    stored: list[tuple[Any, ...]] = [
        (version.dataset_id, number, row.key, *(_encode(getattr(row, name)).decode() for name in JSON_FIELDS))
        for number, row in rows.items()
    ]
    if amended:
        Datapoint.objects.filter(dataset_id=version.dataset_id, number__in=amended).delete()
    insert_rows(Datapoint, ("dataset_id", "number", "key", *JSON_FIELDS), stored)
    version.stop, version.rows = version.stop + len(added), version.rows + len(added)
    version.size += sum(len(text) for row in stored[: len(added)] for text in row[3:])
    version.revision, version.written_at = version.revision + 1, timezone.now()
    version.block_revisions |= dict.fromkeys({str(number // BLOCK) for number in rows}, version.revision)
    version.schema = msgspec.to_builtins([*version.columns, *_new_columns(version.columns, list(rows.values()))])
    del version.columns
    version.save()
    Growth.objects.create(version=version, number=version.revision, stop=version.stop, amended=list(amended) or None)


def expire(version: DatasetVersion, start: int) -> None:
    """Hide the rows before this number. The version is locked."""
    if start > version.start:
        version.size -= version.size * (start - version.start) // version.rows
        version.start, version.rows, version.revision = start, version.stop - start, version.revision + 1
        version.block_revisions = {key: at for key, at in version.block_revisions.items() if int(key) >= start // BLOCK}
        version.save()


def amended_since(version: DatasetVersion, revision: int) -> list[int]:
    """The numbers of the rows that were superseded after that revision, up to this version's own."""
    writes = Growth.objects.filter(version=version, number__gt=revision, number__lte=version.revision)
    numbers = {
        number
        for some in writes.filter(amended__isnull=False).values_list("amended", flat=True)
        for number in some or ()
    }
    return sorted(number for number in numbers if number >= version.start)


def _new_columns(columns: list[Column], rows: list[Row]) -> list[Column]:
    """A column keeps the type of its first cells: one odd cell must not break the filters that use it."""
    known, new = {column.identity for column in columns}, list[Column]()
    for role, name in TEXT_FIELDS.items():
        keys = keys_of([getattr(row, name) for row in rows])[:MOST_FIELDS]
        new += [Column(key, (key,), role, holds_json=True) for key in keys if (name, key) not in known]
    records = [row.metadata for row in rows]
    unknown = [key for key in keys_of(records) if ("metadata", key) not in known][:MOST_FIELDS]
    taken = {column.name for column in columns if column.is_in_metadata}
    for path, cells in leaves([{key: record[key] for key in unknown if key in record} for record in records]):
        if ("metadata", *path) not in known and (given := [cell for cell in cells if cell is not None]):
            taken.add(name := unused_name(column_name(path), taken))
            new.append(_typed(name, path, given))
    return new[: max(0, MOST_FIELDS - len(columns))]


def _typed(name: str, path: tuple[str, ...], cells: list[Any]) -> Column:
    column = Column(name, path, ColumnRole.METADATA, holds_json=True)
    types = {_TYPES.get(type(cell), ValueType.TEXT) for cell in cells}
    if types in ({ValueType.NUMBER}, {ValueType.BOOLEAN}):
        return Column(name, path, column.role, types.pop(), ".", has_strays=True)
    is_short = are_short(cells, list(map(stored_text, cells)), column)
    return Column(name, path, column.role, ValueType.TEXT, holds_json=True) if is_short else column
