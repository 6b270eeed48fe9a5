"""From a file's records to datapoints, by the roles that the user gave its columns."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from unicodedata import normalize

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from core.errors import Refusal
from core.text import listed, storable, unused_name
from datasets.columns import (
    ANNOTATIONS,
    ENVELOPES,
    METADATA,
    TEXT_FIELDS,
    Column,
    ColumnRole,
    Path,
    Record,
    WrittenNumber,
    by_place,
    cell_text,
    cells_at,
    loose_name,
    names_with_role,
    plain,
    with_role,
)

_encoder = msgspec.json.Encoder(enc_hook=plain)
_AS_THEY_ARE = {str, dict, list, type(None)}
_OF_A_BLANK = xxh3_64_intdigest(b"")
_WRAPPERS = {*ENVELOPES, *ANNOTATIONS}

Cells = dict[tuple[ColumnRole, str], list[Any]]


def mapping_of(roles: Iterable[tuple[Path, ColumnRole]], *, typed: bool = False) -> list[Column]:
    """The columns that are not metadata. One column may have several roles. A `typed` score keeps its whole name."""
    mapping: list[Column] = []
    for path, role in dict.fromkeys(roles):
        if role is not ColumnRole.METADATA:
            is_wrapped = ENVELOPES.get(path[0]) is role or (path[0] == METADATA and role is not ColumnRole.IGNORE)
            is_shortened = is_wrapped and len(path) > 1 and not (typed and role is ColumnRole.SCORE)
            name = unused_name(column_name(path[is_shortened:]), names_with_role(mapping, role))
            mapping.append(Column(name, path, role))
    if len(ids := names_with_role(mapping, ColumnRole.ID)) > 1:
        raise Refusal(f"Only one column can be the id, and these all are: {listed(ids)}.")
    return mapping


def column_name(path: Path) -> str:
    return storable(".".join(key.strip() for key in path)) or "unnamed"


def as_stored(mapping: list[Column]) -> list[Column]:
    """With the path that each score has among a datapoint's metadata."""
    return [
        replace(column, path=column.path[1:])
        if column.path[1:2] in _lifted_scores(mapping) and column.path[0] == METADATA
        else column
        for column in mapping
        if column.role is not ColumnRole.IGNORE
    ]


class RowHashes(NamedTuple):
    """Of each row's texts in one role, whatever the columns' order. They are 0 for a row that has none."""

    named: NDArray[np.int64]  # Also of which column holds which text.
    unnamed: NDArray[np.int64]  # For tables that call their columns differently.


@dataclass
class Batch:
    """Datapoints by column, which is how both the database writer and the frame builder want them."""

    keys: list[str]
    cells: Cells  # Of each input, output and ground truth.
    metadata: list[Record]

    def cells_of(self, column: Column) -> list[Any]:
        if column.role in TEXT_FIELDS:
            return self.cells.get((column.role, column.name)) or [None] * len(self.keys)
        return self.keys if column.role is ColumnRole.ID else cells_at(self.metadata, column.path)

    def hashes(self, role: ColumnRole) -> RowHashes:
        named, unnamed = np.zeros((2, len(self.keys)), np.int64)
        for (its_role, name), cells in self.cells.items():
            if its_role is role:
                hashes = cell_hashes(cells)
                unnamed += hashes
                named += hashes * (cell_hashes([loose_name(name)]) | 1)  # An odd factor loses no bits.
        return RowHashes(named, unnamed)

    def only(self, places: list[int]) -> Batch:
        cells = {column: [some[place] for place in places] for column, some in self.cells.items()}
        return Batch([self.keys[place] for place in places], cells, [self.metadata[place] for place in places])

    def encoded(self, role: ColumnRole) -> list[str]:
        """Each datapoint's field for one role, as JSON."""
        if role is ColumnRole.METADATA:
            return _json_lines(self.metadata)
        objects: list[Record] = [{} for _ in self.keys]
        for (its_role, name), cells in self.cells.items():
            if its_role is role:
                for each, cell in zip(objects, cells, strict=True):
                    each[name] = cell
        return _json_lines(objects)


