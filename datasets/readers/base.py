"""What all readers share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import BinaryIO

from core.errors import Refusal
from datasets.columns import Record

LARGEST_FILE = 20 * 2**30
LARGEST_WORKBOOK = 2 * 2**30  # Unpacked.
LONGEST_VALUE = 32 * 2**20  # Characters in a cell, or in a JSON row.
MOST_COLUMNS = 2000
DEEPEST_NESTING = 100

BATCH_ROWS = 5000
BATCH_BYTES = 8 * 2**20


class BadFile(Refusal):
    """No choice of reading options would help."""


@dataclass(frozen=True)
class ReadOptions:
    """Each is detected unless it is given."""

    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None  # Counted from 1, as a spreadsheet does. 0 is no header.
    sheet: str | None = None
    decimal: str | None = None


@dataclass
class Source:
    name: str
    file: BinaryIO  # Seekable.
    size: int


@dataclass
class Reader(ABC):
    source: Source
    options: ReadOptions  # With what was detected filled in.
    notes: list[str] = field(default_factory=list)  # What was guessed, skipped or replaced.
    sheets: list[str] = field(default_factory=list)
    standing_notes: list[str] = field(default_factory=list)  # Those that hold before any row is read.

    @abstractmethod
    def records(self) -> Iterator[Record]:
        """Every row, from the start. Each call begins again, and so do the notes."""

    def bytes_read(self) -> int:
        return self.source.file.tell()

    def batches(self, most_rows: int = BATCH_ROWS) -> Iterator[list[Record]]:
        """Records in lists of bounded size, however long the rows are."""
        records, batch, began = self.records(), [], 0
        while some := list(islice(records, 20)):
            batch += some
            if len(batch) >= most_rows or self.bytes_read() - began >= BATCH_BYTES:
                began = self.bytes_read()
                yield batch
                batch = []
        if batch:
            yield batch
