"""How two numbers move together, with Fisher's intervals."""

from math import atanh, sqrt, tanh
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from analysis.intervals import UPPER_QUANTILE, Clusters, Numbers, row_worth

Figure = tuple[float, float | None, float | None]  # With its 95% interval.


def pearson(first: Numbers, second: Numbers, clusters: Clusters | None) -> Figure | None:
    """None if either never varies."""
    if not (_varies(first) and _varies(second)):
        return None
    return _with_interval(_product_moment(first, second), 1, _independent_rows(first, second, clusters) - 3)


def correlations(first: Numbers, second: Numbers, clusters: Clusters | None) -> dict[str, Figure | None]:
    """With Bonett and Wright's variance for Spearman's, and Fieller's for Kendall's."""
    from scipy.stats import kendalltau

    if not (_varies(first) and _varies(second)):
        return dict.fromkeys(("pearson", "spearman", "kendall"))
    rows = _independent_rows(first, second, clusters)
    (first_places, first_ranks), (second_places, second_ranks) = _ranks(first), _ranks(second)
    ranked = _product_moment(first_ranks, second_ranks)
    return {
        "pearson": _with_interval(_product_moment(first, second), 1, rows - 3),
        "spearman": _with_interval(ranked, 1 + ranked**2 / 2, rows - 3),
        "kendall": _with_interval(kendalltau(first_places, second_places).statistic, 0.437, rows - 4),
    }


def _varies(values: Numbers) -> bool:
    return len(values) > 1 and bool(values.min() < values.max())


def _independent_rows(first: Numbers, second: Numbers, clusters: Clusters | None) -> float:
    return len(first) * (1 if clusters is None else row_worth(_standard(first) * _standard(second), clusters))


def _standard(values: Numbers) -> Numbers:
    scaled = values / max(values.max(), -values.min())  # Or the squares of huge ones would overflow.
    scaled -= scaled.mean()
    scaled /= sqrt(np.einsum("i,i", scaled, scaled) / len(scaled)) or 1
    return scaled


def _product_moment(first: Numbers, second: Numbers) -> float:
    return float(np.einsum("i,i", _standard(first), _standard(second))) / len(first)


def _ranks(values: Numbers) -> tuple[NDArray[Any], Numbers]:
    """Each value's place among the distinct ones, and its mean rank. Scores repeat, so hashing beats sorting."""
    places, distinct = pd.factorize(values, sort=True)
    counts = np.bincount(places)
    return places.astype(np.min_scalar_type(len(distinct))), (counts.cumsum() - (counts - 1) / 2)[places]


def _with_interval(value: float, variance: float, freedom: float) -> Figure:
    value = min(1.0, max(-1.0, float(value)))
    if freedom <= 0 or abs(value) > 1 - 1e-12:
        return value, None, None
    margin = float(ndtri(UPPER_QUANTILE)) * sqrt(variance / freedom)
    return value, tanh(atanh(value) - margin), tanh(atanh(value) + margin)
