"""One page of a sorted frame, without sorting all of it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def page_positions(column: pd.Series[Any], descending: bool, start: int, stop: int) -> NDArray[np.intp]:
    """The positions of rows `start` to `stop` in order. Ties keep their order, and missing values go last."""
    stop = min(stop, len(column))
    if start >= stop:
        return np.empty(0, np.intp)
    keys = _as_numbers(column)
    keys = np.where(column.isna(), np.inf, -keys if descending else keys)
    low = np.partition(keys, start)[start]
    high = np.partition(keys, stop - 1)[stop - 1]
    between = np.flatnonzero((keys >= low) & (keys <= high))
    before = int(np.count_nonzero(keys < low))
    return between[np.argsort(keys[between], kind="stable")][start - before : stop - before]


def _as_numbers(column: pd.Series[Any]) -> NDArray[np.float64]:
    if isinstance(column.dtype, pd.CategoricalDtype):  # Frames keep categories in order.
        return column.cat.codes.to_numpy().astype(np.float64)
    if column.dtype.kind == "M":
        return column.to_numpy().view(np.int64).astype(np.float64)
    return column.to_numpy(np.float64)
