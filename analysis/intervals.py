"""95% intervals. `scipy.special` has the quantiles, and imports in a quarter of the time of `scipy.stats`."""

from math import sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

UPPER_QUANTILE = 0.975

Interval = tuple[float, float]


def wilson(successes: int, count: int) -> Interval:
    """For a share. Unlike the normal interval, it holds near 0 and 1 and on few rows."""
    z = float(ndtri(UPPER_QUANTILE))
    centre = (successes + z * z / 2) / (count + z * z)
    spread = z * sqrt(successes * (count - successes) / count + z * z / 4) / (count + z * z)
    return 0.0 if successes == 0 else centre - spread, 1.0 if successes == count else centre + spread


def student(values: NDArray[np.float64]) -> Interval:
    """For the mean of two or more numbers."""
    mean, count = float(values.mean()), len(values)
    spread = float(stdtrit(count - 1, UPPER_QUANTILE)) * float(values.std(ddof=1)) / sqrt(count)
    return mean - spread, mean + spread
