"""A field cut into a few levels that do not overlap, each of which is a filter."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.fields import Field, FieldKind, Rows, category_counts
from analysis.filters import BLANK, Condition, OneOf, Range, number_text

SAMPLE = 20_000  # Values from which the cuts are chosen.
MOST_RANGES = 10
# NumPy's units of time, with the days that each lasts, and a week, which starts on a Monday.
_LAST_MOMENT = np.datetime64("9999-12-31T23:59")  # Often written for "never". A filter can name no later one.
_PERIODS = (("m", 1 / 1440), ("h", 1 / 24), ("D", 1), ("week", 7), ("M", 30), ("Y", 365))


@dataclass(frozen=True)
class Levels:
    conditions: list[Condition]
    codes: NDArray[np.uint8]  # For each row, its condition's place.

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.conditions))


def levels_of(field: Field, rows: Rows, most: int) -> Levels:
    """At most `most`, which is under 250, and two more for the blanks and the rest. Some may be empty."""
    values = field.values[rows]
    if field.kind is FieldKind.CATEGORY:
        return _commonest(field.key, values, most)
    blank = pd.isna(values)
    given = values[~blank] if blank.any() else values
    if field.kind is FieldKind.DATE:
        conditions, edges = _periods(field.key, given, most)
    else:
        conditions, edges = _ranges(field, given, most)
    codes = np.zeros(len(values), np.uint8)
    comparable = values.view(np.int64) if field.kind is FieldKind.DATE else values
    for edge in edges:
        codes += comparable >= edge
    codes[blank] = len(conditions)
    return Levels([*conditions, OneOf(field.key, (BLANK,))], codes)


def is_rest(condition: Condition) -> bool:
    return isinstance(condition, OneOf) and condition.negated


def level_name(condition: Condition) -> str:
    """Among its neighbours, a range need not say which of its ends it takes."""
    if isinstance(condition, Range):
        return condition.phrase().replace(" to under ", " to ")
    return "all others" if is_rest(condition) else condition.phrase()


def commonest_places(counts: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    """Ties keep their order."""
    present = np.flatnonzero(counts)
    return present[np.argsort(-counts[present], kind="stable")[:most]]


def _commonest(key: str, values: pd.Categorical, most: int) -> Levels:
    places = commonest_places(category_counts(values), most)
    names = [*values.categories[places], BLANK]
    recoded = np.full(len(values.categories) + 1, len(names), np.uint8)
    recoded[np.append(places, -1)] = np.arange(len(names))
    conditions: list[Condition] = [OneOf(key, (name,)) for name in names]
    return Levels([*conditions, OneOf(key, tuple(names), negated=True)], recoded.take(values.codes))


def _ranges(field: Field, values: NDArray[Any], most: int) -> tuple[list[Condition], list[Any]]:
    """Each of a few values by itself, or else ranges that hold about as many rows as each other."""
    sample = values if len(values) <= SAMPLE else values[np.random.default_rng(0).integers(len(values), size=SAMPLE)]
    distinct = np.unique(sample)
    if len(distinct) <= min(most, 2 * MOST_RANGES):
        distinct = np.union1d(distinct, values[~np.isin(values, distinct)])
    if len(distinct) <= min(most, 2 * MOST_RANGES):
        words = {0: "no", 1: "yes"} if field.kind is FieldKind.BOOLEAN else {}
        return [OneOf(field.key, (words.get(each) or number_text(each),)) for each in distinct], list(distinct[1:])
    parts = max(2, min(most, MOST_RANGES, len(values) // 20))
    quantiles = np.quantile(sample, np.arange(1, parts) / parts, method="inverted_cdf")
    inner = quantiles[quantiles > distinct[0]]
    cuts = np.unique(inner)
    edges = _rounded(cuts if len(cuts) else distinct[1:2], distinct[0])
    texts = [None, *map(number_text, edges), None]
    return [Range(field.key, low, high) for low, high in pairwise(texts)], edges


def _rounded(cuts: NDArray[Any], lowest: float) -> list[float]:
    """To the fewest digits that move no cut more than a third of the way to its neighbour."""
    below = np.diff(cuts, prepend=lowest)
    above = np.diff(cuts, append=np.inf)
    room = np.minimum(below, above) / 3
    return [
        next(short for digits in range(1, 18) if abs((short := float(f"{cut:.{digits}g}")) - cut) <= its_room)
        for cut, its_room in zip(cuts.tolist(), room.tolist(), strict=True)
    ]


def _periods(key: str, moments: NDArray[Any], most: int) -> tuple[list[Condition], list[Any]]:
    if not len(moments):
        return [], []
    ticks = moments.view(np.int64)
    first, last = np.array([ticks.min(), ticks.max()]).view(moments.dtype)
    days = (last.astype("M8[m]") - first.astype("M8[m]")) / np.timedelta64(1, "D")
    periods = _PERIODS[2:] if (moments[:SAMPLE] == moments[:SAMPLE].astype("M8[D]")).all() else _PERIODS
    name = next((name for name, length in periods if days / length <= most - 2), "Y")
    unit, step = ("D", 7) if name == "week" else (name, 1 + int(days / 365 / (most - 1)) * (name == "Y"))
    start, stop = first.astype(f"M8[{unit}]"), last.astype(f"M8[{unit}]")
    if name == "week":
        start = np.busday_offset(start, 0, roll="backward", weekmask="Mon")
    one: Any = np.array(1, f"m8[{unit}]")
    starts = np.arange(start, stop + one, step * one)
    # An hour is written with its minutes, so that it reads as a time.
    ends = [(each, min(each + (step - 1) * one, _LAST_MOMENT.astype(starts.dtype))) for each in starts]
    if unit == "h":
        ends = [(low.astype("M8[m]"), low.astype("M8[m]") + np.timedelta64(59, "m")) for low, _ in ends]
    texts = [[str(end).replace("T", " ") for end in both] for both in ends]
    edges = starts[1:].astype(moments.dtype).view(np.int64).tolist()
    return [Range(key, low, high, high_open=False) for low, high in texts], edges
