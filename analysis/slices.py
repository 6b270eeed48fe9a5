"""Weak spots: slices of one or two conditions whose scores are worse than the other rows'.

Every slice is tested on every measure, and the Benjamini-Yekutieli rule, which holds however slices overlap,
limits false discoveries. Then the clearest is taken, and the next only if it is still weak without those rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from math import isqrt, log, prod

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincc, stdtr

from analysis.cores import on_all_cores
from analysis.fields import Field, FieldKind, Mask, Rows
from analysis.filters import Condition, Range
from analysis.intervals import ALPHA, Clusters, Estimate, Numbers, spread_of
from analysis.levels import MOST_RANGES, is_rest, levels_of
from analysis.measures import Measure, without_missing

FEWEST_ROWS = 10
SMALLEST_EFFECT = 0.1  # Standard deviations.
MOST_VALUES = 200  # Of one field.
MOST_FIELDS, MOST_PAIRED_FIELDS = 60, 12
MOST_SPOTS = 12
MOST_RETESTS = 40  # For each measure.
ROWS_PER_CELL = 16  # The fewest, on average, in a table of more than two fields.
PAIR_HANDICAP = 0.9  # One condition is preferred to two that do little better.
# Rows times tables times measures. Past it, the search is made on a random sample of the rows.
BUDGET, SMALLEST_SAMPLE = 20_000_000, 20_000


@dataclass(frozen=True)
class Spot:
    conditions: tuple[Condition, ...]
    measure: Measure
    rows: int
    inside: Estimate
    outside: Estimate
    weight: float  # Its rows times its gap, in standard deviations.
    is_confirmed: bool = True  # For a slice of changes: whether its own verdict is "worse".


@dataclass(frozen=True)
class Search:
    spots: list[Spot]
    tested: int = 0
    sample: int | None = None  # The rows searched, if not all.


@dataclass(frozen=True, eq=False)
class _Axis:
    """A field's levels, and the conditions that each take one or several of them."""

    field: Field
    codes: NDArray[np.uint8]
    conditions: list[Condition]
    takes: NDArray[np.bool_]  # Conditions by levels.

    @property
    def levels(self) -> int:
        return int(self.takes.shape[1])


Slice = tuple[tuple[_Axis, int], ...]


class _Badness:
    """A measure's scores as standard deviations from their mean, higher being worse, and 0 where there is none."""

    def __init__(self, measure: Measure, rows: Rows, clusters: Clusters | None) -> None:
        self.measure, values = measure, measure.values[rows]
        self.scored = ~np.isnan(values)
        given, groups = without_missing(values, None if clusters is None else clusters[rows])
        self.count, plain = len(given), spread_of(given)
        self.is_usable = bool(plain and plain.standard_error and self.count >= 2 * FEWEST_ROWS)
        if plain and self.is_usable:
            self.deviation = plain.standard_error * (self.count - 1) ** 0.5
            self.values = np.nan_to_num((values / self.deviation - plain.mean / self.deviation) * -measure.sign)
            self.squares = self.values**2
            self.skewness = float(np.einsum("i,i", self.squares, self.values)) / self.count
            low, high = given.min(), given.max()
            is_two_valued = np.count_nonzero(given == low) + np.count_nonzero(given == high) == self.count
            self.step = float(high - low) / self.deviation if is_two_valued else 0
            grouped = plain if groups is None else spread_of(given, groups)
            self.inflation = max(1, grouped.standard_error / plain.standard_error) if grouped else np.inf

    def test(self, inside: Numbers, among: Numbers) -> tuple[Numbers, Numbers]:
        """One-sided p-values, and z-scores to rank by. Each argument holds counts, sums and sums of squares.

        The sum of a slice drawn at random has a known mean, variance and skewness, which give a tail close to
        Fisher's exact one. That supposes the slice to be as spread as the rest, so Welch's test must agree.
        """
        (n, total, squares), (whole, whole_total, whole_squares) = inside, among
        rest = whole - n
        with np.errstate(all="ignore"):
            gap = total / n - (whole_total - total) / rest
            variance = (whole_squares / whole - (whole_total / whole) ** 2) * n * rest / (whole - 1)
            z = (total - n * whole_total / whole - self.step / 2) / np.sqrt(variance) / self.inflation
            lean = np.maximum(self.skewness * (rest - n) / (whole - 2) / np.sqrt(n * rest / (whole - 1)), 0.01)
            shape = 4 / (lean * self.inflation) ** 2
            p, promising = np.ones_like(z), (z > 1) & (gap >= SMALLEST_EFFECT) & (np.minimum(n, rest) >= FEWEST_ROWS)
            p[promising] = gammaincc(shape[promising], (shape + z * np.sqrt(shape))[promising])
            if not self.step:
                own = np.maximum(squares - total**2 / n, 0) / (n - 1) / n
                others = np.maximum(whole_squares - squares - (whole_total - total) ** 2 / rest, 0) / (rest - 1) / rest
                t = gap / np.sqrt(own + others) / self.inflation
                p[promising] = np.maximum(p[promising], stdtr(np.minimum(n, rest)[promising] - 1, -t[promising]))
        return p, z

    def totals(self, rows: Rows) -> Numbers:
        sums = [np.count_nonzero(self.scored[rows]), self.values[rows].sum(), self.squares[rows].sum()]
        return np.array(sums, np.float64)[:, None]


