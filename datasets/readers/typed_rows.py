"""Rows of typed values, from a database or a Parquet file, as records."""

import datetime
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from math import isfinite
from typing import Any

from core.text import DEEPEST_NESTING
from datasets.columns import Record, depth_of
from datasets.readers.base import BadFile, Reader
from datasets.readers.limits import LONGEST_VALUE
from datasets.readers.table import column_names

_AS_THEY_ARE = {str, int, bool, type(None)}


class TypedReader(Reader):
    size_read = 0
    rows_read = 0

    @abstractmethod
    def tables(self) -> Iterator[tuple[Sequence[str], Sequence[Sequence[Any]]]]:
        """Some rows at a time, each time with the columns' names."""

    def rows_wanted(self) -> int:
        """For the next fetch, which should hold about a megabyte."""
        return max(1, min(2000, 4 * self.rows_read + 10, 2**20 * (self.rows_read + 1) // (self.size_read + 1)))

    def bytes_read(self) -> int:
        return self.size_read

    def plain_records(self) -> Iterator[Record]:
        self.size_read = self.rows_read = 0
        names = None
        for header, rows in self.tables():
            names = names or column_names(self.source.name, list(header), self.log.notes)
            columns = [
                self._plain_cells(name, cells) for name, cells in zip(names, zip(*rows, strict=True), strict=True)
            ]
            self.rows_read += len(rows)
            for cells in zip(*columns, strict=True):
                yield dict(zip(names, cells))  # noqa: B905 - the widths are equal, and checking again is slow.

    def _plain_cells(self, name: str, cells: Sequence[Any]) -> Sequence[Any]:
        types = set(map(type, cells))
        if not types <= _AS_THEY_ARE:
            cells = [self._plain(cell, number, 0) for number, cell in enumerate(cells, self.rows_read + 1)]
        if types <= {int, float, bool, type(None)}:
            self.size_read += 8 * len(cells)
            return cells
        lengths = list(map(len, cells if types == {str} else map(str, cells)))
        self.size_read += sum(lengths)
        if max(lengths) > LONGEST_VALUE:
            place = f"{self.source.name}, row {self.rows_read + 1 + lengths.index(max(lengths)):,}, column {name}"
            raise BadFile(f"{place}: the cell is longer than the limit of {LONGEST_VALUE:,} characters.")
        return cells

    def _plain(self, value: Any, number: int, depth: int) -> Any:
        """As JSON can hold it."""
        if type(value) in _AS_THEY_ARE:
            return value
        if isinstance(value, float | Decimal):
            if isfinite(value):
                return value if isinstance(value, float) else format(value, "f")
            self.log.note_row("Read NaN or Infinity as blank in {}", f"row {number:,}", "")
            return None
        if isinstance(value, datetime.datetime):
            return value.isoformat(" ")
        if isinstance(value, bytes | memoryview):
            with suppress(UnicodeError):
                return bytes(value).decode()
            return "\\x" + value.hex()
        if not isinstance(value, Mapping | list | tuple):
            return str(value)
        if not depth and depth_of(value) >= DEEPEST_NESTING:
            raise BadFile(
                f"{self.source.name}, row {number:,}: values are nested deeper than {DEEPEST_NESTING} levels."
            )
        if isinstance(value, Mapping):
            return {str(key): self._plain(inner, number, depth + 1) for key, inner in value.items()}
        items: Iterable[Any] = value
        return [self._plain(inner, number, depth + 1) for inner in items]
