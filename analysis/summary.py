"""One metric's headline figures."""

from __future__ import annotations

from math import frexp, isfinite, ldexp
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.intervals import Interval, student, wilson
from analysis.status import Status
from hive_sdk.outcomes import Kind

MOST_LABELS = 20


class LabelShare(TypedDict):
    label: str
    count: int
    share: float
    low: float | None
    high: float | None


class Summary(TypedDict):
    mean: float | None
    low: float | None
    high: float | None
    scored: int
    skipped: int
    errors: int
    first_error: NotRequired[str | None]  # For the caller to add: frames hold no texts.
    labels: NotRequired[list[LabelShare]]  # The commonest first.


def summarize(values: pd.Series[Any], statuses: pd.Series[Any], kind: Kind | None) -> Summary:
    codes = statuses.to_numpy()
    scored, skipped, errors = (
        int(np.count_nonzero(codes == int(status))) for status in (Status.SCORED, Status.SKIPPED, Status.ERROR)
    )
    summary = Summary(mean=None, low=None, high=None, scored=scored, skipped=skipped, errors=errors)
    if kind is Kind.LABEL:
        summary["labels"] = _label_shares(values, scored)
    elif scored:
        summary["mean"], interval = _estimate(values.dropna().to_numpy(), kind)
        if interval:
            summary["low"], summary["high"] = interval
    return summary


def _estimate(numbers: NDArray[np.float64], kind: Kind | None) -> tuple[float, Interval | None]:
    count, lowest, highest = len(numbers), float(numbers.min()), float(numbers.max())
    if count == 1:
        return lowest, None
    if kind is Kind.BOOLEAN:
        yes = int(np.count_nonzero(numbers == 1))
        # A row with several trials holds their mean, which is no longer a yes or a no.
        if yes == np.count_nonzero(numbers):
            return yes / count, wilson(yes, count)
    if lowest == highest:
        return lowest, (lowest, highest)
    # Scaling by a power of two is exact, and keeps the squares of huge or tiny scores within a float.
    unit = ldexp(1, frexp(max(-lowest, highest))[1] - 1)
    scaled = numbers / unit
    low, high = (end * unit for end in student(scaled))
    return float(scaled.mean()) * unit, (low, high) if isfinite(low) and isfinite(high) else None


def _label_shares(labels: pd.Series[Any], scored: int) -> list[LabelShare]:
    counts = labels.value_counts(sort=False).sort_index().sort_values(ascending=False, kind="stable")
    shares = []
    for label, count in counts[counts > 0].head(MOST_LABELS).items():
        low, high = wilson(count, scored) if scored > 1 else (None, None)
        shares.append(LabelShare(label=str(label), count=count, share=count / scored, low=low, high=high))
    return shares
