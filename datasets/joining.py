"""Adding a file's columns to a dataset's rows, by id."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import msgspec

from core.errors import Refusal
from core.text import listed, quoted
from datasets.aligning import Alignment
from datasets.columns import Column, ColumnRole, Record, cell_text, plain, same_name, with_role
from datasets.feeds import FileFeed, StoredFeed
from datasets.mapping import Batch
from datasets.models import DatasetVersion
from datasets.stored import Positions, read_batch

_encode = msgspec.json.Encoder(enc_hook=plain).encode


def join_column(version: DatasetVersion, mapping: list[Column]) -> Column:
    """The dataset's column that the file's id is looked up in: the one with its name, or else the dataset's id."""
    if not (ids := with_role(mapping, ColumnRole.ID)):
        raise Refusal("Give the column that the rows have in common the role Id (in a command, --id COLUMN).")
    by_name = {column.name: column for column in reversed(version.columns)}
    if name := same_name(ids[0].name, by_name):
        return by_name[name]
    if own := with_role(version.columns, ColumnRole.ID):
        return own[0]
    raise Refusal(f"The dataset has no id, and no column named {quoted(ids[0].name)}. It has {listed(by_name)}.")


class Joining(StoredFeed):
    """The file waits in a temporary database, so that its size costs no memory."""

    def __init__(self, version: DatasetVersion, file: FileFeed) -> None:
        self.file, self.key_column = file, join_column(version, file.mapping)
        self.alignment = Alignment(version.columns, file, joins=True)
        super().__init__(version, f"Joined {file.name}", self.alignment.columns)
        self.based_on, self.log, self.unmatched = version, file.log, 0
        self.decimals, self.chosen_types = file.decimals, self.alignment.chosen_types

    def batches(self, first_number: int) -> Iterator[Batch]:
        with closing(sqlite3.connect("")) as self.lookup:
            self._load()
            yield from super().batches(first_number)
            for (key,) in self.lookup.execute("SELECT key FROM rows WHERE NOT used"):
                self.log.left_out(f"id {key}", "whose id the dataset lacks", "")
        if self.unmatched == self.version.rows:
            raise Refusal(f"No id in {self.file.name} is in the dataset's column {quoted(self.key_column.name)}.")
        self.log.notes += self.alignment.notes
        if self.unmatched:
            self.log.notes.append(
                f"The file has nothing for {self.unmatched:,} of the dataset's rows, which stay as they were."
            )

    def changed(self, positions: Positions, first_number: int) -> Batch:
        batch = read_batch(self.version, positions)
        keys = [cell_text(cell).strip() for cell in batch.cells_of(self.key_column)]
        wanted = "key IN (SELECT value FROM json_each(?))", [msgspec.json.encode(keys).decode()]
        found = dict(self.lookup.execute(f"SELECT key, content FROM rows WHERE {wanted[0]}", wanted[1]))
        self.lookup.execute(f"UPDATE rows SET used = 1 WHERE {wanted[0]}", wanted[1])
        for place, key in enumerate(keys):
            if key not in found:
                self.unmatched += 1
                continue
            cells, metadata = msgspec.json.decode(found[key], type=tuple[list[tuple[ColumnRole, str, Any]], Record])
            for role, name, cell in cells:
                if (role, name) not in batch.cells:
                    batch.cells[role, name] = [None] * len(keys)
                if self._takes(cell, batch.cells[role, name][place], key, name):
                    batch.cells[role, name][place] = cell
            self._merge(batch.metadata[place], metadata, key)
        return batch

    def share_read(self) -> float:
        return (self.file.share_read() + super().share_read()) / 2

    def _load(self) -> None:
        self.lookup.execute("CREATE TABLE rows (key TEXT PRIMARY KEY, content BLOB, differs DEFAULT 0, used DEFAULT 0)")
        for fed in self.file.batches(-(10**15)):  # So that a blank id is like no row's.
            batch = self.alignment.apply(fed)
            contents = (
                _encode(([(*column, cells[place]) for column, cells in batch.cells.items()], metadata))
                for place, metadata in enumerate(batch.metadata)
            )
            self.lookup.executemany(
                "INSERT INTO rows (key, content) VALUES (?, ?) "
                "ON CONFLICT (key) DO UPDATE SET differs = differs OR content != excluded.content",
                zip(fed.keys, contents, strict=True),
            )
        if repeated := [key for (key,) in self.lookup.execute("SELECT key FROM rows WHERE differs")]:
            raise Refusal(
                f"{self.file.name} has several different rows for each of these ids: {listed(repeated, most=5)}."
            )

    def _merge(self, record: Record, added: Record, key: str) -> None:
        for name, value in added.items():
            if isinstance(value, dict) and isinstance(record.get(name), dict):
                self._merge(record[name], value, key)
            elif self._takes(value, record.get(name), key, name):
                record[name] = value

    def _takes(self, new: Any, old: Any, key: str, name: str) -> bool:
        """A blank in the file does not wipe out what the dataset has."""
        if new in (None, ""):
            return old is None
        if old not in (None, "") and cell_text(old) != cell_text(new):
            self.log.note_row(f"Overwrote {quoted(name)} in {{}}", f"id {key}", cell_text(old))
        return True
