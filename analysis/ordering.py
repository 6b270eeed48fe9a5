"""One page of sorted rows, without sorting them all."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def page_positions(values: Any, descending: bool, start: int, stop: int) -> NDArray[np.intp]:
    """The positions of rows `start` to `stop` in order. Ties keep their order, and missing values go last."""
    stop = min(stop, len(values))
    if start >= stop:
        return np.empty(0, np.intp)
    keys = _as_numbers(values)
    keys = np.where(pd.isna(values), np.inf, -keys if descending else keys)
    low = np.partition(keys, start)[start]
    high = np.partition(keys, stop - 1)[stop - 1]
    between = np.flatnonzero((keys >= low) & (keys <= high))
    before = int(np.count_nonzero(keys < low))
    return between[np.argsort(keys[between], kind="stable")][start - before : stop - before]


def _as_numbers(values: Any) -> NDArray[np.float64]:
    if isinstance(values, pd.Categorical):  # Frames keep categories in order.
        values = values.codes
    return np.asarray(values.view(np.int64) if values.dtype.kind == "M" else values, np.float64)
