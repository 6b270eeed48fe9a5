"""A file's columns as its first rows show them, and finding one by the name that a user typed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from core.errors import Refusal
from core.text import choices_hint, quoted
from datasets.chats import ANSWER, CHAT_PARTS, chat_parts, turns_in
from datasets.columns import (
    ENVELOPES,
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
from datasets.readers.base import BadFile, Reader
from datasets.readers.limits import MOST_COLUMNS
from datasets.vocabulary import GROUND_TRUTH, OUTPUT, words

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
        if not self.reader.has_fixed_columns:  # A JSON key may first appear far down the file.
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
        refusal = BadFile if (reader.options.header_row or 1) == 1 and not reader.options.skip_bad_rows else Refusal
        raise refusal(f"{name} has no rows{' below its header' if reader.options.header_row else ''}.")
    if not reader.has_fixed_columns:
        records += _with_new_keys(batches, reader, set(keys_of(records)))
    if len(keys_of(records)) > MOST_COLUMNS:
        raise BadFile(f"{name} has more columns than the limit of {MOST_COLUMNS:,}.")
    texts = {path: list(map(cell_text, cells)) for path, cells in _offered(records)}
    if not texts:
        raise BadFile(f"{name} has rows, but nothing in them.")
    return Preview(reader, records, texts, reader.log.all_notes())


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
    for path, cells in _columns(records):
        yield path, cells
        lists = [cell for cell in cells if cell]
        if (
            path[0] in ENVELOPES
            or not lists
            or not all(isinstance(cell, list) and isinstance(cell[0], dict) for cell in lists)
        ):
            continue
        if 2 * len(chats := list(filter(turns_in, lists))) > len(lists):
            # Chats that all end with the user are prompts, if their answers are in another column.
            has_output = any(OUTPUT.intersection(words(key)) for key in keys_of(records))
            is_answered = not has_output or any(not turns_in(cell)[-1].is_users for cell in chats)
            parts = [part for part in CHAT_PARTS if is_answered and any(dig(cell, (part,)) for cell in lists)]
            inner: list[Path] = [(part,) for part in parts] if ANSWER in parts else []
        else:
            firsts = leaves([cell[0] for cell in lists], ("0",))
            inner = [its_path for its_path, values in firsts if any(isinstance(value, str) for value in values)]
        yield from (((*path, *each), cells_at(records, (*path, *each))) for each in inner)


def _columns(records: list[Record]) -> Iterator[tuple[Path, list[Any]]]:
    """In a row that is shaped as a datapoint, each input, output and ground truth is one value, however nested."""
    for key in keys_of(records):
        cells = [record.get(key) for record in records]
        if key not in ENVELOPES or not all(isinstance(cell, dict | None) for cell in cells) or not any(cells):
            if _is_one_object(key, cells):
                yield (key,), cells
            elif key not in ENVELOPES or any(cell != {} for cell in cells):
                yield from leaves([{key: cell} for cell in cells])
            continue
        inner = keys_of([cell or {} for cell in cells])
        # One function's response with facts about it, rather than several systems' outputs.
        facts = [name for name in inner if name != "response" and OUTPUT.isdisjoint(words(name))]
        if key == "outputs" and "response" in inner and facts:
            yield (key,), cells
        else:
            yield from (((key, name), cells_at(records, (key, name))) for name in inner)


def _is_one_object(key: str, cells: list[Any]) -> bool:
    """An `answer` made of fields, rather than one with its text inside, or several `answers`."""
    if key.endswith("s") or (OUTPUT | GROUND_TRUTH).isdisjoint(words(key)[-1:]):
        return False
    inner = {word for name in keys_of([cell for cell in cells if isinstance(cell, dict)]) for word in words(name)}
    return bool(inner) and inner.isdisjoint(OUTPUT | {"content", "text", "choice", "message"})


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
        return by_place(value) | (chat_parts(value) if turns_in(value) else {})
    return value if isinstance(value, dict) else {}
