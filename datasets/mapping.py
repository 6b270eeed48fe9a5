"""From a file's records to datapoints, by the roles that the user gave its columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import msgspec
from xxhash import xxh3_64_intdigest

from core.errors import Refusal
from core.text import listed, storable, unused_name
from datasets.columns import (
    TEXT_FIELDS,
    Column,
    ColumnRole,
    Path,
    Record,
    by_place,
    cell_text,
    cells_at,
    names_with_role,
    with_role,
)

_encoder = msgspec.json.Encoder(enc_hook=float)  # The hook is for WrittenNumber.
_AS_THEY_ARE = {str, dict, list, type(None)}


def mapping_of(roles: Iterable[tuple[Path, ColumnRole]]) -> list[Column]:
    """The columns that are not metadata. One column may have several roles."""
    names: dict[Path, str] = {}
    mapping = []
    for path, role in dict.fromkeys(roles):
        if role is not ColumnRole.METADATA:
            name = names.setdefault(path, unused_name(column_name(path), names.values()))
            mapping.append(Column(name, path, role))
    if len(ids := names_with_role(mapping, ColumnRole.ID)) > 1:
        raise Refusal(f"Only one column can be the id, and these all are: {listed(ids)}.")
    return mapping


def column_name(path: Path) -> str:
    return storable(".".join(key.strip() for key in path)) or "unnamed"


@dataclass
class Batch:
    """Datapoints by column, which is how both the database writer and the frame builder want them."""

    keys: list[str]
    inputs_hashes: list[int | None]
    cells: dict[tuple[ColumnRole, str], list[Any]]  # Of each input, output and ground truth.
    metadata: list[Record]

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
    """Take the mapped columns out of the records, leaving their metadata.

    A row without an id gets one from its datapoint's number, which no other row of its dataset will have.
    """
    cells = {
        (column.role, column.name): _as_texts(cells_at(records, column.path))
        for column in with_role(mapping, *TEXT_FIELDS)
    }
    places = range(first_number + 1, first_number + len(records) + 1)
    if ids := with_role(mapping, ColumnRole.ID):
        texts = (storable(cell_text(cell)).strip() for cell in cells_at(records, ids[0].path))
        keys = [text or f"row {place}" for text, place in zip(texts, places, strict=True)]
    else:
        keys = list(map(str, places))
    for path in _paths_to_remove(mapping):
        if len(path) == 1:
            for record in records:
                record.pop(path[0], None)
        else:
            for record in records:
                _remove(record, path)
    return Batch(keys, hashes_of(cells, ColumnRole.INPUT) or [None] * len(records), cells, records)


def hashes_of(cells: dict[tuple[ColumnRole, str], list[Any]], role: ColumnRole) -> list[int | None]:
    """For each row. Empty if no column has the role."""
    columns = [column for (its_role, _), column in cells.items() if its_role is role]
    return list(map(cells_hash, *columns)) if columns else []


def cells_hash(*values: Any) -> int:
    """The same for the same values, whatever their columns are called and however their file was saved."""
    canonical = _canonical(values[0]) if len(values) == 1 else b"\xff".join(sorted(map(_canonical, values)))
    return xxh3_64_intdigest(canonical) - 2**63


def _canonical(value: Any) -> bytes:
    if isinstance(value, dict | list):
        return msgspec.json.encode(value, enc_hook=float, order="sorted")
    text: str = (value or "").strip()
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    return (text if text.isascii() else normalize("NFC", text)).encode()


def _as_texts(cells: list[Any]) -> list[Any]:
    """A number or a yes/no becomes the text that it shows, as it would be in a CSV file."""
    if set(map(type, cells)) <= _AS_THEY_ARE:
        return cells
    return [cell if type(cell) in _AS_THEY_ARE else cell_text(cell) for cell in cells]


def _json_lines(objects: list[Record]) -> list[str]:
    return [_encoder.encode(each).decode() for each in objects]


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


def _remove(record: Record, path: Path) -> None:
    key, inner = path[0], record.get(path[0])
    if len(path) > 1:
        if isinstance(inner, list):  # Its items keep their places, even if they end up empty.
            _remove(by_place(inner), path[1:])
        if not isinstance(inner, dict):
            return
        _remove(inner, path[1:])
        if inner:
            return
    record.pop(key, None)
