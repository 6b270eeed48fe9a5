"""Which rows of two sides are about the same case: those with one id, or with the same inputs. Never by position."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.averaging import means_by
from analysis.fields import ALL_ROWS, Mask, Rows, categories
from analysis.intervals import Numbers

Hashes = NDArray[np.int64]  # 0 where a row has nothing to hash.
ABSENT = -1


class PairBy(StrEnum):
    ID = "id"
    INPUTS = "inputs"
    NOTHING = "nothing"  # The sides are independent samples.


class Standing(StrEnum):
    """How a case stands between the sides."""

    SAME = "unchanged"
    INPUTS_CHANGED = "with other inputs"
    TRUTH_CHANGED = "with other ground truth"
    ONLY_BASE = "only in the base"
    ONLY_NEW = "only in the new"


@dataclass(frozen=True)
class Identity:
    """One side's rows."""

    positions: NDArray[np.intp]  # In its dataset version.
    ids: Hashes
    inputs: Hashes
    truths: Hashes


@dataclass(frozen=True)
class Side:
    """One side's rows by case. A case may have none, one or several."""

    first: NDArray[np.intp]  # For each case, the position of its first row, or ABSENT.
    rows: Rows  # Its rows' positions.
    cases: NDArray[np.intp] | None = None  # Each of those rows' case. None if each row is the case of its position.
    repeats: int = 0  # Rows beyond the first of their case.

    def means(self, values: Numbers) -> Numbers:
        """Of each case's scored rows, or NaN."""
        if self.cases is None or not self.repeats:
            found: Numbers = self.common(values)
            return found
        values, size = values[self.rows], len(self.first)
        scored = ~np.isnan(values)
        return means_by(self.cases[scored], values[scored], size)

    def common(self, values: Any) -> Any:
        """The value that each case's rows share, or a blank."""
        if self.cases is None:
            return values
        first = self.first
        if self.repeats:
            plain = values.codes if isinstance(values, pd.Categorical) else values
            leaders: NDArray[np.intp] = first[self.cases]
            differs: Mask = plain[self.rows] != plain[leaders]
            mixed: NDArray[np.intp] = self.cases[differs]
            first = first.copy()
            first[mixed] = ABSENT
        return pd.api.extensions.take(values, first, allow_fill=True)

    def any(self, rows: Mask) -> Mask:
        if self.cases is None:
            return rows
        found = np.zeros(len(self.first), bool)
        found[self.cases[rows[self.rows]]] = True
        return found


@dataclass(frozen=True)
class Pairing:
    """The cases are the new side's, in its order, and then those that only the base has."""

    by: PairBy
    base: Side
    new: Side
    standings: pd.Categorical
    shared_ids: int = 0  # When pairing by inputs: how many rows of the new side have an id that the base has too.

    def counts(self) -> dict[Standing, int]:
        return dict(zip(Standing, np.bincount(self.standings.codes, minlength=len(Standing)).tolist(), strict=True))

    @property
    def is_paired(self) -> Mask:
        found: Mask = self.standings.codes < list(Standing).index(Standing.ONLY_BASE)
        return found

    def paired(self, rows: Rows = ALL_ROWS) -> int:
        """How many of these cases are on both sides."""
        return int(np.count_nonzero(self.is_paired[rows]))


def same_rows(count: int) -> Pairing:
    """Two runs over one version."""
    side = Side(np.arange(count), ALL_ROWS)
    return Pairing(PairBy.ID, side, side, categories(np.zeros(count, np.int8), map(str, Standing)))


