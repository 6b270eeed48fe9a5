"""The bars of a distribution. Each is a filter, and is counted by that filter, so a click gives just its rows."""

from dataclasses import dataclass
from itertools import pairwise
from math import ceil, floor, log10
from typing import Any

import numpy as np

from analysis.fields import category_counts
from analysis.filters import BLANK, OneOf, Range, number_text
from analysis.intervals import Numbers
from analysis.summary import percentile

MOST_BINS = 24
MOST_LABEL_BARS = 7
LARGEST_DRAWN = 1e300  # Beyond this, a bar's far edge would overflow.
TAIL = 1  # The percent of rows, at each end, that may be gathered into the last bar.


@dataclass(frozen=True)
class Bin:
    condition: OneOf | Range
    name: str
    centre: float
    counted_as: Range | None = None  # For a yes, a no or a single number, whose filter is not written as a range.

    @property
    def range(self) -> Range | None:
        return self.condition if isinstance(self.condition, Range) else self.counted_as


@dataclass(frozen=True)
class Bins:
    each: list[Bin]
    width: float = 1
    is_scale: bool = False  # Whether the centres are numbers on an axis, rather than places in a row.
    whole: bool = False
    is_period: bool = False  # Whether they are stretches of time, one after another.

    def counts(self, scores: Any) -> list[int]:
        """Of sorted numbers, or of a `pd.Categorical`."""
        if isinstance(scores, np.ndarray):
            return [each.range.count_in(scores) for each in self.each if each.range]
        counts, found = category_counts(scores), []
        for condition in (each.condition for each in self.each if isinstance(each.condition, OneOf)):
            places = scores.categories.get_indexer(condition.values)
            named = int(counts[places[places >= 0]].sum())
            found.append(int(counts.sum()) - named if condition.negated else named)
        return found


def label_bins(key: str, labels: list[str]) -> Bins:
    """`labels` are the commonest first."""
    shown = labels[:MOST_LABEL_BARS]
    bins = [Bin(OneOf(key, (label,)), label, place) for place, label in enumerate(shown)]
    if len(labels) > len(shown):
        bins.append(Bin(OneOf(key, (*shown, BLANK), negated=True), "all others", len(bins)))
    return Bins(bins)


def yes_no_bins(key: str, *ordered: Numbers) -> Bins:
    """A row with several trials holds their mean, which may be neither."""
    mixed = Range(key, "0", "1", low_open=True)
    between = [Bin(mixed, "mixed", 1)] if any(map(mixed.count_in, ordered)) else []
    no, yes = (_exactly(key, number) for number in (0, 1))
    return Bins(
        [Bin(OneOf(key, ("no",)), "no", 0, no), *between, Bin(OneOf(key, ("yes",)), "yes", 1 + len(between), yes)]
    )


def number_bins(key: str, *ordered: Numbers) -> Bins:
    """Round steps that suit all of these lists of sorted numbers. A few far values share the bar at their end."""
    lowest, highest = min(float(each[0]) for each in ordered), max(float(each[-1]) for each in ordered)
    start, stop = _drawn_range(lowest, highest, ordered)
    if stop - start <= max(abs(start), abs(stop), 1e-290) * 1e-10:
        only = Range(key, number_text(lowest), number_text(highest), high_open=False)
        return Bins([Bin(only, f"{lowest:,.10g}", 0)])
    whole = max(-start, stop) < 2**53 and all(map(_are_whole, ordered))
    step = _round_step(stop / MOST_BINS - start / MOST_BINS, whole)
    edges = [_edge(place, step) for place in range(floor(start / step) - 1, ceil(stop / step) + 3)]
    first = max(place for place, edge in enumerate(edges) if edge <= start)
    last = min(place for place, edge in enumerate(edges) if edge > stop or (edge == stop and not whole))
    bins: list[Bin] = []
    for low, high in pairwise(edges[first : last + 1]):
        is_first, is_last = not bins, high == edges[last]
        top = high - whole
        condition = Range(
            key,
            None if is_first and lowest < low else number_text(low),
            None if is_last and highest > top else number_text(top),
            high_open=not (whole or is_last),
        )
        bins.append(Bin(condition, condition.phrase(), low / 2 + top / 2))
    return Bins(bins, step, is_scale=True, whole=whole)


def change_bins(key: str, ordered: Numbers) -> Bins:
    """Mirrored around a bar for the rows that did not change."""
    changed = np.sort(np.abs(ordered[ordered != 0]))
    bins = [Bin(OneOf(key, ("0",)), "no change", 0, _exactly(key, 0))]
    if not len(changed):
        return Bins(bins)
    reach = _drawn_range(0, float(changed[-1]), [changed])[1]
    whole = reach < 2**53 and _are_whole(changed)
    step = _round_step(max(reach, 1e-290) / (MOST_BINS / 2), whole)
    has_zeros = len(changed) < len(ordered)
    bins = bins if has_zeros or whole else []  # An empty slot would look like a dip.
    count = max(1, ceil(reach / step - 1e-9))
    for place in range(1, count + 1):
        near, far = _edge(place - 1, step) + whole, _edge(place, step)
        is_open = place == count and changed[-1] > far
        up = Range(key, number_text(near), None if is_open else number_text(far), not whole, high_open=False)
        down = Range(key, None if is_open else number_text(-far), number_text(-near), high_open=not whole)
        centre = far if has_zeros or whole else far - step / 2
        bins = [Bin(down, down.phrase(), -centre), *bins, Bin(up, up.phrase(), centre)]
    return Bins(bins, step, is_scale=True, whole=whole)


def _drawn_range(lowest: float, highest: float, ordered: Any) -> tuple[float, float]:
    low, high = min(percentile(each, TAIL) for each in ordered), max(percentile(each, 100 - TAIL) for each in ordered)
    if low < high:
        lowest = low if low - lowest > high - low else lowest
        highest = high if highest - high > high - low else highest
    return float(np.clip(lowest, -LARGEST_DRAWN, LARGEST_DRAWN)), float(np.clip(highest, -LARGEST_DRAWN, LARGEST_DRAWN))


def _exactly(key: str, number: float) -> Range:
    return Range(key, number_text(number), number_text(number), high_open=False)


def _are_whole(numbers: Numbers) -> bool:
    return all((some == np.floor(some)).all() for some in (numbers[:: len(numbers) // 100 + 1], numbers))


def _edge(place: int, step: float) -> float:
    """0.15 rather than 0.15000000000000002."""
    return float(f"{place * step:.15g}")


def _round_step(least: float, whole: bool) -> float:
    if whole and least <= 1:
        return 1.0
    power = 10.0 ** floor(log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
