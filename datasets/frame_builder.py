"""Builds a version's frame batch by batch, keeping short values and the lengths of long ones.

An import feeds it from the file, and learns each column's type from it. A rebuild feeds it from the database.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from core.errors import Refusal
from core.text import counted, listed, quoted, storable, unused_name
from datasets import value_types
from datasets.columns import TEXT_FIELDS, Column, ColumnRole, Path, ValueType, cell_text, cells_at, leaves
from datasets.mapping import Batch, column_name, hashes_of
from datasets.readers.base import MOST_COLUMNS
from hive_sdk.contract import is_blank

LONGEST_VALUE = 200  # A column with a longer cell is long text.
PLAIN_DECIMALS = ".,"


@dataclass
class _Cells:
    """One column so far. The keys are the positions of each batch's first row."""

    column: Column
    short: bool
    lengths: dict[int, NDArray[np.int32]] = field(default_factory=dict)
    texts: dict[int, NDArray[Any]] = field(default_factory=dict)
    filled: int = 0

    def add(self, position: int, cells: list[Any]) -> None:
        types = set(map(type, cells))
        texts = cells if types == {str} else list(map(cell_text, cells))
        lengths = self.lengths[position] = np.fromiter(map(len, texts), np.int32, len(texts))
        blank = texts.count("") + sum(map(str.isspace, texts)) if types == {str} else sum(map(is_blank, cells))
        self.filled += len(cells) - blank
        self.short = self.short and lengths.max() <= LONGEST_VALUE and types.isdisjoint((dict, list))
        if self.short:
            self.texts[position] = np.array(texts, dtype=np.dtypes.StringDType())
        else:
            self.texts.clear()


class FrameBuilder:
    def __init__(self, columns: list[Column], *, infer: bool) -> None:
        self.infer = infer
        self.rows = 0
        self.hashes: dict[str, list[NDArray[np.int64]]] = {"key_hash": [], "inputs_hash": [], "truth_hash": []}
        self.notes: list[str] = []
        self.cells = [self._start(column) for column in columns if column.role is not ColumnRole.IGNORE]
        self.known_paths = {column.path for column in columns}

    def add(self, batch: Batch) -> None:
        found = dict(leaves(batch.metadata))
        if self.infer:
            self._discover(found)
        for cells in self.cells:
            column = cells.column
            if column.role in TEXT_FIELDS:
                cells.add(self.rows, batch.cells[column.role, column.name])
            elif column.role is ColumnRole.ID:
                cells.add(self.rows, batch.keys)
            else:
                cells.add(self.rows, found.get(column.path) or cells_at(batch.metadata, column.path))
        keys = np.fromiter(map(xxh3_64_intdigest, map(str.encode, batch.keys)), np.uint64, len(batch.keys))
        truths = hashes_of(batch.cells, ColumnRole.GROUND_TRUTH) or np.zeros_like(keys)
        self.hashes["key_hash"].append(keys.view(np.int64))
        self.hashes["inputs_hash"].append(np.array([each or 0 for each in batch.inputs_hashes], np.int64))
        self.hashes["truth_hash"].append(np.array(truths, np.int64))
        self.rows += len(batch.keys)

    def finish(self, numbers: NDArray[np.int64], decimals: str = PLAIN_DECIMALS) -> tuple[list[Column], pd.DataFrame]:
        """The columns with their types, and the frame, indexed by datapoint number."""
        columns, frame = [], {name: np.concatenate(parts) for name, parts in self.hashes.items()}
        while self.cells:  # One column's texts at a time are Python objects.
            cells = self.cells.pop(0)
            column = replace(cells.column, filled=cells.filled)
            if cells.short:
                texts = self._joined(cells.texts, np.dtypes.StringDType()).tolist()
                counts = Counter(texts)
                column = self._typed(column, counts, decimals) if self.infer else column
                frame[column.frame_key] = _converted(column, texts, list(counts))
            elif column.role is ColumnRole.SCORE:
                raise Refusal(f"The column {quoted(column.name)} holds long texts or objects, so it cannot be a score.")
            else:
                frame[column.frame_key] = self._joined(cells.lengths, np.dtype(np.int32))
            columns.append(column)
        return columns, pd.DataFrame(frame, index=numbers, copy=False)

    def _start(self, column: Column) -> _Cells:
        return _Cells(column, column.role not in TEXT_FIELDS if self.infer else column.type is not ValueType.LONG_TEXT)

    def _discover(self, found: dict[Path, list[Any]]) -> None:
        for path in found:
            if path not in self.known_paths:
                if len(self.cells) >= MOST_COLUMNS:
                    raise Refusal(f"The rows have more different columns than the limit of {MOST_COLUMNS:,}.")
                self.known_paths.add(path)
                name = unused_name(column_name(path), {cells.column.name for cells in self.cells})
                self.cells.append(self._start(Column(name, path, ColumnRole.METADATA)))

    def _joined(self, parts: dict[int, NDArray[Any]], dtype: np.dtype[Any]) -> NDArray[Any]:
        joined = np.zeros(self.rows, dtype)
        while parts:
            position, part = parts.popitem()
            joined[position : position + len(part)] = part
        return joined

    def _typed(self, column: Column, counts: Counter[str], decimals: str) -> Column:
        name = quoted(column.name)
        if column.role is ColumnRole.SCORE:
            reading = value_types.infer_scores(counts, decimals)
            if reading.doubt:
                raise Refusal(f"In the column {name}, {reading.doubt}. Choose the file's decimal mark.")
            if reading.unread:
                wanted = "a number" if reading.type is ValueType.NUMBER else "a yes or a no"
                self.notes.append(f"{name} is not {wanted} in {counted(reading.unread, 'row')}, counted as errors.")
        else:
            reading = value_types.infer(counts, decimals)
            if reading.doubt and column.role is ColumnRole.METADATA:
                self.notes.append(f"Kept {name} as text, because {reading.doubt}.")
        if column.role is ColumnRole.ID and (repeated := [key for key, count in counts.items() if count > 1]):
            self.notes.append(f"Kept every row, although these ids are repeated: {listed(repeated, most=5)}.")
        return replace(column, type=reading.type, format=reading.format)


def _converted(column: Column, texts: list[str], distinct: list[str]) -> Any:
    """Each distinct text is read once."""
    if column.type is ValueType.TEXT:
        distinct = sorted(distinct, key=lambda text: (text.casefold(), text))
    places = {text: place for place, text in enumerate(distinct)}
    codes = np.fromiter(map(places.__getitem__, texts), np.int32, len(texts))
    if column.type is ValueType.DATE:
        return value_types.read_dates(distinct, column.format).to_numpy()[codes]
    if column.type is ValueType.TEXT:
        # pandas compares texts only up to a NUL.
        shown = [storable(text) if "\0" in text else text for text in distinct]
        categories = {text: place for place, text in enumerate(dict.fromkeys(filter(str.strip, shown)))}
        recoded = np.array([categories.get(text, -1) for text in shown], np.int32)
        return pd.Categorical.from_codes(recoded[codes], pd.Index(list(categories), dtype=object))
    return np.array([value_types.read_scalar(text, column) for text in distinct], np.float64)[codes]
