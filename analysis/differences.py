"""How far a metric moved between two sides, and the one rule that says whether that is more than chance."""

from dataclasses import dataclass, replace
from enum import StrEnum
from math import ceil, exp, hypot, isfinite, lgamma, log2, sqrt

import numpy as np
from scipy.special import bdtr, ndtri, stdtr, stdtrit

from analysis.intervals import (
    ALPHA,
    SHARE,
    UPPER_QUANTILE,
    Clusters,
    Estimate,
    Interval,
    Numbers,
    estimate,
    spread_of,
)
from analysis.measures import without_missing

POWER = 0.8
ROUNDING = 1e-12  # Means of the same scores in another order differ by less than this share.


class Verdict(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    CHANGED = "changed"  # For a metric with no direction.
    UNCLEAR = "unclear"


@dataclass(frozen=True)
class Difference:
    """The new mean less the base's."""

    base: Estimate
    new: Estimate
    difference: float
    low: float | None = None
    high: float | None = None
    standard_error: float | None = None
    freedom: float = 0
    p_value: float = 1
    rose: int = 0
    fell: int = 0
    is_paired: bool = True
    smallest_step: float = 0  # What one row's change adds to the mean, where every change is as large.
    # From `decide`.
    verdict: Verdict = Verdict.UNCLEAR
    adjusted_p_value: float = 1
    detectable: float | None = None  # The smallest true difference that four samples in five would show.

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)


def row_changes(base: Numbers, new: Numbers, *, averaged: bool) -> Numbers:
    """NaN where either is."""
    with np.errstate(over="ignore"):
        changes = np.clip(new - base, -np.finfo(float).max, np.finfo(float).max)
    if averaged:
        changes[np.abs(changes) <= ROUNDING * np.abs(base)] = 0
    return changes


def paired_difference(
    base: Numbers, new: Numbers, changes: Numbers, ends: Interval, clusters: Clusters | None = None
) -> Difference | None:
    """Over the rows that have a score on both sides. None if there are none."""
    both = ~np.isnan(changes)
    if not both.all():
        base, new, changes, clusters = (
            base[both],
            new[both],
            changes[both],
            None if clusters is None else clusters[both],
        )
    if not (count := len(changes)):
        return None
    rose, fell = int(np.count_nonzero(changes > 0)), int(np.count_nonzero(changes < 0))
    before, after = estimate(base, ends, clusters), estimate(new, ends, clusters)
    found = Difference(before, after, float((changes / count).sum()), rose=rose, fell=fell)
    if not (spread := spread_of(changes, clusters)):
        return found
    low, high = spread.interval()
    largest = max(float(changes.max()), -float(changes.min()))
    are_alike = np.count_nonzero(changes == largest) + np.count_nonzero(changes == -largest) == rose + fell
    is_yes_no = ends == SHARE and (are_alike and largest == 1 if largest else _are_yes_or_no(base))
    if is_yes_no:
        least = _paired_shares(rose, fell, count)
        low, high = least if clusters is None else (min(low, least[0]), max(high, least[1]))
    if clusters is None and are_alike:
        p_value = mcnemar(rose, fell)
    else:
        # However steady they are, k changes all point one way by chance once in 2 ** (k - 1) times.
        moved = rose + fell if clusters is None else int(np.count_nonzero(np.bincount(clusters, changes)))
        p_value = min(1.0, max(spread.p_value(), 2.0 ** (1 - moved)))
    if not (isfinite(low) and isfinite(high)):
        return found
    if low <= 0 <= high:  # So that a verdict never contradicts its interval.
        p_value = max(p_value, min(1.0, spread.p_value()), ALPHA)
    width = ends[1] - ends[0]
    return replace(
        found,
        difference=spread.mean,
        low=max(low, -width),
        high=min(high, width),
        standard_error=spread.standard_error,
        freedom=spread.freedom,
        p_value=p_value,
        smallest_step=(1 if is_yes_no else largest if are_alike else 0) / count,
    )


def unpaired_difference(base: Numbers, new: Numbers, ends: Interval, clusters: Clusters | None) -> Difference | None:
    """For independent samples. The interval combines the two sides' own, as Newcombe's (1998) does."""
    sides = [without_missing(values, clusters) for values in (base, new)]
    if not all(len(values) for values, _ in sides):
        return None
    before, after = (estimate(values, ends, groups) for values, groups in sides)
    found = Difference(before, after, gap := after.mean - before.mean, is_paired=False)
    if before.low is None or before.high is None or after.low is None or after.high is None:
        return found
    below = hypot(after.mean - after.low, before.high - before.mean)
    above = hypot(after.high - after.mean, before.mean - before.low)
    freedom = before.freedom + after.freedom
    quantile, margin = float(stdtrit(freedom, UPPER_QUANTILE)), below if gap > 0 else above
    p_value = 2 * float(stdtr(freedom, -quantile * abs(gap) / margin)) if margin else float(not gap)
    # The chance that a shuffle leaves the two sides wholly apart.
    apart = 2 * exp(lgamma(before.count + 1) + lgamma(after.count + 1) - lgamma(before.count + after.count + 1))
    return replace(
        found,
        low=gap - below,
        high=gap + above,
        standard_error=(below + above) / 2 / quantile,
        freedom=freedom,
        p_value=min(1.0, max(p_value, apart)),
    )


def mcnemar(rose: int, fell: int) -> float:
    """Exact, and two-sided."""
    return min(1.0, 2 * float(bdtr(min(rose, fell), rose + fell, 0.5))) if rose + fell else 1.0


def holm(p_values: list[float]) -> list[float]:
    """Adjusted, so that the chance of any false finding among them all is at most the level they are held to."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(np.argsort(p_values, kind="stable")):
        adjusted[place] = highest = min(1.0, max(highest, p_values[place] * (len(p_values) - rank)))
    return adjusted


def decide(differences: list[Difference], signs: list[int]) -> list[Difference]:
    """A difference is real if its p-value, adjusted by Holm's method for the number of metrics, is under 0.05."""
    adjusted = holm([each.p_value for each in differences])
    unclear, decided = sum(p_value >= ALPHA for p_value in adjusted), []
    for each, sign, p_value in zip(differences, signs, adjusted, strict=True):
        if p_value >= ALPHA:
            decided.append(replace(each, adjusted_p_value=p_value, detectable=_detectable(each, ALPHA / unclear)))
        else:
            verdict = Verdict.CHANGED if not sign else Verdict.BETTER if each.difference * sign > 0 else Verdict.WORSE
            decided.append(replace(each, adjusted_p_value=p_value, verdict=verdict))
    return decided


def _detectable(found: Difference, level: float) -> float | None:
    """None if these rows could have shown no difference at all, or say nothing of how scores vary."""
    fewest_changes = ceil(1 - log2(level))
    if found.standard_error is None or (found.is_paired and found.freedom + 1 < fewest_changes):
        return None
    errors = float(stdtrit(found.freedom, 1 - level / 2) + stdtrit(found.freedom, POWER))
    return max(errors * found.standard_error, fewest_changes * found.smallest_step) or None


def _are_yes_or_no(values: Numbers) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _paired_shares(rose: int, fell: int, count: int) -> Interval:
    """Bonett and Price's (2012): one more change each way keeps it honest when few rows changed."""
    centre = (rose - fell) / (count + 2)
    margin = float(ndtri(UPPER_QUANTILE)) * sqrt(((rose + fell + 2) / (count + 2) - centre**2) / (count + 2))
    return centre - margin, centre + margin
