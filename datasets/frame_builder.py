"""Builds a version's frame batch by batch, keeping short values and the lengths of long ones.

An import feeds it from the file, and learns each column's type from it. A rebuild feeds it from the database.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.fields import categories
from core.errors import Refusal
from core.text import counted, listed, quoted, storable, unused_name
from datasets import value_types
from datasets.columns import TEXT_FIELDS, Column, ColumnRole, Path, ValueType, depth_of, leaves, same_name, stored_text
from datasets.mapping import Batch, cell_hashes, column_name
from datasets.readers.limits import MOST_COLUMNS
from datasets.value_types import Reading
from hive_sdk.contract import is_blank

LONGEST_CATEGORY = 200  # A column with a longer cell is long text.
PLAIN_DECIMALS = ".,"
HASHES = ("key_hash", "inputs_hash", "unnamed_inputs_hash", "truth_hash")


def are_short(cells: list[Any], texts: list[str], column: Column) -> bool:
    """Whether a frame can hold them. A list of tags counts as its text, which a filter can look into."""
    if max(map(len, texts)) > LONGEST_CATEGORY:
        return False
    deepest = 0 if column.role is ColumnRole.SCORE else 1
    return texts is cells or all(
        type(cell) is not dict and depth_of(cell) <= deepest for cell in cells if type(cell) in (dict, list)
    )


class _Cells:
    """One column so far. While its cells are short, each distinct text is held once."""

    def __init__(self, column: Column, *, short: bool, rows_before: int) -> None:
        self.column, self.filled, self.holds_json = column, 0, False
        self.places: dict[str, int] | None = defaultdict(count(1).__next__, {"": 0}) if short else None
        self.parts = [np.zeros(rows_before, np.int32)]  # Each row's place among those texts, or else its length.

    def add(self, cells: list[Any]) -> None:
        types = set(map(type, cells))
        texts = cells if types == {str} else list(map(stored_text, cells))
        blank = texts.count("") + sum(map(str.isspace, texts)) if types == {str} else sum(map(is_blank, cells))
        self.filled += len(cells) - blank
        self.holds_json |= not all(issubclass(each, str | None) for each in types)
        if self.places is not None and not are_short(cells, texts, self.column):
            lengths = np.fromiter(map(len, self.places), np.int32)
            self.places, self.parts = None, [lengths[part] for part in self.parts]
        number_of = len if self.places is None else self.places.__getitem__
        self.parts.append(np.fromiter(map(number_of, texts), np.int32, len(texts)))


class FrameBuilder:
    def __init__(self, columns: list[Column], *, infer: bool, chosen_types: dict[str, str] | None = None) -> None:
        """`chosen_types` are by the names that a user typed."""
        self.infer, self.chosen_types = infer, dict(chosen_types or {})
        self.rows = 0
        self.hashes: dict[str, list[NDArray[np.int64]]] = {name: [] for name in HASHES}
        self.notes: list[str] = []
        self.cells: list[_Cells] = []
        for column in columns:
            self._start(column)

    def add(self, batch: Batch) -> None:
        found = dict(leaves(batch.metadata))
        if self.infer:
            self._discover(batch, found)
        for cells in self.cells:
            column = cells.column
            cells.add((column.is_in_metadata and found.get(column.path)) or batch.cells_of(column))
        inputs, truths = batch.hashes(ColumnRole.INPUT), batch.hashes(ColumnRole.GROUND_TRUTH)
        for name, hashes in zip(HASHES, (cell_hashes(batch.keys), *inputs, truths.unnamed), strict=True):
            self.hashes[name].append(hashes)
        self.rows += len(batch.keys)

    def finish(self, decimals: str = PLAIN_DECIMALS) -> tuple[list[Column], pd.DataFrame]:
        """The columns with their types, and the frame."""
        chosen = self._chosen()
        columns = []
        frame: dict[str, Any] = {name: np.concatenate(self.hashes.pop(name)) for name in HASHES}
        while self.cells:
            cells = self.cells.pop(0)
            column, numbers = replace(cells.column, filled=cells.filled), np.concatenate(cells.parts)
            if self.infer:
                word = chosen.get(column.name, column.chosen) if column.role not in TEXT_FIELDS else ""
                column = replace(column, holds_json=cells.holds_json, chosen=word)
            if cells.places is not None:
                texts = list(cells.places)
                cells.places.clear()
                if self.infer:
                    rows = zip(texts, np.bincount(numbers, minlength=len(texts)).tolist(), strict=True)
                    column = self._typed(column, Counter({text: its for text, its in rows if its}), decimals)
                frame[column.frame_key] = _converted(column, texts, numbers)
            elif column.role is ColumnRole.SCORE or column.chosen not in ("", value_types.TEXT):
                wanted = "a score" if column.role is ColumnRole.SCORE else f"read as {column.chosen}"
                raise Refusal(
                    f"The column {quoted(column.name)} holds long texts or objects, so it cannot be {wanted}."
                )
            else:
                column = replace(column, type=ValueType.LONG_TEXT, format="")
                frame[column.frame_key] = numbers
            columns.append(column)
        return columns, pd.DataFrame(frame, copy=False)

    def _start(self, column: Column) -> None:
        short = column.role not in TEXT_FIELDS if self.infer else column.type is not ValueType.LONG_TEXT
        if self.infer and column.role not in TEXT_FIELDS:
            taken = {cells.column.name for cells in self.cells if cells.column.role not in TEXT_FIELDS}
            column = replace(column, name=unused_name(column.name, taken))
        self.cells.append(_Cells(column, short=short, rows_before=self.rows))

    def _discover(self, batch: Batch, found: dict[Path, list[Any]]) -> None:
        known = {cells.column.identity for cells in self.cells}
        columns = [Column(name, (name,), role) for role, name in batch.cells]
        for column in [*columns, *(Column(column_name(path), path, ColumnRole.METADATA) for path in found)]:
            if column.identity not in known:
                if len(self.cells) >= MOST_COLUMNS:
                    raise Refusal(f"The rows have more different columns than the limit of {MOST_COLUMNS:,}.")
                self._start(column)

    def _chosen(self) -> dict[str, str]:
        names, chosen = [cells.column.name for cells in self.cells if cells.column.role not in TEXT_FIELDS], {}
        for typed, word in self.chosen_types.items():
            if name := same_name(typed, names) or same_name(typed.partition(".")[2], names):
                chosen[name] = word
        return chosen

    def _typed(self, column: Column, counts: Counter[str], decimals: str) -> Column:
        name, is_score = quoted(column.name), column.role is ColumnRole.SCORE
        if column.type is ValueType.NUMBER:  # A stored column, whose mark is known.
            decimals = column.format
        if column.chosen:
            reading = value_types.as_chosen(counts, column.chosen, decimals)
        else:
            reading = (
                value_types.infer_scores(counts, decimals)
                if is_score
                else value_types.infer(counts, decimals, column.name)
            )
        reading = self._still(column, reading, counts)
        if is_score and reading.type is ValueType.DATE:
            raise Refusal(f"The column {name} holds dates, so it cannot be a score.")
        if reading.doubt and (is_score or column.chosen):
            raise Refusal(f"In the column {name}, {reading.doubt}. {reading.remedy}")
        if reading.doubt and column.role is ColumnRole.METADATA:
            self.notes.append(f"Kept {name} as text, because {reading.doubt}. {reading.remedy}")
        if reading.type is ValueType.DATE and reading.format.endswith("%y"):
            self.notes.append(f"{name} has years of two digits, which were taken to stand last.")
        if reading.unread:
            wanted = {ValueType.NUMBER: "a number", ValueType.DATE: "a date"}.get(reading.type, "a yes or a no")
            fate = "counted as errors" if is_score else "left blank in filters and charts"
            self.notes.append(f"{name} is not {wanted} in {counted(reading.unread, 'row')}, {fate}.")
        if column.role is ColumnRole.ID and (repeated := [key for key, rows in counts.items() if rows > 1]):
            self.notes.append(f"Kept every row, although these ids are repeated: {listed(repeated, most=5)}.")
        return replace(column, type=reading.type, format=reading.format, has_strays=bool(reading.unread))

    def _still(self, column: Column, reading: Reading, counts: Counter[str]) -> Reading:
        """New cells never silently change what a stored column's old ones mean."""
        is_typed = column.type in (ValueType.NUMBER, ValueType.DATE, ValueType.BOOLEAN) and column.is_in_metadata
        if column.chosen or column.name in self.chosen_types:
            return reading
        if not is_typed:  # Labels do not become a yes/no or a number of which some of them would be errors.
            return (
                Reading(ValueType.TEXT, column.format) if column.type is ValueType.TEXT and reading.unread else reading
            )
        if (reading.type, reading.format) == (column.type, column.format):
            return reading
        texts = list(filter(value_types.is_given, counts))
        places = np.arange(len(texts), dtype=np.int32)
        before = _converted(column, texts, places)
        strays = [texts[place] for place in np.flatnonzero(pd.isna(before))]
        if reading.type is ValueType.TEXT and strays:
            self.notes.append(f"{quoted(column.name)} is now text, because it holds {quoted(strays[0])}.")
            return reading
        if reading.type is not ValueType.TEXT:
            now = _converted(replace(column, type=reading.type, format=reading.format), texts, places)
            if before.dtype == now.dtype and ((before == now) | pd.isna(before)).all():
                return reading
        return Reading(column.type, column.format, unread=sum(counts[text] for text in strays))


def in_order(texts: list[str]) -> list[str]:
    """As a frame keeps its categories."""
    return sorted(sorted(texts), key=str.casefold)


def _converted(column: Column, texts: list[str], places: NDArray[np.int32]) -> Any:
    """Each distinct text is read once."""
    if column.type is ValueType.DATE:
        return value_types.read_dates(texts, column.format).to_numpy()[places]
    if column.type is ValueType.TEXT:
        # pandas compares texts only up to a NUL.
        shown = [storable(text) if "\0" in text else text for text in texts]
        names = pd.Index(list(dict.fromkeys(in_order(list(filter(str.strip, shown))))), dtype=object)
        return categories(names.get_indexer(pd.Index(shown, dtype=object)).astype(np.int32)[places], names)
    return np.array([value_types.read_scalar(text, column) for text in texts], np.float64)[places]
