"""One metric's headline figures."""

import numpy as np

from analysis.fields import category_counts
from analysis.intervals import Clusters, Numbers, wilson
from analysis.levels import commonest_places
from analysis.measures import Measure
from analysis.status import Status
from hive_sdk.outcomes import Kind
from hive_sdk.replies import LabelShare, Summary

MOST_LABELS = 20
PERCENTILES = (5, 25, 50, 75, 95)


def summarize(measure: Measure, clusters: Clusters | None = None) -> Summary:
    scored, skipped, errors = (
        int(np.count_nonzero(measure.statuses == int(status)))
        for status in (Status.SCORED, Status.SKIPPED, Status.ERROR)
    )
    summary = Summary(
        mean=None, low=None, high=None, standard_error=None, scored=scored, skipped=skipped, errors=errors
    )
    if measure.kind is Kind.LABEL:
        summary["labels"] = _label_shares(measure, scored, clusters)
    elif found := measure.mean(clusters):
        summary["mean"], summary["standard_error"] = found.mean, found.standard_error
        summary["low"], summary["high"] = found.low, found.high
    return summary


def ordered_scores(values: Numbers) -> Numbers:
    """Sorted, without the missing ones."""
    ordered = np.sort(values)
    return ordered[: ordered.searchsorted(np.nan)]


def percentile(ordered: Numbers, percent: float) -> float:
    """Between the two nearest scores, as a spreadsheet's PERCENTILE is."""
    below, part = divmod((len(ordered) - 1) * percent / 100, 1)
    low, high = float(ordered[int(below)]), float(ordered[int(below) + (part > 0)])
    return low if low == high else low * (1 - part) + high * part


def _label_shares(measure: Measure, scored: int, clusters: Clusters | None) -> list[LabelShare]:
    counts, shares = category_counts(measure.values), []
    for place in commonest_places(counts, MOST_LABELS):
        label, count = str(measure.values.categories[place]), int(counts[place])
        low, high = wilson(count, scored) if scored > 1 else (None, None)
        if clusters is not None and (clustered := measure.share_of(label).mean(clusters)):
            low, high = clustered.low, clustered.high
        shares.append(LabelShare(label=label, count=count, share=count / scored, low=low, high=high))
    return shares
