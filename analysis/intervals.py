"""A mean with its 95% interval. `scipy.special` has the quantiles, and imports much quicker than `scipy.stats`."""

from dataclasses import dataclass
from math import cbrt, frexp, inf, isfinite, ldexp, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr, stdtrit

ALPHA = 0.05
UPPER_QUANTILE = 1 - ALPHA / 2
FEWEST_FOR_SKEW = 5
SLIGHT_LEAN = 1 / 50  # Up to here Student's interval holds as it is, and anyone can check it in a spreadsheet.
FEWEST_FOR_ENDS = 10  # Fewer scores say too little about where their scale ends.

Interval = tuple[float, float]
Numbers = NDArray[np.float64]
Clusters = NDArray[np.intp]  # For each value, the number of the group that it shares a cause with.

UNBOUNDED: Interval = (-inf, inf)
SHARE: Interval = (0.0, 1.0)


@dataclass(frozen=True)
class Estimate:
    count: int
    mean: float
    low: float | None = None
    high: float | None = None
    standard_error: float | None = None
    freedom: float = 0


@dataclass(frozen=True)
class Spread:
    """How a mean varies from sample to sample."""

    mean: float
    standard_error: float
    freedom: float
    lean: float  # A sixth of the mean's skewness.

    def interval(self) -> Interval:
        """Student's, stretched on the side of a long tail as far as Hall's (1992) transformation asks."""
        t = float(stdtrit(self.freedom, UPPER_QUANTILE))
        below, above = max(t, self._skewed(t)), max(t, -self._skewed(-t))
        return self.mean - below * self.standard_error, self.mean + above * self.standard_error

    def p_value(self) -> float:
        """Of a true mean of zero. It is under 0.05 just when the interval leaves zero out."""
        if not self.standard_error:
            return 0.0 if self.mean else 1.0
        t, a = float(np.clip(self.mean / self.standard_error, -1e50, 1e50)), self.lean
        straightened = t + a + 2 * a * t**2 + 4 / 3 * a**2 * t**3
        return 2 * float(stdtr(self.freedom, -min(abs(t), max(0.0, straightened * np.sign(t)))))

    def _skewed(self, t: float) -> float:
        a = self.lean
        return (cbrt(1 + 6 * a * (t - a)) - 1) / (2 * a) if a else t


def spread_of(values: Numbers, clusters: Clusters | None = None) -> Spread | None:
    """None unless there are two values, or two clusters."""
    count = len(values)
    if count < 2:
        return None
    lowest, highest = float(values.min()), float(values.max())
    # Scaling by a power of two is exact, and keeps the cubes of huge or tiny scores within a float.
    unit = ldexp(1, frexp(max(-lowest, highest))[1] - 1)
    residuals = values / unit
    mean = lowest / unit if lowest == highest else float(residuals.mean())
    residuals -= mean
    units, freedom = count, count - 1.0
    if clusters is not None:
        sizes = np.bincount(clusters)
        residuals, sizes = np.asarray(np.bincount(clusters, residuals), np.float64)[sizes > 0], sizes[sizes > 0]
        # A few large clusters among many small ones are worth fewer than their number.
        units, freedom = len(sizes), max(1.0, count**2 / float(sizes @ sizes) - 1)
        if units < 2:
            return None
    # Not `@`, which would have BLAS start threads that cost more than they save.
    squares = float(np.einsum("i,i", residuals, residuals))
    cubes = float(np.einsum("i,i,i", residuals, residuals, residuals))
    variance = squares * units / (units - 1)
    shows_skew = units >= FEWEST_FOR_SKEW and squares > 1e-200
    lean = cubes * units**2 / ((units - 1) * (units - 2)) / variance**1.5 / 6 if shows_skew else 0
    return Spread(mean * unit, sqrt(variance) / count * unit, freedom, lean if abs(lean) > SLIGHT_LEAN else 0)


def estimate(values: Numbers, ends: Interval = UNBOUNDED, clusters: Clusters | None = None) -> Estimate:
    """For one or more values of a scale with these ends."""
    count = len(values)
    is_share = ends == SHARE and (yes := int(np.count_nonzero(values == 1))) == np.count_nonzero(values != 0)
    if is_share and clusters is None and count > 1:
        share = yes / count
        return Estimate(count, share, *wilson(yes, count), sqrt(share * (1 - share) / (count - 1)), count - 1.0)
    if (spread := spread_of(values, clusters)) is None:
        return Estimate(count, float((values / count).sum()))
    if clusters is not None and spread.freedom == count - 1:  # Each cluster has one row.
        return estimate(values, ends)
    mean = yes / count if is_share else spread.mean
    low, high = _clustered_share(mean, count, spread) if is_share else spread.interval()
    if not (isfinite(low) and isfinite(high)):
        return Estimate(count, mean)
    return Estimate(count, mean, max(low, ends[0]), min(high, ends[1]), spread.standard_error, spread.freedom)


def natural_ends(values: Numbers) -> Interval:
    """Scores that are never negative are taken to stop at 0, and at 1 if they never pass it. NaN is ignored."""
    count = len(values) - np.count_nonzero(np.isnan(values))
    if count and count == np.count_nonzero(values == 0) + np.count_nonzero(values == 1):
        return SHARE
    if count < FEWEST_FOR_ENDS or np.fmin.reduce(values) < 0:
        return UNBOUNDED
    return SHARE if np.fmax.reduce(values) <= 1 else (0.0, inf)


def wilson(successes: float, count: float) -> Interval:
    """For a share. Unlike the normal interval, it holds near 0 and 1 and on few rows."""
    z = float(ndtri(UPPER_QUANTILE))
    centre = (successes + z * z / 2) / (count + z * z)
    spread = z * sqrt(successes * (count - successes) / count + z * z / 4) / (count + z * z)
    return 0.0 if successes == 0 else centre - spread, 1.0 if successes == count else centre + spread


def _clustered_share(share: float, count: int, spread: Spread) -> Interval:
    """Wilson's, for the number of independent rows that would tell as much (Korn and Graubard, 1998)."""
    worth = share * (1 - share) / spread.standard_error**2 if spread.standard_error else spread.freedom + 1
    worth = min(count, worth * float(ndtri(UPPER_QUANTILE) / stdtrit(spread.freedom, UPPER_QUANTILE)) ** 2)
    return wilson(share * worth, worth)


def row_worth(values: Numbers, clusters: Clusters) -> float:
    """The share of an independent row that each row is worth."""
    alone, grouped = spread_of(values), spread_of(values, clusters)
    if not (alone and grouped and grouped.standard_error):
        return 1
    return min(1, (alone.standard_error / grouped.standard_error) ** 2)
