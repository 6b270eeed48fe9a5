"""What the explorer needs of the rows that a page shows, and a dataset version's rows in that form."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from django.http import Http404
from numpy.typing import NDArray

from analysis.fields import LENGTH, Field, FieldKind, Fields, Mask, Origin
from analysis.filters import Condition
from analysis.pairing import ABSENT
from analysis.word_diff import Pieces
from core.text import shorten
from datasets import search
from datasets.columns import TEXT_FIELDS, Column, ColumnRole, ValueType, cell_text, leaves, with_role
from datasets.conversations import brief_text, turns_of
from datasets.exports.rows import ExportedRows
from datasets.frames import blank_as_missing, text_hashes, version_frame
from datasets.mapping import column_name
from datasets.models import Datapoint, DatasetVersion
from datasets.open.blocks import GROUP
from datasets.stored import row_numbers

MOST_SIDE_COLUMNS = 12  # Of metadata, until the user chooses.
CELL_CHARACTERS = 160
BRIEF_CELL = 24  # Characters, up to which a column is only as wide as its texts.
SAME_INPUTS = "inputs"  # Among the groupings.

_LENGTHS = {ColumnRole.INPUT: Origin.INPUT_LENGTH, ColumnRole.OUTPUT: Origin.OUTPUT_LENGTH}
_KINDS = {ValueType.TEXT: FieldKind.CATEGORY, ValueType.BOOLEAN: FieldKind.BOOLEAN, ValueType.DATE: FieldKind.DATE}


@dataclass(frozen=True)
class Cell:
    text: str = ""
    tone: str = ""  # good, bad, error or faint
    bar: float | None = None  # From 0 to 100.
    before: Cell | None = None  # What it changed from.
    pieces: Pieces | None = None  # In place of the text. The changed ones take the tone.


@dataclass(frozen=True)
class TableColumn:
    key: str  # Its field's, if it can be sorted.
    title: str
    style: str  # score, text, wrapped or value
    hint: str
    cell: Callable[[int, Any], Cell]  # Of a position, and the row fetched from there.
    is_default: bool = True


class RowSet(ABC):
    page: str  # The kind of page, whose saved views it shares.
    key: Hashable  # Changes whenever its values do.
    counted_as = "Row"
    default_sort = ""
    search_is_outcome = False  # Whether the texts that are searched are the ones being tested.
    size: int
    fields: Fields
    columns: list[TableColumn]
    groupings: dict[str, Callable[[], Any]]  # Values that rows may share, for clustered intervals.

    def place_of(self, position: int) -> int:
        """A row's number in addresses and on the page."""
        return position + 1

    def position_at(self, place: int) -> int | None:
        return place - 1 if 1 <= place <= self.size else None

    def link_of(self, row: Any) -> str:
        """A page of the row's own, which opens in place of the drawer."""
        return ""

    def matches(self, condition: Condition, field: Field) -> Mask:
        return condition.matches(field)

    def counted_for(self, field: Field) -> RowSet:
        """The rows among which the filter menu finds a field's values."""
        return self

    def own_groups(self) -> Any:
        """Values that rows share by their nature, for clustered intervals when no grouping is chosen."""
        return None

    @abstractmethod
    def search(self, phrase: str) -> Mask: ...

    @abstractmethod
    def search_is_slow(self, phrase: str) -> bool: ...

    @abstractmethod
    def fetch(self, positions: NDArray[np.intp]) -> list[Any]: ...

    @abstractmethod
    def details(self, position: int, row: Any) -> dict[str, Any]:
        """All of a row, for the drawer."""


