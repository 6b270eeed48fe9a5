"""Changes that touch every row. Each is a feed for an import, so it runs as a job and appears whole or not at all."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from core.errors import Refusal
from core.text import counted, quoted, unused_name
from datasets import value_types
from datasets.columns import (
    TEXT_FIELDS,
    Column,
    ColumnRole,
    ValueType,
    cell_text,
    loose_name,
    names_with_role,
    opened,
    with_role,
)
from datasets.feeds import Feed, StoredFeed
from datasets.mapping import Batch, are_named_alike, as_texts, keys_from, remove
from datasets.models import DatasetVersion
from datasets.signals import rows_copied
from datasets.stored import Positions, in_steps, read_batch

LONGEST_LIST = 100_000  # Characters that are tried as a list written in Python.


class Copy(msgspec.Struct, tag=True):
    """Some rows, into another dataset."""

    columns: list[Column]
    description: str
    outputs_from: int | None = None  # For the receivers of `rows_copied`.


class Recast(msgspec.Struct, tag=True):
    column: Column
    role: ColumnRole
    type_word: str = ""


class Split(msgspec.Struct, tag=True):
    column: Column
    separator: str


Rewrite = Copy | Recast | Split


def rewriting_feed(version: DatasetVersion, rewrite: Recast | Split) -> tuple[Feed, bool]:
    """With whether the version's rows are kept, rather than replaced by the feed's."""
    if isinstance(rewrite, Split):
        return _Splitting(version, rewrite), False
    if rewrite.column.is_in_metadata and rewrite.role in (ColumnRole.METADATA, ColumnRole.SCORE):
        return _Rereading(version, rewrite), True
    return _Moving(version, rewrite), False


class Copying(StoredFeed):
    """Rows whose texts the other dataset already has are left out, so the same failures can be added twice."""

    def __init__(self, version: DatasetVersion, copy: Copy, positions: Positions, into: DatasetVersion | None) -> None:
        super().__init__(version, copy.description, copy.columns, positions)
        self.copy, self.into, self.present = copy, into, set[tuple[int, ...]]()
        kept = {column.identity for column in copy.columns}
        self.dropped = [each.path for each in version.columns if each.is_in_metadata and each.identity not in kept]

    def batches(self, first_number: int) -> Iterator[Batch]:
        for positions in in_steps(self.into) if self.into else ():
            assert self.into is not None
            self.present.update(self._marks(read_batch(self.into, positions)))
        yield from super().batches(first_number)

    def changed(self, positions: Positions, first_number: int) -> Batch:
        batch = super().changed(positions, first_number)
        if self.copy.outputs_from:
            rows_copied.send(Copy, outputs_from=self.copy.outputs_from, positions=positions, batch=batch)
        for record in batch.metadata:
            for path in self.dropped:
                remove(record, path)
        if not self.present:
            return batch
        is_new = [mark not in self.present for mark in self._marks(batch)]
        for position in positions[[not each for each in is_new]].tolist():
            self.log.left_out(f"row {position + 1:,}", "that the dataset already has", "")
        kept = batch.only([place for place, each in enumerate(is_new) if each])
        if not with_role(self.columns, ColumnRole.ID):
            kept.keys = keys_from(None, first_number, len(kept.keys))
        return kept

    def _marks(self, batch: Batch) -> Iterator[tuple[int, ...]]:
        theirs = self.into.columns if self.into else []
        hashes = (
            batch.hashes(role).named if are_named_alike(self.columns, theirs, role) else batch.hashes(role).unnamed
            for role in TEXT_FIELDS
            if with_role(self.columns, role)
        )
        return zip(*(each.tolist() for each in hashes), strict=True)


class _InPlace(StoredFeed):
    def __init__(self, version: DatasetVersion, name: str, columns: list[Column]) -> None:
        super().__init__(version, name, columns)
        self.based_on = version


class _Rereading(_InPlace):
    """Scores are kept among the metadata, so between those two roles no row changes."""

    def __init__(self, version: DatasetVersion, recast: Recast) -> None:
        column = replace(recast.column, role=recast.role, chosen=recast.type_word)
        same_role = recast.role is recast.column.role
        how = recast.type_word or "whatever it holds"
        name = f"Read {quoted(column.name)} as {how}" if same_role else _role_words(recast)
        super().__init__(version, name, [column])
        self.chosen_types = {column.name: recast.type_word}

    def batches(self, first_number: int) -> Iterator[Batch]:
        return iter(())


class _Moving(_InPlace):
    def __init__(self, version: DatasetVersion, recast: Recast) -> None:
        self.old, role = recast.column, recast.role
        if role is ColumnRole.ID and (ids := names_with_role(version.columns, role)):
            raise Refusal(f"{quoted(ids[0])} is already the id. Give that another role first.")
        others = [each for each in version.columns if each.identity != self.old.identity and not self._holds(each)]
        if role is ColumnRole.IGNORE and not others:
            raise Refusal("A dataset keeps at least one column.")
        rivals = (
            with_role(others, role)
            if role in TEXT_FIELDS
            else [each for each in others if each.role not in TEXT_FIELDS]
        )
        taken = {each.name for each in rivals} | {each.path[0] for each in rivals if each.is_in_metadata}
        name = unused_name(self.old.name, taken)
        self.new = Column(name, (name,), role, chosen=recast.type_word if role not in TEXT_FIELDS else "")
        columns = [
            self.new if each.identity == self.old.identity else each
            for each in version.columns
            if not self._holds(each)
        ]
        super().__init__(version, _role_words(recast), [each for each in columns if each.role is not ColumnRole.IGNORE])

    def changed(self, positions: Positions, first_number: int) -> Batch:
        batch, old, new = read_batch(self.version, positions), self.old, self.new
        cells = batch.cells_of(old)
        batch.cells.pop((old.role, old.name), None)
        for record in batch.metadata if old.is_in_metadata else ():
            remove(record, old.path)
        if new.role in TEXT_FIELDS:
            batch.cells[new.role, new.name] = as_texts(cells)
        elif new.role is ColumnRole.ID:
            batch.keys = keys_from(cells, first_number, len(cells))
        elif new.is_in_metadata:
            for record, cell in zip(batch.metadata, cells, strict=True):
                record[new.name] = cell
        return batch

    def _holds(self, column: Column) -> bool:
        """Whether this one lies inside the moved one, and so goes with it."""
        length = len(self.old.path)
        both = column.is_in_metadata and self.old.is_in_metadata
        return both and len(column.path) > length and column.path[:length] == self.old.path


class _Splitting(_InPlace):
    def __init__(self, version: DatasetVersion, split: Split) -> None:
        if split.column.role is not ColumnRole.GROUND_TRUTH:
            raise Refusal("Only ground truth can be a list of acceptable answers. Give the column that role first.")
        if not split.separator:
            raise Refusal("Say what stands between the answers.")
        columns = [
            replace(each, split_at=split.separator) if each == split.column else each for each in version.columns
        ]
        super().__init__(version, f"Split {quoted(split.column.name)} into lists", columns)
        self.split, self.several = split, 0

    def batches(self, first_number: int) -> Iterator[Batch]:
        yield from super().batches(first_number)
        if not self.several:
            column, separator = self.split.column.name, self.split.separator
            raise Refusal(f"No cell of {quoted(column)} has several answers with {separator!r} between them.")
        self.log.notes.append(
            f"{quoted(self.split.column.name)} has several answers in {counted(self.several, 'row')}."
        )

    def changed(self, positions: Positions, first_number: int) -> Batch:
        batch, column = read_batch(self.version, positions), self.split.column
        cells = batch.cells_of(column)
        answers = batch.cells[column.role, column.name] = [answers_in(cell, self.split.separator) for cell in cells]
        self.several += sum(isinstance(old, str) and len(new) > 1 for old, new in zip(cells, answers, strict=True))
        return batch


def split_cells(batch: Batch, columns: list[Column]) -> None:
    """New rows' cells, in those of their dataset's columns that have been split."""
    for column in columns:
        if column.split_at and (cells := batch.cells.get((column.role, column.name))):
            batch.cells[column.role, column.name] = [answers_in(cell, column.split_at) for cell in cells]


def still_split(columns: list[Column], before: list[Column]) -> list[Column]:
    """The columns of rows that replace a dataset's."""
    separators = {(each.role, loose_name(each.name)): each.split_at for each in before if each.split_at}
    return [replace(each, split_at=separators.get((each.role, loose_name(each.name)), "")) for each in columns]


def answers_in(cell: Any, separator: str) -> Any:
    """A cell that is already a list, written as JSON or as Python, is read as that list."""
    if not isinstance(cell, str):
        return cell
    if re.match(r"\s*\[", cell):
        written = opened(cell)
        if isinstance(written, str) and len(cell) < LONGEST_LIST:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                written = msgspec.json.decode(msgspec.json.encode(ast.literal_eval(cell.strip())))
        if isinstance(written, list):
            return list(map(cell_text, written))
    return [answer for part in cell.split(separator) if (answer := part.strip())]


def type_words(column: Column) -> list[str]:
    """Those that the column could be read as."""
    return [] if column.type is ValueType.LONG_TEXT else list(value_types.TYPE_WORDS)


def _role_words(recast: Recast) -> str:
    name = quoted(recast.column.name)
    return (
        f"Removed {name}" if recast.role is ColumnRole.IGNORE else f"Gave {name} the role {recast.role.label.lower()}"
    )
