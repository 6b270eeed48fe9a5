"""Rows that a program sends already shaped as datapoints. Nothing is guessed, dropped or turned into text."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Annotated, Any, BinaryIO

import msgspec
from msgspec import Meta

from core.errors import Refusal
from core.text import DEEPEST_NESTING, listed, storable
from datasets.cautions import cautions_for
from datasets.columns import TEXT_FIELDS, Column, ColumnRole, depth_of, keys_of, names_with_role
from datasets.feeds import Feed
from datasets.mapping import Batch, Cells, keys_from
from datasets.models import DatasetVersion
from datasets.readers.base import BATCH_BYTES, BATCH_ROWS, BadFile
from datasets.readers.limits import LONGEST_VALUE, MOST_COLUMNS
from datasets.readers.log import Log
from datasets.respelling import respell_sent
from datasets.stored import read_batch
from hive_sdk.rows import by_column

_BY_COLUMN = Meta(description="An object by column, or one value.")


class SentRow(msgspec.Struct, forbid_unknown_fields=True):
    id: str | int | None = None
    inputs: Annotated[Any, _BY_COLUMN, Meta(examples=[{"question": "Capital of France?"}])] = None
    outputs: Annotated[Any, Meta(description="One value, or an object by a dataset's own output columns.")] = None
    ground_truth: Annotated[Any, _BY_COLUMN] = None
    metadata: dict[str, Any] = {}


class SentFeed(Feed):
    def __init__(
        self,
        name: str,
        rows: Iterator[Sequence[SentRow]],
        *,
        into: DatasetVersion | None = None,
        fingerprint: str = "",
        share_read: Callable[[], float] = float,
    ) -> None:
        first = next(rows, [])
        self.name, self.log, self.fingerprint, self._share_read = name, Log(), fingerprint, share_read
        self.rows, self.outputs = chain([first], rows), names_with_role(into.columns if into else [], ColumnRole.OUTPUT)
        self.has_ids = any(row.id is not None for row in first)
        self.columns = [Column("id", ("id",), ColumnRole.ID)] * self.has_ids
        self.columns += [Column(name, (name,), role) for role, name in _cells_of(first, self.outputs)]
        if not (self.columns or any(row.metadata for row in first)):
            raise BadFile("There are no rows, or nothing is in them.")

    def batches(self, first_number: int) -> Iterator[Batch]:
        for place, rows in enumerate(self.rows):
            ids = [row.id for row in rows]
            if not self.has_ids and set(ids) != {None}:
                raise BadFile("Some rows have an id, and the first thousands do not. Give every row one, or none.")
            keys = keys_from(ids if self.has_ids else None, first_number, len(rows))
            batch = Batch(keys, _cells_of(rows, self.outputs), [row.metadata for row in rows])
            self.log.notes += [] if place else cautions_for(batch)
            first_number += len(rows)
            yield batch

    def share_read(self) -> float:
        return self._share_read()


def rows_in(file: BinaryIO) -> Iterator[list[SentRow]]:
    """JSON Lines in UTF-8, in lists of bounded size."""
    decode, rows, size = msgspec.json.Decoder(SentRow).decode, [], 0
    for number, line in enumerate(iter(lambda: file.readline(LONGEST_VALUE + 1), b""), 1):
        if len(line) > LONGEST_VALUE:
            raise BadFile(f"Row {number:,} is larger than the limit of {LONGEST_VALUE >> 20} MB.")
        try:
            rows += [] if line.isspace() else [decode(line)]
        except (ValueError, RecursionError) as error:
            raise BadFile(f"Row {number:,} is not a datapoint: {error}.") from error
        if len(rows) >= BATCH_ROWS or (size := size + len(line)) >= BATCH_BYTES:
            yield from filter(None, [rows])
            rows, size = [], 0
    if rows:
        yield rows


def in_place_of(version: DatasetVersion, positions: Any, row: SentRow) -> Batch:
    """To replace the one row at `positions`, whose id it keeps unless it has its own."""
    cells = _cells_of([row], outputs := names_with_role(version.columns, ColumnRole.OUTPUT))
    if len(outputs) == 1 and (bare := cells.pop((ColumnRole.OUTPUT, "outputs"), None)):
        cells[ColumnRole.OUTPUT, outputs[0]] = bare
    known = {column.identity[:2] for column in version.columns}
    given = [(TEXT_FIELDS[role], name) for role, name in cells] + [("metadata", name) for name in row.metadata]
    if unknown := [".".join(each) for each in given + [("id",)] * (row.id is not None) if each not in known]:
        raise Refusal(f"The dataset has no column {listed(unknown)}. Add columns by joining a file.")
    respell_sent(version.columns, [row.metadata])
    old = read_batch(version, positions)
    keys = old.keys if row.id is None else keys_from([row.id], version.dataset.next_number, 1)
    return Batch(keys, {column: cells.get(column, [None]) for column in old.cells}, [row.metadata])


def _cells_of(rows: Sequence[SentRow], output_columns: list[str]) -> Cells:
    def outputs_of(value: Any) -> dict[str, Any]:
        if type(value) is dict and value and all(key in output_columns for key in value):
            return value
        return {} if value is None else {"outputs": value}

    cells: Cells = {}
    for role, records in (
        (ColumnRole.INPUT, [by_column(row.inputs, "inputs") for row in rows]),
        (ColumnRole.OUTPUT, [outputs_of(row.outputs) for row in rows]),
        (ColumnRole.GROUND_TRUTH, [by_column(row.ground_truth, "ground_truth") for row in rows]),
    ):
        if len(keys := keys_of(records)) > MOST_COLUMNS:
            raise BadFile(f"The rows have more different columns than the limit of {MOST_COLUMNS:,}.")
        cells |= {(role, storable(key) or "unnamed"): [record.get(key) for record in records] for key in keys}
    if depth_of([*cells.values(), [row.metadata for row in rows]]) > DEEPEST_NESTING + 2:
        raise BadFile(f"A row is nested more than {DEEPEST_NESTING} levels deep.")
    return cells
