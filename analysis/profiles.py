"""All that a card says of one measure on some rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrik

from analysis.bins import Bins
from analysis.distributions import Shape
from analysis.intervals import UPPER_QUANTILE, Clusters, Interval, Numbers
from analysis.measures import Measure
from analysis.summary import PERCENTILES, percentile, summarize
from hive_sdk.outcomes import Kind
from hive_sdk.replies import Summary


@dataclass(frozen=True)
class Profile:
    summary: Summary
    bins: Bins | None
    counts: list[int]
    percentiles: dict[int, float]
    median_interval: Interval | None
    passed: Summary | None  # For a number with a passing range.


def profile_of(measure: Measure, clusters: Clusters | None = None, bins: Bins | None = None) -> Profile:
    """Filtered rows are counted in the `bins` of all rows."""
    summary, shape = summarize(measure, clusters), Shape(measure)
    bins = bins or (shape.bins() if summary["scored"] else None)
    is_number = measure.kind is Kind.NUMBER and summary["scored"] > 0
    passed = measure.passed() if is_number else None
    return Profile(
        summary,
        bins,
        bins.counts(shape.scores) if bins else [],
        {percent: percentile(shape.scores, percent) for percent in PERCENTILES} if is_number else {},
        _median_interval(shape.scores) if is_number and clusters is None else None,
        summarize(passed, clusters) if passed else None,
    )


def _median_interval(ordered: Numbers) -> Interval | None:
    """Between two of the scores, by the binomial rule. Fewer than six have none."""
    if len(ordered) < 6:
        return None
    outside = int(np.floor(bdtrik(1 - UPPER_QUANTILE, len(ordered), 0.5)))
    return float(ordered[outside]), float(ordered[-1 - outside])
