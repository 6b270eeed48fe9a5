"""What differs between two versions of a dataset, row by row, in the columns that both have."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any
from uuid import uuid5

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from analysis.fields import categories
from analysis.pairing import ABSENT, PairBy, one_to_one, pair
from core.frame_cache import cached_frame
from datasets.columns import Column, ColumnRole, outermost, same_name, stored_text, with_role
from datasets.frames import REVISION, identity_of
from datasets.models import DatasetVersion
from datasets.stored import Positions, in_steps, read_batch, row_numbers, rows_per_read
from datasets.value_types import as_read

QUICK_SIZE = 40_000_000  # Characters that are compared in a moment.


class Change(StrEnum):
    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"


@dataclass(frozen=True)
class ColumnChanges:
    shared: list[tuple[Column, Column]]
    added: list[Column]
    removed: list[Column]

    @property
    def recast(self) -> list[tuple[Column, Column]]:
        return [(old, new) for old, new in self.shared if (old.role, old.type_word) != (new.role, new.type_word)]


def column_changes(before: DatasetVersion, after: DatasetVersion) -> ColumnChanges:
    """Columns are the same if their names are, apart from letter case and spacing."""
    old, shared, added = outermost(before.columns), [], []
    new = outermost(after.columns)
    for column in sorted(new, key=lambda each: (each.identity, each.name) not in {(o.identity, o.name) for o in old}):
        name = same_name(column.name, {each.name for each in old})
        if twins := sorted((each for each in old if each.name == name), key=lambda each: each.role is not column.role):
            old.remove(twins[0])
            shared.append((twins[0], column))
        else:
            added.append(column)
    return ColumnChanges(sorted(shared, key=lambda twins: new.index(twins[1])), added, old)


def row_changes(before: DatasetVersion, after: DatasetVersion) -> pd.DataFrame:
    """A line for each row that differs: its position `before` and `after`, its `change` and its changed `columns`."""
    return cached_frame(uuid5(after.uid, before.uid.hex), REVISION, lambda _: _compare(before, after))


def is_quick(before: DatasetVersion, after: DatasetVersion) -> bool:
    """Only the rows that they do not share are read, and only if each has some."""
    counts = list(map(len, _unshared(before, after)))
    size = sum(count * version.size // version.rows for count, version in zip(counts, (before, after), strict=True))
    return not all(counts) or size < QUICK_SIZE


def texts_of(version: DatasetVersion, positions: Positions, columns: list[Column]) -> list[list[str]]:
    """For each column. A blank and a missing cell are alike, and so are 1,5 and 1.5, and the kinds of line end."""
    batch = read_batch(version, positions)
    for column in filter(lambda each: each.is_in_metadata, columns):
        as_read(batch.metadata, column)
    return [[stored_text(cell).replace("\r\n", "\n") for cell in batch.cells_of(column)] for column in columns]


def _compare(before: DatasetVersion, after: DatasetVersion) -> pd.DataFrame:
    versions, shared = (before, after), column_changes(before, after).shared
    columns = [[twins[side] for twins in shared] for side in range(2)]
    left = _unshared(before, after)
    if shared and all(map(len, left)):  # Rows that are alike in everything are the same, wherever they stand.
        left, _ = _paired_off(left, [_content_hashes(*each) for each in zip(versions, left, columns, strict=True)])
    pairs = [np.empty(0, np.intp)] * 2
    if all(map(len, left)):
        mapped = [bool(with_role(version.columns, ColumnRole.ID)) for version in versions]
        old_rows, new_rows = identity_of(before, after), identity_of(after, before)
        by = PairBy.ID if not all(mapped) else pair(old_rows, new_rows, None).by
        ids, inputs = (old_rows.ids, new_rows.ids), (old_rows.inputs, new_rows.inputs)
        for keys in (ids, inputs) if by is PairBy.ID else (inputs,):
            left, found = _paired_off(left, [hashes[some] for hashes, some in zip(keys, left, strict=True)])
            pairs = [np.append(old, new) for old, new in zip(pairs, found, strict=True)]
    names = _changed_columns(versions, pairs, columns)
    differ = np.array(list(map(bool, names)), bool)
    removed, added = left
    lines = pd.DataFrame(
        {
            "before": np.concatenate([pairs[0][differ], np.full(len(added), ABSENT), removed]),
            "after": np.concatenate([pairs[1][differ], added, np.full(len(removed), ABSENT)]),
            "change": categories(np.repeat([0, 1, 2], [differ.sum(), len(added), len(removed)]), map(str, Change)),
            "columns": pd.Categorical([*filter(None, names), *[None] * (len(added) + len(removed))]),
        }
    )
    order = np.argsort(np.where(lines["after"] == ABSENT, lines["before"], lines["after"]), kind="stable")
    return lines.take(order).reset_index(drop=True)


def _unshared(before: DatasetVersion, after: DatasetVersion) -> list[Positions]:
    old, new = row_numbers(before), row_numbers(after)
    holders = np.zeros(max(old.max(), new.max()) + 1, np.int8)
    holders[old] = 1
    holders[new] += 1
    return [np.flatnonzero(holders[numbers] == 1) for numbers in (old, new)]


def _paired_off(left: list[Positions], keys: list[NDArray[Any]]) -> tuple[list[Positions], list[Positions]]:
    """Each side's positions that are still left, and those that have found a partner."""
    places = one_to_one(keys[0], keys[1])
    rest = [np.delete(some, taken) for some, taken in zip(left, places, strict=True)]
    return rest, [some[taken] for some, taken in zip(left, places, strict=True)]


def _content_hashes(version: DatasetVersion, positions: Positions, columns: list[Column]) -> NDArray[np.int64]:
    rows = (row for some in in_steps(version, positions) for row in zip(*texts_of(version, some, columns), strict=True))
    hashes = (xxh3_64_intdigest(b"\xff".join(map(str.encode, row))) for row in rows)
    return np.fromiter(hashes, np.uint64, len(positions)).view(np.int64)


def _changed_columns(
    versions: tuple[DatasetVersion, DatasetVersion], pairs: list[Positions], columns: list[list[Column]]
) -> list[str]:
    step, names = min(map(rows_per_read, versions)), []
    for start in range(0, len(pairs[0]), step):
        old, new = (texts_of(versions[side], pairs[side][start : start + step], columns[side]) for side in range(2))
        for row in range(len(pairs[0][start : start + step])):
            names.append(
                ", ".join(each.name for each, a, b in zip(columns[1], old, new, strict=True) if a[row] != b[row])
            )
    return names
