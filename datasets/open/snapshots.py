"""Some rows of an open dataset as of one revision, in the form of a version that never changes."""

from copy import copy
from typing import Any
from uuid import uuid5

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from datasets.columns import Column, ValueType
from datasets.models import DatasetVersion
from datasets.open import BLOCK
from datasets.open.blocks import GROUP, Block, blanks, block_of, block_revision, joined

Numbers = NDArray[np.int64]


class Frozen:
    """What a snapshot knows of its rows. Each column is put together when it is first wanted."""

    def __init__(self, version: DatasetVersion, numbers: Numbers) -> None:
        self.version, self.numbers = version, numbers
        blocks = range(numbers[0] // BLOCK, numbers[-1] // BLOCK + 1) if len(numbers) else range(0)
        ends = numbers.searchsorted([(block + 1) * BLOCK for block in blocks]).tolist()
        pieces = zip(blocks, [0, *ends], ends, strict=False)
        self.by_block = {block: numbers[start:stop] for block, start, stop in pieces if start < stop}
        self._blocks: dict[bool, list[tuple[Block, Any]]] = {}
        self._columns: dict[str, Any] = {}

    def column(self, frame_key: str) -> Any:
        if frame_key not in self._columns:
            self._columns[frame_key] = self._joined(frame_key)
        return self._columns[frame_key]

    def whole_blocks(self) -> list[tuple[DatasetVersion, Numbers]]:
        """A snapshot of each block that its rows are in, with their places. Its uid lasts until it changes."""
        found = []
        for block, some in self.by_block.items():
            numbers = np.arange(max(self.version.start, block * BLOCK), min(self.version.stop, (block + 1) * BLOCK))
            mark = f"{numbers[0]} {block_revision(self.version, block)}"
            found.append((_standing_for(self.version, numbers, mark), some - numbers[0]))
        return found

    def _joined(self, frame_key: str) -> Any:
        if frame_key == GROUP:
            return np.concatenate(
                [np.empty(0, np.int64), *(block.arrays[GROUP][rows] for block, rows in self.blocks())]
            )
        column = next(each for each in self.version.columns if each.frame_key == frame_key)
        blocks = zip(self.blocks(lengths=column.type is ValueType.LONG_TEXT), self.by_block.values(), strict=True)
        parts = [
            _without_unused(block.arrays[frame_key][rows]) if frame_key in block.arrays else blanks(column, len(some))
            for (block, rows), some in blocks
        ]
        return joined([blanks(column, 0), *parts], ordered=True)

    def blocks(self, *, lengths: bool = False) -> list[tuple[Block, Any]]:
        """Each with where these rows are in it."""
        if lengths not in self._blocks:
            blocks = ((block_of(self.version, block, lengths=lengths), some) for block, some in self.by_block.items())
            self._blocks[lengths] = [(block, _places(some, block.first)) for block, some in blocks]
        return self._blocks[lengths]


def snapshot(version: DatasetVersion, numbers: Numbers | None = None) -> DatasetVersion:
    """Of an open version, or of a snapshot's. The numbers ascend; any that it lacks are left out. Never save it."""
    version = version.frozen.version if version.frozen else version
    if numbers is None:
        return _standing_for(version, np.arange(version.start, version.stop), f"all at {version.revision}")
    numbers = numbers[slice(*numbers.searchsorted([version.start, version.stop]))].astype(np.int64, copy=False)
    return _standing_for(version, numbers, f"{xxh3_64_hexdigest(numbers.data)} at {version.revision}")


def frozen_of(version: DatasetVersion) -> Frozen:
    assert version.frozen is not None
    return version.frozen


def _standing_for(version: DatasetVersion, numbers: Numbers, mark: str) -> DatasetVersion:
    made = copy(version)
    made.uid, made.frozen = uuid5(version.uid, mark), Frozen(version, numbers)
    made.rows, made.size = len(numbers), version.size * len(numbers) // max(1, version.rows)
    return made


def _places(numbers: Numbers, first: int) -> slice | Numbers:
    lowest, highest = int(numbers[0]) - first, int(numbers[-1]) - first
    return slice(lowest, highest + 1) if highest - lowest + 1 == len(numbers) else numbers - first


def _without_unused(part: Any) -> Any:
    is_sparse = isinstance(part, pd.Categorical) and len(part.categories) > max(100, len(part))
    return part.remove_unused_categories() if is_sparse else part


def columns_in_use(version: DatasetVersion, positions: NDArray[np.intp]) -> list[Column]:
    """Those in which some of these rows has a value. An open dataset has every column that any row ever had."""
    if not version.frozen:
        return version.columns
    some = frozen_of(snapshot(version, version.frozen.numbers[positions]))
    filled = {each: some.column(each.frame_key) for each in version.columns}
    return [
        each
        for each, values in filled.items()
        if (values if each.type is ValueType.LONG_TEXT else ~pd.isna(values)).any()
    ]