class VersionRows(RowSet):
    page = "dataset"

    def __init__(
        self, version: DatasetVersion, shown: list[Column] | None = None, fields: Fields | None = None
    ) -> None:
        """`shown` is all its columns, unless given. `fields` are any that come before its own, and keep their names."""
        shown = version.columns if shown is None else shown
        self.version, self.shown, self.key, self.size = version, shown, version.uid, version.rows
        self.fields = Fields() if fields is None else fields
        texts = [column for role in TEXT_FIELDS for column in with_role(shown, role)]
        others = [column for column in shown if column.role not in TEXT_FIELDS]
        others.sort(key=lambda column: (column.role is not ColumnRole.SCORE, column.type is ValueType.LONG_TEXT))
        defaults = {*texts, *[column for column in others if column.filled][:MOST_SIDE_COLUMNS]}
        self.field_of = {column: self.fields.add(self._field(column)) for column in texts + others}
        self.columns = [_table_column(column, field, column in defaults) for column, field in self.field_of.items()]
        has_hashes = not version.frozen and with_role(shown, ColumnRole.INPUT)
        self.groupings = {SAME_INPUTS: lambda: blank_as_missing(self.values("inputs_hash"))} if has_hashes else {}
        for column in with_role(shown, ColumnRole.INPUT, ColumnRole.ID, ColumnRole.METADATA):
            if column.type is not ValueType.LONG_TEXT:
                self.groupings.setdefault(column.name, partial(self.values, column.frame_key))
            elif not version.frozen:
                self.groupings.setdefault(column.name, partial(text_hashes, version, column))

    def values(self, frame_key: str) -> Any:
        if self.version.frozen:
            return self.version.frozen.column(frame_key)
        return version_frame(self.version)[frame_key].values

    def place_of(self, position: int) -> int:
        """Rows come and go in an open dataset, so there a row goes by its datapoint's number."""
        return int(self.version.frozen.numbers[position] if self.version.frozen else position) + 1

    def position_at(self, place: int) -> int | None:
        if not (frozen := self.version.frozen):
            return super().position_at(place)
        position = int(frozen.numbers.searchsorted(place - 1))
        return position if position < self.size and frozen.numbers[position] == place - 1 else None

    def own_groups(self) -> Any:
        if not self.version.frozen:
            return None
        ordered = np.sort(groups := self.values(GROUP))
        return groups if (ordered[1:] == ordered[:-1]).any() else None

    def search(self, phrase: str) -> Mask:
        return search.rows_holding(self.version, self.shown, phrase)

    def search_is_slow(self, phrase: str) -> bool:
        return search.is_slow(self.version, self.shown, phrase)

    def holding(self, column: Column, phrase: str) -> Mask:
        return search.cells_holding(self.version, column, phrase)

    def fetch(self, positions: NDArray[np.intp]) -> list[Datapoint]:
        numbers = row_numbers(self.version)[positions].tolist()
        stored = Datapoint.objects.filter(dataset_id=self.version.dataset_id, number__in=numbers)
        found = {row.number: row for row in stored}
        if len(found) < len(set(numbers)):  # The dataset has just been deleted.
            raise Http404
        return [found[number] for number in numbers]

    def fetch_any(self, positions: NDArray[np.intp]) -> list[Datapoint | None]:
        """None where a position is absent."""
        rows = iter(self.fetch(positions[positions != ABSENT]))
        return [None if position == ABSENT else next(rows) for position in positions]

    def exported(self, positions: NDArray[np.intp] | None) -> ExportedRows:
        return ExportedRows(self.version, self.shown, positions)

    def details(self, position: int, row: Datapoint) -> dict[str, Any]:
        metadata = [(column_name(path), cell) for path, (cell,) in leaves([row.metadata])]
        chats = [text for name, cell in metadata if (text := whole_text(name, "metadata", cell))["turns"]]
        return {
            "key": row.key if with_role(self.shown, ColumnRole.ID) else None,
            "texts": [
                whole_text(column.name, column.role.label.lower(), row.cell(column))
                for role in TEXT_FIELDS
                for column in with_role(self.shown, role)
            ]
            + chats,
            "metadata": [(name, cell_text(cell, indent=2)) for name, cell in metadata if not turns_of(cell)],
        }

    def _field(self, column: Column) -> Field:
        load = partial(self.values, column.frame_key)
        if column.type is ValueType.LONG_TEXT:
            origin, holding = (
                _LENGTHS.get(column.role, Origin.LENGTH),
                partial(self.holding, column),
            )
            return Field(column.name + LENGTH, FieldKind.NUMBER, origin, load, f"{column.name} length", holding=holding)
        origin = Origin.ID if column.role is ColumnRole.ID else Origin.METADATA
        return Field(column.name, _KINDS.get(column.type, FieldKind.NUMBER), origin, load)


def whole_text(name: str, role: str, cell: Any) -> dict[str, Any]:
    return {
        "name": name,
        "role": role,
        "text": cell_text(cell, indent=2),
        "absent": cell is None,
        "turns": turns_of(cell),
    }


def _table_column(column: Column, field: Field, is_default: bool) -> TableColumn:
    is_long = column.type is ValueType.LONG_TEXT
    tone = "" if column.role in (ColumnRole.INPUT, ColumnRole.OUTPUT) else "faint"
    return TableColumn(
        key=field.key,
        title=column.name,
        style="text" if is_long else "value",
        hint=f"{column.role.label}{', sorted by length' if is_long else ''}",
        cell=lambda _, row: Cell(shorten(brief_text(row.cell(column)), CELL_CHARACTERS), tone),
        is_default=is_default,
    )
