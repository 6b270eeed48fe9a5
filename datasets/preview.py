"""A file's columns as its first rows show them, and finding one by the name that a user typed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from core.errors import Refusal
from core.text import choices_hint, quoted
from datasets.columns import (
    ColumnRole,
    Path,
    Record,
    by_place,
    cell_text,
    cells_at,
    dig,
    keys_of,
    leaves,
    opened,
    same_name,
)
from datasets.guessing import guess_roles
from datasets.mapping import column_name
from datasets.readers.base import MOST_COLUMNS, BadFile, Reader

SAMPLE_ROWS = 1000
BYTES_SEARCHED = 24 * 2**20


@dataclass
class Preview:
    reader: Reader
    records: list[Record]
    texts: dict[Path, list[str]]  # Each column's cells in those records.
    notes: list[str]

    def guess(self) -> dict[Path, ColumnRole]:
        return guess_roles(self.texts)

    def find(self, name: str) -> Path:
        """A column, or a dotted path into one. An exact name wins over a path and over a looser match."""
        if path := _find(self.records, name):
            return path
        if self.reader.options.header_row is None:  # A JSON key may first appear far down the file.
            for records in self.reader.batches():
                if path := _find(records, name):
                    return path
        hint = choices_hint(name, map(column_name, self.texts))
        raise Refusal(f"{self.reader.source.name} has no column {quoted(name)}. {hint}")


def preview_of(reader: Reader) -> Preview:
    name = reader.source.name
    batches = reader.batches(SAMPLE_ROWS)
    records = next(batches, [])
    if not records:
        refusal = BadFile if (reader.options.header_row or 1) == 1 else Refusal
        raise refusal(f"{name} has no rows{' below its header' if reader.options.header_row else ''}.")
    if reader.options.header_row is None:
        records += _with_new_keys(batches, reader, set(keys_of(records)))
    if len(keys_of(records)) > MOST_COLUMNS:
        raise BadFile(f"{name} has more columns than the limit of {MOST_COLUMNS:,}.")
    texts = {path: list(map(cell_text, cells)) for path, cells in _offered(records)}
    if not texts:
        raise BadFile(f"{name} has rows, but nothing in them.")
    return Preview(reader, records, texts, list(reader.notes))


def _with_new_keys(batches: Iterator[list[Record]], reader: Reader, seen: set[str]) -> Iterator[Record]:
    """In JSON, a column may begin well below the first rows."""
    for records in batches:
        for record in records:
            if not seen.issuperset(record):
                seen.update(record)
                yield record
        if reader.bytes_read() > BYTES_SEARCHED:
            return


def _offered(records: list[Record]) -> Iterator[tuple[Path, list[Any]]]:
    """Each column, and after a list of objects the texts in it that are usually wanted."""
    for path, cells in leaves(records):
        yield path, cells
        lists = [cell for cell in cells if cell]
        if not lists or not all(isinstance(cell, list) and isinstance(cell[0], dict) for cell in lists):
            continue
        if all(dig(cell, ("-1", "role")) == "assistant" for cell in lists):
            inner: list[Path] = [("-2", "content"), ("-1", "content")]  # The last question of a chat, and its answer.
        else:
            firsts = leaves([cell[0] for cell in lists], ("0",))
            inner = [its_path for its_path, values in firsts if any(isinstance(value, str) for value in values)]
        yield from (((*path, *each), cells_at(records, (*path, *each))) for each in inner)


def _find(records: list[Record], name: str) -> Path | None:
    keys = keys_of(records)
    if key := same_name(name, keys):
        return (key,)
    for head, rest in _splits(name):
        if key := same_name(head, keys):
            inner = [_as_object(cell) for cell in cells_at(records, (key,))]
            if path := _find(inner, rest):
                return (key, *path)
    return None


def _splits(name: str) -> Iterator[tuple[str, str]]:
    parts = name.split(".")
    for length in range(len(parts) - 1, 0, -1):
        yield ".".join(parts[:length]), ".".join(parts[length:])


def _as_object(cell: Any) -> Record:
    value = opened(cell)
    if isinstance(value, list):
        return by_place(value)
    return value if isinstance(value, dict) else {}
