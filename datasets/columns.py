"""What a dataset version knows about each of its columns."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import Any
from unicodedata import normalize

import msgspec
from django.db import models

from core.errors import Refusal
from core.text import listed, quoted

Path = tuple[str, ...]
Record = dict[str, Any]

DEEPEST_COLUMN = 4  # An object nested deeper than this is one value.
WIDEST_OBJECT = 100  # An object with more keys is a table of data, not a group of columns.


class ColumnRole(models.TextChoices):
    INPUT = "input", "Input"
    OUTPUT = "output", "Output"
    GROUND_TRUTH = "ground_truth", "Ground truth"
    SCORE = "score", "Existing score"
    ID = "id", "Id"
    METADATA = "metadata", "Metadata"
    IGNORE = "ignore", "Ignore"


# The datapoint's field for each role that keeps its text. Scores stay where they were, among the metadata.
TEXT_FIELDS = {
    ColumnRole.INPUT: "inputs",
    ColumnRole.OUTPUT: "outputs",
    ColumnRole.GROUND_TRUTH: "ground_truth",
}


class ValueType(StrEnum):
    TEXT = "text"
    LONG_TEXT = "long_text"  # Frames hold only its length.
    NUMBER = "number"
    BOOLEAN = "boolean"
    DATE = "date"


@dataclass(frozen=True)
class Column:
    """Cells are stored as they came. `type` and `format` say how to read them, so nothing is lost to a guess."""

    name: str
    path: Path  # Where it was in the file's records.
    role: ColumnRole
    type: ValueType = ValueType.LONG_TEXT
    format: str = ""
    filled: int = 0  # Rows in which it is not blank.

    @property
    def type_word(self) -> str:
        return {ValueType.NUMBER: "number", ValueType.BOOLEAN: "yes/no", ValueType.DATE: "date"}.get(self.type, "")

    @property
    def frame_key(self) -> str:
        return f"{'length' if self.type is ValueType.LONG_TEXT else 'value'}:{self.name}"


def with_role(columns: Iterable[Column], *roles: ColumnRole) -> list[Column]:
    return [column for column in columns if column.role in roles]


def names_with_role(columns: Iterable[Column], role: ColumnRole) -> list[str]:
    return [column.name for column in with_role(columns, role)]


def same_name(typed: str, names: Iterable[str]) -> str | None:
    """The name itself, or else the only one that differs in letter case or spacing."""
    names = list(names)
    if typed in names:
        return typed
    alike = [name for name in names if _loose(name) == _loose(typed)]
    if len(alike) > 1:
        raise Refusal(f"{quoted(typed)} could be any of these columns: {listed(alike)}.")
    return alike[0] if alike else None


def _loose(name: str) -> str:
    return " ".join(normalize("NFKC", name).replace("_", " ").casefold().split())


def opened(value: Any) -> Any:
    """The JSON that a text holds, or else the value as it is."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(value)
    return value


def by_place(items: list[Any]) -> Record:
    """A list as a path sees it: counted from 0, and from -1 at its end."""
    return {str(place): items[place] for place in range(-len(items), len(items))}


def dig(value: Any, path: Path) -> Any:
    """The value at a path, or None. The path may lead into a list, or into JSON held in a text cell."""
    for key in path:
        value = opened(value)
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list):
            value = by_place(value).get(key)
        else:
            return None
    return value


def cells_at(records: list[Record], path: Path) -> list[Any]:
    if len(path) == 1:
        key = path[0]
        return [record.get(key) for record in records]
    return [dig(record, path) for record in records]


def leaves(records: list[Record], above: Path = ()) -> Iterator[tuple[Path, list[Any]]]:
    """Each column of these records, nested ones included, with its cells."""
    for key in keys_of(records):
        cells = [record.get(key) for record in records]
        path, types = (*above, key), set(map(type, cells))
        if dict in types and types <= {dict, type(None)} and len(path) < DEEPEST_COLUMN:
            objects = [cell or {} for cell in cells]
            if len(keys_of(objects)) <= WIDEST_OBJECT:
                yield from leaves(objects, path)
                continue
        yield path, cells


def keys_of(records: list[Record]) -> list[str]:
    merged: Record = {}
    for record in records:
        merged.update(record)
    return list(merged)


class WrittenNumber(float):
    """A number that remembers how its file wrote it: an output of 1.50 is scored as "1.50"."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> "WrittenNumber":
        number = super().__new__(cls, text)
        number.text = text
        return number


def cell_text(value: Any, indent: int | None = None) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, WrittenNumber):
        return value.text
    if type(value) in (int, float):
        return repr(value)
    return "" if value is None else json.dumps(value, ensure_ascii=False, indent=indent)
