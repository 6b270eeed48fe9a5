"""What a dataset version knows about each of its columns."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain
from typing import Any
from unicodedata import normalize

import msgspec
from django.db import models

from core.errors import Refusal
from core.text import listed, quoted
from datasets.chats import CHAT_PARTS, chat_parts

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


# The keys under which a row that is already shaped as a datapoint holds each role.
ENVELOPES = {
    **{field: role for role, field in TEXT_FIELDS.items()},
    "ground_truths": ColumnRole.GROUND_TRUTH,
    "scores": ColumnRole.SCORE,
}
METADATA = "metadata"
ANNOTATIONS = ("explanations", "errors")  # Of a run's export.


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
    path: Path  # Where it is among the metadata, or else where it was in the file's records.
    role: ColumnRole
    type: ValueType = ValueType.LONG_TEXT
    format: str = ""
    filled: int = 0  # Rows in which it is not blank.
    chosen: str = ""  # The type that a user chose for it.
    split_at: str = ""  # What its cells were split into lists at, as new ones will be.
    has_strays: bool = False  # Whether some cells are not of its type.
    holds_json: bool = False  # Whether some cell is more than a text.

    @property
    def is_in_metadata(self) -> bool:
        return self.role in (ColumnRole.METADATA, ColumnRole.SCORE)

    @property
    def identity(self) -> tuple[str, ...]:
        """Where a datapoint keeps it."""
        if self.is_in_metadata:
            return (METADATA, *self.path)
        return (TEXT_FIELDS[self.role], self.name) if self.role in TEXT_FIELDS else ("id",)

    @property
    def type_word(self) -> str:
        return {ValueType.NUMBER: "number", ValueType.BOOLEAN: "yes/no", ValueType.DATE: "date"}.get(self.type, "")

    @property
    def frame_key(self) -> str:
        return f"{TEXT_FIELDS.get(self.role, 'length' if self.type is ValueType.LONG_TEXT else 'value')}:{self.name}"


def with_role(columns: Iterable[Column], *roles: ColumnRole) -> list[Column]:
    return [column for column in columns if column.role in roles]


def outermost(columns: list[Column]) -> list[Column]:
    """Without those that lie inside another's cells."""
    known = {column.identity for column in columns}
    return [each for each in columns if not any(each.identity[:n] in known for n in range(2, len(each.identity)))]


def names_with_role(columns: Iterable[Column], role: ColumnRole) -> list[str]:
    return [column.name for column in with_role(columns, role)]


def same_name(typed: str, names: Iterable[str]) -> str | None:
    """The name itself, or else the only one that differs in letter case or spacing."""
    names = list(names)
    if typed in names:
        return typed
    alike = [name for name in names if loose_name(name) == loose_name(typed)]
    if len(alike) > 1:
        raise Refusal(f"{quoted(typed)} could be any of these columns: {listed(alike)}.")
    return alike[0] if alike else None


def loose_name(name: str) -> str:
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
        if type(value) is dict or isinstance(value := opened(value), dict):
            value = value.get(key)
        elif isinstance(value, list):
            value = (chat_parts(value) if key in CHAT_PARTS else by_place(value)).get(key)
        else:
            return None
    return value


def put(record: Record, path: Path, value: Any) -> None:
    for key in path[:-1]:
        if not isinstance(record.get(key), dict):
            record[key] = {}
        record = record[key]
    record[path[-1]] = value


def depth_of(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if type(each) in (dict, list)]:
        level = [inner for each in level for inner in (each.values() if type(each) is dict else each)]
        depth += 1
    return depth


def cells_at(records: list[Record], path: Path) -> list[Any]:
    if len(path) == 1:
        key = path[0]
        return [record.get(key) for record in records]
    return [dig(record, path) for record in records]


def leaves(records: list[Record], above: Path = ()) -> Iterator[tuple[Path, list[Any]]]:
    """Each column of these records, nested ones included, with its cells."""
    for key, cells in _by_key(records):
        path, types = (*above, key), set(map(type, cells))
        if dict in types and types <= {dict, type(None)} and len(path) < DEEPEST_COLUMN:
            objects = [cell or {} for cell in cells]
            if len(keys_of(objects)) <= WIDEST_OBJECT:
                yield from leaves(objects, path)
                continue
        yield path, cells


def _by_key(records: list[Record]) -> Iterator[tuple[str, list[Any]]]:
    if len(set(map(tuple, records))) == 1:  # As in any table, whose rows are turned far quicker all at once.
        return zip(records[0], map(list, zip(*map(dict.values, records), strict=True)), strict=True)
    return ((key, [record.get(key) for record in records]) for key in keys_of(records))


def keys_of(records: list[Record]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(dict.fromkeys(map(tuple, records)))))


class WrittenNumber(float):
    """A number that remembers how its file wrote it: an output of 1.50 is scored as "1.50"."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> WrittenNumber:
        number = super().__new__(cls, text)
        number.text = text
        return number


class ShownText(str):
    """A number's own digits, with the text that its spreadsheet shows for it, such as "50%" for "0.5"."""

    text: str

    def __new__(cls, digits: str, text: str) -> ShownText:
        number = super().__new__(cls, digits)
        number.text = text
        return number


def stored_text(value: Any) -> str:
    """Of a cell of metadata, which is stored as its value rather than as it was shown."""
    return str(value) if isinstance(value, str) else cell_text(float(value) if isinstance(value, float) else value)


def plain(value: object) -> float | str:
    """What JSON's encoder is given in place of a `WrittenNumber` or a `ShownText`."""
    return float(value) if isinstance(value, float) else str(value)


def cell_text(value: Any, indent: int | None = None) -> str:
    if type(value) is str:
        return value
    if isinstance(value, WrittenNumber | ShownText):
        return value.text
    if type(value) in (int, float):
        return repr(value)
    return "" if value is None else json.dumps(value, ensure_ascii=False, indent=indent)
