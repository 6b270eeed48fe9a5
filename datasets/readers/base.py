"""What all readers share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import BinaryIO

from core.errors import Refusal
from datasets.columns import Record, cell_text
from datasets.readers.log import Log
from datasets.readers.shapes import with_cells_opened

BATCH_ROWS = 5000
BATCH_BYTES = 8 * 2**20
CODE_FENCE = re.compile(r"\s*```\w*\s*")  # Around rows that were copied from a chat.
SKIP_HINT = "To import the rest, leave out malformed rows (in a command, --skip-bad-rows)."


class BadFile(Refusal):
    """No choice of reading options would help."""


class BadRow(Refusal):
    """The rest could be imported without it."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} {SKIP_HINT}")


@dataclass(frozen=True)
class ReadOptions:
    """Each is detected unless it is given."""

    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None  # Counted from 1, as a spreadsheet does. 0 is no header.
    sheet: str | None = None
    decimal: str | None = None
    types: dict[str, str] = field(default_factory=dict)  # By column.
    pad_short_rows: bool = False
    skip_bad_rows: bool = False


@dataclass
class Source:
    name: str
    file: BinaryIO  # Seekable.
    size: int
    share_unpacked: Callable[[], float] | None = None  # If `file` is what a smaller one unpacks to.


class Reader(ABC):
    format: str  # In words.
    has_fixed_columns = True

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.log = source, Log()
        self.options = options  # Subclasses fill in what they detect.
        self.sheets: list[str] = []
        self.standing_notes: list[str] = []  # Those that hold before any row is read.

    @abstractmethod
    def plain_records(self) -> Iterator[Record]: ...

    def records(self) -> Iterator[Record]:
        """Every row, from the start. Each call begins again, and so does the log."""
        self.log.restart(self.standing_notes)
        return with_cells_opened(
            self._noting_damage(self.plain_records()) if self.options.skip_bad_rows else self.plain_records(),
            self.options.types,
            self.log,
            is_table=self.has_fixed_columns,
            is_spreadsheet=self.options.header_row is not None,
        )

    def bytes_read(self) -> int:
        """About as many as the records so far hold."""
        return self.source.file.tell()

    def share_read(self) -> float:
        source = self.source
        return source.share_unpacked() if source.share_unpacked else self.bytes_read() / source.size

    def bad_row(self, place: str, cause: str, text: str) -> None:
        if not self.options.skip_bad_rows:
            raise BadRow(f"{self.source.name}, {place}: {cause}")
        self.log.left_out(place, "that could not be read", f"{cause[0].upper()}{cause[1:]}\n{text}")

    def _noting_damage(self, records: Iterator[Record]) -> Iterator[Record]:
        """Bytes that are not of the file's encoding have been replaced."""
        for number, record in enumerate(records, 1):
            if "\ufffd" in (text := cell_text(record)):
                self.log.note_row("Found a damaged character, shown as \ufffd, in {}", f"row {number:,}", text)
            yield record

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
