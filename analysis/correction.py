"""What people would have said of all rows, from a judge's scores on all and their labels on a random few.

It is PPI++ (Angelopoulos, Duchi and Zrnic, 2023), with an interval that is widened for few labels.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.special import stdtrit

from analysis.intervals import SHARE, UPPER_QUANTILE, Interval, Numbers

FEWEST_LABELS = 20


@dataclass(frozen=True)
class Corrected:
    mean: float
    low: float
    high: float
    labels: int
    more_to_halve: int | None  # Labels. None if labelling every row would not do it.


@dataclass(frozen=True)
class _Moments:
    people: float  # Variances, and the covariance, on the labelled rows.
    judge: float
    shared: float
    judge_on_all: float
    judge_on_others: float
    rows: int
    unseen: float  # The squared mistakes that are counted in.

    def weight(self, labels: float) -> float:
        """How far the judge is to be trusted, from 0 to 1."""
        if not self.judge_on_all or labels >= self.rows:
            return 0
        return min(1, max(0, self.shared * (1 - labels / self.rows) / self.judge_on_all))

    def margin(self, labels: float) -> float:
        """A few labels may show none of the judge's rare mistakes, so some are counted in."""
        weight = self.weight(labels)
        residual = max(0, self.people - 2 * weight * self.shared + weight**2 * self.judge)
        variance = (residual * labels + self.unseen) / (labels - 1) / labels
        variance += weight**2 * self.judge_on_others / (self.rows - labels) if weight else 0
        return float(stdtrit(labels - 2, UPPER_QUANTILE)) * sqrt(variance)


def corrected(people: Numbers, judge: Numbers, ends: Interval) -> Corrected | None:
    """`people` is NaN on all but the sampled rows, and `judge` where it gave no score. None with too few labels."""
    is_labelled, is_judged = ~np.isnan(people), ~np.isnan(judge)
    if (count := int(np.count_nonzero(is_labelled))) < FEWEST_LABELS:
        return None
    if not is_judged.all():  # A constant says nothing of a row, and keeps it among those that the figure is of.
        judge = np.where(is_judged, judge, judge[is_judged].mean() if is_judged.any() else 0)
    labels, own, others = people[is_labelled], judge[is_labelled], judge[~is_labelled]
    moments = _Moments(
        float(labels.var()),
        float(own.var()),
        float(((labels - labels.mean()) * (own - own.mean())).mean()),
        float(judge.var(ddof=1)),
        float(others.var()) if len(others) else 0,
        len(people),
        1.25 if ends == SHARE else (ends[1] - ends[0]) ** 2 / 3,
    )
    weight, margin = moments.weight(count), moments.margin(count)
    mean = min(ends[1], max(ends[0], float(labels.mean() + (weight and weight * (others.mean() - own.mean())))))
    enough = (int(each) for each in np.geomspace(count, len(people), 300) if moments.margin(int(each)) <= margin / 2)
    more = None if (total := next(enough, None)) is None else int(float(f"{total - count:.2g}"))
    # As Wilson's does, it reaches further towards the middle of the scale, where the variance would be larger.
    pull = (ends[0] + ends[1] - 2 * mean) / (count + 4)
    low, high = mean - margin + min(0, pull), mean + margin + max(0, pull)
    return Corrected(mean, max(ends[0], low), min(ends[1], high), count, more)