def split_records(records: list[Record], mapping: list[Column], first_number: int) -> Batch:
    """Take the mapped columns out of the records, leaving their metadata."""
    cells = {
        (column.role, column.name): as_texts(cells_at(records, column.path))
        for column in with_role(mapping, *TEXT_FIELDS)
    }
    ids = with_role(mapping, ColumnRole.ID)
    keys = keys_from(cells_at(records, ids[0].path) if ids else None, first_number, len(records))
    for path in _paths_to_remove(mapping):
        if len(path) == 1:
            for record in records:
                record.pop(path[0], None)
        else:
            for record in records:
                remove(record, path)
    lifted = _lifted_scores(mapping)
    for record in records:
        if not _WRAPPERS.isdisjoint(record):
            for key in [key for key in _WRAPPERS if record.get(key) == {}]:
                del record[key]
        if METADATA in record:
            _lift_metadata(record, lifted)
    return Batch(keys, cells, records)


def keys_from(ids: list[Any] | None, first_number: int, count: int) -> list[str]:
    """A row without an id gets one from its datapoint's number, which no other row of its dataset will have."""
    places = range(first_number + 1, first_number + count + 1)
    if ids is None:
        return list(map(str, places))
    return [storable(cell_text(cell)).strip() or f"row {place}" for cell, place in zip(ids, places, strict=True)]


def cell_hashes(cells: list[Any]) -> NDArray[np.int64]:
    """The same for the same value, however its file was saved. A blank's is 0."""
    hashes = np.fromiter(map(xxh3_64_intdigest, _canonical(cells)), np.uint64, len(cells))
    hashes[hashes == _OF_A_BLANK] = 0
    return hashes.view(np.int64)


def are_named_alike(first: list[Column], second: list[Column], role: ColumnRole) -> bool:
    """Whether two tables' rows can be matched by their `RowHashes.named`."""
    before, after = (set(map(loose_name, names_with_role(columns, role))) for columns in (first, second))
    return before == after


def as_texts(cells: list[Any]) -> list[Any]:
    """A number or a yes/no becomes the text that it shows, as it would be in a CSV file."""
    if set(map(type, cells)) <= _AS_THEY_ARE - {list}:
        return cells
    return [
        _items(cell) if type(cell) is list else cell if type(cell) in _AS_THEY_ARE else cell_text(cell)
        for cell in cells
    ]


def _items(items: list[Any]) -> list[Any]:
    """Among acceptable answers, 1.50 must not become 1.5."""
    return [each.text if type(each) is WrittenNumber and each.text != repr(each) else each for each in items]


def remove(record: Record, path: Path) -> None:
    key, inner = path[0], record.get(path[0])
    if len(path) > 1:
        if isinstance(inner, list):  # Its items keep their places, even if they end up empty.
            remove(by_place(inner), path[1:])
        if not isinstance(inner, dict):
            return
        remove(inner, path[1:])
        if inner:
            return
    record.pop(key, None)


def _canonical(cells: list[Any]) -> list[bytes]:
    texts = [cell.strip() if type(cell) is str else _sorted_json(cell) for cell in cells]
    return [
        text.encode() if text.isascii() and "\r" not in text else normalize("NFC", text.replace("\r\n", "\n")).encode()
        for text in texts
    ]


def _sorted_json(value: Any) -> str:
    return msgspec.json.encode(value, enc_hook=plain, order="sorted").decode() if value or value == 0 else ""


def _json_lines(objects: list[Record]) -> list[str]:
    return list(map(bytes.decode, map(_encoder.encode, objects)))


def _lifted_scores(mapping: list[Column]) -> set[Path]:
    """The keys inside `metadata` that hold scores, unless a score of the same name stands outside it."""
    paths = [column.path for column in with_role(mapping, ColumnRole.SCORE)]
    return {path[1:2] for path in paths if path[0] == METADATA and len(path) > 1} - {path[:1] for path in paths}


def _lift_metadata(record: Record, scores: set[Path]) -> None:
    """A row's own `metadata` object is the datapoint's, rather than one more level inside it."""
    if type(inner := record[METADATA]) is not dict:
        return
    del record[METADATA]
    for key in [key for key in inner if key in record]:
        if (key,) in scores:
            record[unused_name(key, record.keys() | inner.keys())] = record.pop(key)
        else:
            record.setdefault(METADATA, {})[key] = inner.pop(key)
    record.update({unused_name(key, record): value for key, value in inner.items()} if METADATA in record else inner)


def _paths_to_remove(mapping: list[Column]) -> set[Path]:
    """Scores are read from the metadata, so they and whatever holds them stay."""
    scores = [column.path for column in with_role(mapping, ColumnRole.SCORE)]
    paths = {column.path for column in mapping}
    return {
        path
        for path in paths
        if not any(score[: len(path)] == path for score in scores)
        # Removing a part of an object would also remove it from the column that holds the whole.
        and not any(path[:length] in paths for length in range(1, len(path)))
    }