def pair(base: Identity, new: Identity, by: PairBy | None, *, ids_are_own: bool = False) -> Pairing:
    """With no `by`, ids are used if they can be believed. `ids_are_own` says that Hive gave them out."""
    by_id = _cases(base.ids, new.ids) if by in (PairBy.ID, None) else None
    by_inputs = _cases(base.inputs, new.inputs) if by in (PairBy.INPUTS, None) else None
    shared_ids = 0
    if by_id and by_inputs:
        shared_ids, believed = _judge_ids(by_id, by_inputs, base, new, ids_are_own)
        by = PairBy.ID if believed else PairBy.INPUTS
    cases = (by_id if by is PairBy.ID else by_inputs) or _cases(base.ids * 0, new.ids * 0)
    size = int(max(each.max(initial=-1) for each in cases)) + 1
    sides = [_side(identity, its_cases, size) for identity, its_cases in zip((base, new), cases, strict=True)]
    differ = [
        _differ(size, cases, before, after) for before, after in ((base.inputs, new.inputs), (base.truths, new.truths))
    ]
    order = list(Standing)
    tests = {
        Standing.ONLY_BASE: sides[1].first == ABSENT,
        Standing.ONLY_NEW: sides[0].first == ABSENT,
        Standing.INPUTS_CHANGED: differ[0],
        Standing.TRUTH_CHANGED: differ[1],
    }
    codes = np.select(list(tests.values()), [np.int8(order.index(standing)) for standing in tests], np.int8(0))
    return Pairing(by or PairBy.NOTHING, sides[0], sides[1], categories(codes, map(str, Standing)), shared_ids)


def one_to_one(base: Hashes, new: Hashes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The places of rows with equal hashes. Where several share one, the first meets the first, and so on."""
    sides = [pd.DataFrame({"hash": hashes, "place": np.arange(len(hashes))})[hashes != 0] for hashes in (base, new)]
    before, after = (side.assign(turn=side.groupby("hash").cumcount()) for side in sides)
    pairs = before.merge(after, on=["hash", "turn"])
    return pairs["place_x"].to_numpy(), pairs["place_y"].to_numpy()


Cases = tuple[NDArray[np.intp], NDArray[np.intp]]


def _cases(base: Hashes, new: Hashes) -> Cases:
    keys = np.concatenate((new, base))
    lacking = np.flatnonzero(keys == 0)
    keys[lacking] = lacking  # No two are alike, and no hash is so small.
    codes = np.arange(len(keys)) if len(lacking) == len(keys) else pd.factorize(keys)[0]
    return codes[len(new) :], codes[: len(new)]


def _judge_ids(by_id: Cases, by_inputs: Cases, base: Identity, new: Identity, are_own: bool) -> tuple[int, bool]:
    """Row numbers and request ids may be shared by rows that have nothing in common."""
    size = len(base.ids) + len(new.ids)
    has_id, has_inputs = (np.bincount(cases[0], minlength=size)[cases[1]] > 0 for cases in (by_id, by_inputs))
    shared = int(np.count_nonzero(has_id))
    if not shared:
        return 0, False
    agrees = has_id & ~_differ(size, by_id, base.inputs, new.inputs)[by_id[1]]
    found_by_id = np.bincount(by_inputs[1][agrees], minlength=size)[by_inputs[1]] > 0
    missed, agreeing = np.count_nonzero(has_inputs & ~found_by_id), np.count_nonzero(agrees)
    if are_own:
        return shared, bool(shared >= missed)
    has_moved = (has_id & ~agrees & has_inputs).any()
    return shared, bool(not has_moved and 2 * agreeing >= shared and agreeing >= missed)


def _differ(size: int, cases: Cases, base: Hashes, new: Hashes) -> Mask:
    """For each case that has a hash on both sides. Of several rows the least stands for all, whatever their order."""
    least = np.full((2, size), np.iinfo(np.int64).max)
    for place, hashes in enumerate((base, new)):
        if not hashes.any():
            return np.zeros(size, bool)
        np.minimum.at(least[place], cases[place], hashes)
    found: Mask = least[0] != least[1]
    return found


def _side(identity: Identity, cases: NDArray[np.intp], size: int) -> Side:
    first = np.full(size, ABSENT)
    first[cases[::-1]] = identity.positions[::-1]
    return Side(first, identity.positions, cases, len(cases) - int(np.count_nonzero(first != ABSENT)))
