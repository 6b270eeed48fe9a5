"""Several trials, raters or repeats of one row count as one row."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.intervals import Numbers

DIGITS = 14


def means_by(rows: NDArray[np.intp], values: Numbers, size: int) -> Numbers:
    """NaN for a row with no value. Three of 0.7 make 0.7, and not a hair less, which would miss a pass mark."""
    counts = np.bincount(rows, minlength=size)
    with np.errstate(all="ignore"):
        means = np.bincount(rows, values, size) / counts
        several = means[places := np.flatnonzero(counts > 1)]
        scale = 10 ** (DIGITS - 1 - np.floor(np.log10(np.abs(several))))
        rounded = np.round(several * scale) / scale
    if len(places):
        means[places] = np.where(np.isfinite(rounded), rounded, several)
        one = np.zeros(size)
        one[rows] = values
        are_alike = (np.bincount(rows, values != one[rows], size) == 0) & (counts > 1)
        means[are_alike] = one[are_alike]  # Rounding would take a third below a third.
    return means


def commonest_by(
    rows: NDArray[np.intp], labels: NDArray[np.object_], size: int
) -> tuple[NDArray[np.object_], NDArray[np.bool_]]:
    """With the rows that were a tie. That goes to the label that came first, which favours none."""
    votes = pd.Series(rows).groupby([rows, labels], sort=False).size()[::-1].sort_values(kind="stable")
    voted, commonest = votes.index.get_level_values(0).to_numpy(), np.full(size, np.nan, object)
    commonest[voted] = votes.index.get_level_values(1)
    leading = voted[(votes == votes.groupby(level=0).transform("max")).to_numpy()]
    return commonest, np.bincount(leading, minlength=size) > 1