def weak_spots(
    measures: list[Measure], fields: list[Field], rows: Rows, clusters: Clusters | None = None, *, changes: bool = False
) -> Search:
    """If the measures are `changes` between two runs, a slice must also have really got worse."""
    measures, fields = [measure for measure in measures if measure.sign], fields[:MOST_FIELDS]
    if not measures or not fields:
        return Search([])
    positions = np.arange(len(measures[0].values))[rows]
    paired = min(len(fields), MOST_PAIRED_FIELDS)
    size = max(SMALLEST_SAMPLE, BUDGET // ((len(fields) + paired * (paired - 1) // 2) * len(measures)))
    sample = np.sort(np.random.default_rng(0).choice(positions, size, replace=False)) if size < len(positions) else rows
    axes = [axis for field in fields if (axis := _axis(field, sample))]
    scores = [each for each in on_all_cores(lambda one: _Badness(one, sample, clusters), measures) if each.is_usable]
    tested, cutoff, candidates = _discoveries(axes, scores)
    found = [(each, one) for each in scores for one in _distinct(each, candidates[each], cutoff)]
    found.sort(key=lambda spot: -float(spot[0].values[_members(spot[1])].sum()))
    spots: list[tuple[Slice, Spot]] = []
    for each, one in found:
        if len(spots) < MOST_SPOTS and not any(
            len(one) == len(other) and _says_no_more(one, other) for other, _ in spots
        ):
            spot = _measured(each, one, rows, clusters)
            if not changes or _got_worse(spot):
                spots.append((one, spot))
    ranked = sorted((spot for _, spot in spots), key=lambda spot: -spot.weight)
    return Search(ranked, tested, size if size < len(positions) else None)


def _axis(field: Field, rows: Rows) -> _Axis | None:
    levels = levels_of(field, rows, MOST_VALUES if field.kind is FieldKind.CATEGORY else MOST_RANGES)
    counts, each = levels.counts(), np.eye(len(levels.conditions), dtype=bool)
    options = [(condition, each[place]) for place, condition in enumerate(levels.conditions) if not is_rest(condition)]
    ranges = [condition for condition in levels.conditions if isinstance(condition, Range)]
    for place, start in enumerate(ranges[1:], 1):
        options.append((Range(field.key, high=start.low), each[:place].any(axis=0)))
        options.append((Range(field.key, low=start.low), each[place : len(ranges)].any(axis=0)))
    distinct = {takes.tobytes(): (condition, takes) for condition, takes in options}.values()
    kept = [option for option in distinct if FEWEST_ROWS <= counts[option[1]].sum() <= counts.sum() - FEWEST_ROWS]
    if not kept:
        return None
    return _Axis(field, levels.codes, [condition for condition, _ in kept], np.array([takes for _, takes in kept]))


def _discoveries(axes: list[_Axis], scores: list[_Badness]) -> tuple[int, float, dict[_Badness, list[Slice]]]:
    """The number of tests, the p-value that passes, and each measure's passing slices, clearest first."""
    tested, low = 0, []
    among = {each: each.totals(slice(None)) for each in scores}
    for some, tables in _slice_tables(axes, scores):
        for each, inside in zip(scores, tables, strict=True):
            sized = np.flatnonzero(np.minimum(inside[0], each.count - inside[0]) >= FEWEST_ROWS)
            p, z = each.test(inside[:, sized], among[each])
            tested += len(sized)
            rank = z * PAIR_HANDICAP ** (len(some) - 1)
            low.append((each, some, sized[p < ALPHA], p[p < ALPHA], rank[p < ALPHA]))
    ordered = np.sort(np.concatenate([p for *_, p, _ in low] or [np.empty(0)]))
    limits = np.arange(1, len(ordered) + 1) * ALPHA / (max(tested, 1) * (log(max(tested, 1)) + 1))
    cutoff = float(limits[ordered <= limits].max(initial=0))
    passing: dict[_Badness, list[tuple[float, Slice]]] = {each: [] for each in scores}
    for each, some, places, p, rank in low:
        best = np.flatnonzero(p <= cutoff)
        for at in best[np.argsort(-rank[best])[:MOST_RETESTS]]:
            within = np.unravel_index(places[at], [len(axis.conditions) for axis in some])
            passing[each].append((rank[at], tuple(zip(some, map(int, within), strict=True))))
    ranked = {each: [one for _, one in sorted(found, key=lambda one: -one[0])] for each, found in passing.items()}
    # Many true discoveries loosen the cutoff, and the slices that are left once those are set aside must not gain.
    return tested, min(cutoff, float(limits[0]) * MOST_SPOTS) if cutoff else 0, ranked


def _slice_tables(axes: list[_Axis], scores: list[_Badness]) -> Iterator[tuple[tuple[_Axis, ...], Numbers]]:
    """For each axis and each pair: by measure, the count, sum and sum of squares of every slice that they make."""
    done: set[tuple[_Axis, ...]] = set()
    for group in _groups(axes) if scores else ():
        joint = _joint_table(group, scores)
        for some in [*combinations(group, 1), *combinations(group, 2)]:
            if some not in done:
                done.add(some)
                table = joint.sum(tuple(2 + place for place, axis in enumerate(group) if axis not in some))
                table = table @ some[-1].takes.T
                yield some, (some[0].takes @ table if len(some) == 2 else table).reshape(len(scores), 3, -1)


def _groups(axes: list[_Axis]) -> list[tuple[_Axis, ...]]:
    """Every pair is in one of them. A pass over many rows costs more than adding up a table of several axes."""
    bundles: list[tuple[_Axis, ...]] = []
    for axis in axes[:MOST_PAIRED_FIELDS]:
        widest = isqrt(len(axis.codes) // ROWS_PER_CELL)
        fits = bundles and prod(each.levels for each in bundles[-1]) * axis.levels <= widest
        bundles.append((*bundles.pop(), axis) if fits else (axis,))
    paired = [first + second for first, second in combinations(bundles, 2)] or bundles
    return paired + [(axis,) for axis in axes[MOST_PAIRED_FIELDS:]]


def _joint_table(axes: tuple[_Axis, ...], scores: list[_Badness]) -> Numbers:
    """By measure, by count, sum and sum of squares, and by the level of each axis."""
    shape, cells = [axis.levels for axis in axes], axes[0].codes.astype(np.intp)
    for axis in axes[1:]:
        cells *= axis.levels
        cells += axis.codes
    total = partial(np.bincount, cells, minlength=prod(shape))
    everyone, tables = total(), []
    for each in scores:
        counts = everyone if each.count == len(cells) else total(each.scored)
        tables.append([counts, total(each.values), counts if each.step else total(each.squares)])
    return np.array(tables, np.float64).reshape(len(scores), 3, *shape)


def _distinct(scores: _Badness, candidates: list[Slice], cutoff: float) -> list[Slice]:
    chosen: list[Slice] = []
    remaining, among, retests = np.ones(len(scores.values), bool), scores.totals(slice(None)), 0
    for one in candidates:
        if any(_says_no_more(one, other) for other in chosen):
            continue
        if (retests := retests + 1) > MOST_RETESTS or len(chosen) == MOST_SPOTS:
            break
        members = np.flatnonzero(_members(one) & remaining)
        inside = scores.totals(members)
        if not chosen or scores.test(inside, among)[0][0] <= cutoff:
            chosen.append(one)
            remaining[members], among = False, among - inside
    return chosen


def _says_no_more(one: Slice, other: Slice) -> bool:
    """Whether it has each of the other's conditions, or another range of the same trend."""
    own = {axis: axis.conditions[place] for axis, place in one}

    def is_alike(first: Condition | None, second: Condition) -> bool:
        if isinstance(first, Range) and isinstance(second, Range):
            return not (first.low is second.high is None or first.high is second.low is None)
        return first == second

    return all(is_alike(own.get(axis), axis.conditions[place]) for axis, place in other)


def _members(one: Slice) -> Mask:
    found = np.ones(len(one[0][0].codes), bool)
    for axis, place in one:
        levels = np.flatnonzero(axis.takes[place])  # They are always neighbours.
        found &= (axis.codes >= int(levels[0])) & (axis.codes <= int(levels[-1]))
    return found


def _measured(scores: _Badness, one: Slice, rows: Rows, clusters: Clusters | None) -> Spot:
    """Its figures on all the rows, whether or not it was found in a sample."""
    conditions = tuple(axis.conditions[place] for axis, place in one)
    members = np.logical_and.reduce([axis.conditions[place].matches(axis.field)[rows] for axis, place in one])
    measure, groups = scores.measure.on(rows), None if clusters is None else clusters[rows]
    inside, outside = (
        measure.on(some).mean(None if groups is None else groups[some])
        for some in (np.flatnonzero(members), np.flatnonzero(~members))
    )
    assert inside is not None
    assert outside is not None
    weight = inside.count * abs(inside.mean - outside.mean) / scores.deviation
    return Spot(conditions, scores.measure, int(np.count_nonzero(members)), inside, outside, weight)


def _got_worse(spot: Spot) -> bool:
    nearest = spot.inside.high if spot.measure.sign > 0 else spot.inside.low
    return nearest is not None and nearest * spot.measure.sign < 0
