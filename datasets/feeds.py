"""What an import writes: the rows of a file or a query, or stored rows, perhaps changed on the way."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice

from core.errors import Refusal
from core.text import listed
from datasets.cautions import cautions_for
from datasets.columns import ENVELOPES, Column, ColumnRole, Record, keys_of, with_role
from datasets.frame_builder import PLAIN_DECIMALS
from datasets.mapping import Batch, as_stored, column_name, keys_from, split_records
from datasets.models import DatasetVersion
from datasets.preview import SAMPLE_ROWS
from datasets.readers.base import Reader, ReadOptions
from datasets.readers.log import Log
from datasets.readers.shapes import JSON_TYPE
from datasets.stored import Positions, in_steps, read_batch


class Feed(ABC):
    name: str  # Where the rows are from, in words.
    columns: list[Column]  # Metadata need not be among them.
    log: Log
    decimals = PLAIN_DECIMALS
    chosen_types: dict[str, str] = {}
    fingerprint = ""
    source_names: list[str] = []  # Of a file's or a query's own columns, once it has been read.
    based_on: DatasetVersion | None = None  # A version that must still be its dataset's latest.

    @abstractmethod
    def batches(self, first_number: int) -> Iterator[Batch]:
        """None is empty. `first_number` is the first datapoint's."""

    @abstractmethod
    def share_read(self) -> float: ...


class FileFeed(Feed):
    def __init__(self, reader: Reader, mapping: list[Column]) -> None:
        self.reader, self.mapping, self.log = reader, list(mapping), reader.log
        self.name, self.columns, options = reader.source.name, as_stored(mapping), reader.options
        self.chosen_types = {name: word for name, word in options.types.items() if word != JSON_TYPE}
        self.decimals = decimals_of(options)

    def batches(self, first_number: int) -> Iterator[Batch]:
        cautions, whole_envelopes = None, None
        for records in self.reader.batches():
            if whole_envelopes is None:
                self._require_columns(records)
                mapped = {column.path[0] for column in self.mapping if _is_in_its_envelope(column)}
                whole_envelopes = [each for each in mapped if not self._unmapped(records[:SAMPLE_ROWS], each)]
            for envelope in whole_envelopes:  # An input that first appears far down is still an input.
                late = ((envelope, key) for key in self._unmapped(records, envelope))
                self.mapping += [Column(column_name(path[1:]), path, ENVELOPES[envelope]) for path in late]
            batch = split_records(records, self.mapping, first_number)
            cautions = list(cautions_for(batch)) if cautions is None else cautions
            first_number += len(batch.keys)
            yield batch
        self.log.notes += cautions or []

    def share_read(self) -> float:
        return self.reader.share_read()

    def _require_columns(self, records: list[Record]) -> None:
        """A query that is fetched again may have lost one since its roles were chosen."""
        self.source_names = present = keys_of(records)
        lost = [
            each.name for each in self.mapping if each.path[0] not in present and each.role is not ColumnRole.IGNORE
        ]
        if lost and self.reader.has_fixed_columns:
            raise Refusal(f"{self.name} no longer has the column {listed(lost)}. Check the roles again.")

    def _unmapped(self, records: list[Record], envelope: str) -> list[str]:
        mapped = {column.path[1] for column in self.mapping if column.path[0] == envelope and len(column.path) > 1}
        objects = [inner for record in records if type(inner := record.get(envelope)) is dict]
        return list(islice((key for key in keys_of(objects) if key not in mapped), SAMPLE_ROWS))


class StoredFeed(Feed):
    """A version's rows, or those at these positions, with the texts of these columns."""

    def __init__(
        self, version: DatasetVersion, name: str, columns: list[Column], positions: Positions | None = None
    ) -> None:
        self.version, self.name, self.columns, self.positions = version, name, columns, positions
        self.log, self.rows_read = Log(), 0

    def batches(self, first_number: int) -> Iterator[Batch]:
        for positions in in_steps(self.version, self.positions):
            self.rows_read += len(positions)
            batch = self.changed(positions, first_number)
            first_number += len(batch.keys)
            if batch.keys:
                yield batch

    def changed(self, positions: Positions, first_number: int) -> Batch:
        """The rows at these positions, as they are to be written. In another dataset, they need new keys."""
        batch = read_batch(self.version, positions, self.columns)
        if not with_role(self.columns, ColumnRole.ID):
            batch.keys = keys_from(None, first_number, len(positions))
        return batch

    def share_read(self) -> float:
        return self.rows_read / (self.version.rows if self.positions is None else max(1, len(self.positions)))


def decimals_of(options: ReadOptions) -> str:
    """The likelier first. Spreadsheets write semicolons where the comma is taken by decimals."""
    return options.decimal or (PLAIN_DECIMALS[::-1] if options.separator == ";" else PLAIN_DECIMALS)


def _is_in_its_envelope(column: Column) -> bool:
    return (
        len(column.path) == 2 and column.role is not ColumnRole.SCORE and ENVELOPES.get(column.path[0]) is column.role
    )
