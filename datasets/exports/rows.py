"""The rows of an export, as nested records or as a table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from datasets.columns import (
    METADATA,
    TEXT_FIELDS,
    Column,
    ColumnRole,
    Record,
    ValueType,
    names_with_role,
    outermost,
    with_role,
)
from datasets.mapping import remove
from datasets.models import DatasetVersion
from datasets.readers.shapes import header_of
from datasets.stored import JSON_FIELDS, Positions, in_steps, read_fields, rows_per_read
from datasets.value_types import PASS_OR_FAIL, TEXT, ZERO_OR_ONE, as_read

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode


@dataclass(frozen=True)
class Heading:
    """A column of the table."""

    path: tuple[str, ...]  # In the record.
    type: ValueType = ValueType.TEXT
    holds_json: bool = False

    @property
    def text(self) -> str:
        return header_of(self.path, self.holds_json)


class ExportedRows:
    def __init__(self, version: DatasetVersion, columns: list[Column], positions: Positions | None = None) -> None:
        self.version, self.columns, self.positions = version, columns, positions
        self.count = version.rows if positions is None else len(positions)
        self.step = rows_per_read(version)
        self.on_progress: Callable[[int], object] = lambda rows: None
        self.names = {field: names_with_role(columns, role) for role, field in TEXT_FIELDS.items()}
        # What came as `"outputs": "text"` goes out so, and not inside one more key.
        self.bare = {field for field, names in self.names.items() if names in ([field], [f"{field}s"])}

    def headings(self) -> list[Heading]:
        order = [ColumnRole.ID, *TEXT_FIELDS, ColumnRole.SCORE, ColumnRole.METADATA]
        columns = sorted(
            outermost(self.columns), key=lambda column: order.index(column.role) - (column.role is order[-1])
        )
        return list(map(self._heading, columns))

    def add_more(self, positions: Positions, records: list[Record]) -> None:
        """For whatever a subclass knows of these rows."""

    def records(self) -> Iterator[list[Record]]:
        has_id = bool(with_role(self.columns, ColumnRole.ID))
        for positions in in_steps(self.version, self.positions, self.step):
            keys, *texts, metadata = read_fields(self.version, positions, ("key", *JSON_FIELDS))
            self._prepare(metadata)
            fields = [self._chosen(field, objects) for field, objects in zip(TEXT_FIELDS.values(), texts, strict=True)]
            records = [
                {"inputs": inputs, "outputs": outputs, "ground_truth": truth, METADATA: its}
                for inputs, outputs, truth, its in zip(*fields, metadata, strict=True)
            ]
            if has_id:
                records = [{"id": key, **record} for key, record in zip(keys, records, strict=True)]
            self.add_more(positions, records)
            yield records
            self.on_progress(len(records))

    def tables(self, headings: list[Heading]) -> Iterator[list[list[Any]]]:
        """Each is a list of columns. A cell is a text, None, or in a typed column a number or a yes/no."""
        for records in self.records():
            yield [_table_cells(heading, records) for heading in headings]

    def _heading(self, column: Column) -> Heading:
        path = column.identity[:1] if column.identity[0] in self.bare else column.identity
        is_typed = column.is_in_metadata and column.type in (ValueType.NUMBER, ValueType.BOOLEAN)
        is_typed &= column.format != PASS_OR_FAIL
        if is_typed and not column.has_strays:
            return Heading(path, ValueType.NUMBER if column.format == ZERO_OR_ONE else column.type)
        return Heading(path, holds_json=column.holds_json or is_typed or column.chosen == TEXT)

    def _chosen(self, field: str, objects: list[Record]) -> list[Any]:
        names = self.names[field]
        if field in self.bare:
            return [each.get(names[0]) for each in objects]
        # In an open dataset, each row has only a few of the columns.
        if self.version.frozen or all(list(each) == names for each in objects):
            return objects
        return [{name: each.get(name) for name in names} for each in objects]

    def _prepare(self, metadata: list[Record]) -> None:
        """Metadata goes out as Hive reads it, so that nobody has to guess its decimal mark or its day again."""
        for column in with_role(self.version.columns, ColumnRole.METADATA, ColumnRole.SCORE):
            if column not in self.columns:
                for record in metadata:
                    remove(record, column.path)
            else:
                as_read(metadata, column)


def _table_cells(heading: Heading, records: list[Record]) -> list[Any]:
    cells: list[Any] = records
    for key in heading.path:
        cells = [cell.get(key) if type(cell) is dict else None for cell in cells]
    return list(map(_as_json, cells)) if heading.holds_json else cells


def _as_json(cell: Any) -> str | None:
    """A text is quoted only if it would otherwise be read as something else."""
    if isinstance(cell, str) and cell:
        try:
            _decode(cell)
        except ValueError, RecursionError:
            return cell
    return None if cell is None else _encode(cell).decode()
