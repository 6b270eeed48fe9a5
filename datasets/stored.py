"""Reading a version's datapoints back in bulk, by their positions in it."""

import zlib
from collections.abc import Collection, Iterator
from typing import Any

import msgspec
import numpy as np
from django.db import connection
from django.db.models import Q
from numpy.typing import NDArray

from core.bulk import select_sql
from core.errors import Refusal
from core.memo import Memo
from datasets.columns import TEXT_FIELDS, Column, Record, with_role
from datasets.mapping import Batch
from datasets.models import Datapoint, DatasetVersion, RowList
from datasets.readers.base import BATCH_BYTES, BATCH_ROWS

JSON_FIELDS = ("inputs", "outputs", "ground_truth", "metadata")
CLOSE = 1.2  # Numbers that span no more than this many times their count are read as a range.

Positions = NDArray[np.intp]

_decode = msgspec.json.Decoder(Record).decode
_numbers = Memo(64 * 2**20, lambda numbers: numbers.nbytes + 1000)


class RowsGone(Refusal):
    def __init__(self) -> None:
        super().__init__("The dataset has been deleted.")


def row_numbers(version: DatasetVersion) -> NDArray[np.int64]:
    """The numbers of its datapoints, in its order."""
    if version.frozen:
        return version.frozen.numbers

    def read() -> NDArray[np.int64]:
        if not version.is_listed:
            return np.arange(version.start, version.stop)
        for packed_numbers in RowList.objects.filter(version=version).values_list("numbers", flat=True):
            return unpacked(bytes(packed_numbers))
        raise RowsGone

    return _numbers.get(version.uid, read)


def packed(numbers: NDArray[Any]) -> bytes:
    """Mostly each follows the last, so a million take a few kilobytes."""
    return zlib.compress(np.diff(numbers, prepend=0).astype("<i8").tobytes(), 3)


def unpacked(content: bytes) -> NDArray[np.int64]:
    return np.frombuffer(zlib.decompress(content), "<i8").cumsum()


def rows_per_read(version: DatasetVersion) -> int:
    return max(1, min(BATCH_ROWS, BATCH_BYTES * version.rows // max(version.size, 1)))


def in_steps(version: DatasetVersion, positions: Positions | None = None, step: int = 0) -> Iterator[Positions]:
    """These positions, or all, a read's worth at a time."""
    step, count = step or rows_per_read(version), version.rows if positions is None else len(positions)
    for start in range(0, count, step):
        yield np.arange(start, min(start + step, count)) if positions is None else positions[start : start + step]


def are_close(lowest: int, highest: int, count: int) -> bool:
    """Whether reading all between them is quicker than listing them."""
    return highest - lowest < CLOSE * count


def numbered(numbers: Collection[int]) -> Q:
    """These rows of a bulk table, and perhaps a few between them."""
    lowest, highest = min(numbers, default=0), max(numbers, default=-1)
    return Q(number__range=(lowest, highest)) if are_close(lowest, highest, len(numbers)) else Q(number__in=numbers)


def among(version: DatasetVersion, numbers: NDArray[np.int64]) -> str:
    """SQL for these datapoints, and perhaps for a few between them."""
    lowest, highest = int(numbers.min()), int(numbers.max())
    if are_close(lowest, highest, len(numbers)):
        return f"dataset_id = {version.dataset_id:d} AND number BETWEEN {lowest:d} AND {highest:d}"
    return f"dataset_id = {version.dataset_id:d} AND number IN ({str(numbers.tolist())[1:-1]})"


def read_fields(version: DatasetVersion, positions: Positions, fields: tuple[str, ...]) -> list[list[Any]]:
    """A list for each field, in the order of the positions, which are a read's worth at most."""
    numbers = row_numbers(version)[positions]
    if not len(numbers):
        return [[] for _ in fields]
    names = ", ".join(map(connection.ops.quote_name, ("number", *fields)))
    # Not ORDER BY, which has PostgreSQL sort the texts on disk.
    found = select_sql(f"SELECT {names} FROM {Datapoint._meta.db_table} WHERE {among(version, numbers)}", [])
    try:
        rows = list(map({row[0]: row for row in found}.__getitem__, numbers.tolist()))
    except KeyError:
        raise RowsGone from None
    return [
        [_decode(row[place]) for row in rows] if name in JSON_FIELDS else [row[place] for row in rows]
        for place, name in enumerate(fields, 1)
    ]


def read_batch(version: DatasetVersion, positions: Positions, columns: list[Column] | None = None) -> Batch:
    """With the texts of these columns, or of all."""
    keys, metadata, *texts = read_fields(version, positions, ("key", "metadata", *TEXT_FIELDS.values()))
    by_role = dict(zip(TEXT_FIELDS, texts, strict=True))
    cells = {
        (column.role, column.name): [record.get(column.name) for record in by_role[column.role]]
        for column in with_role(version.columns if columns is None else columns, *TEXT_FIELDS)
    }
    return Batch(keys, cells, metadata)
