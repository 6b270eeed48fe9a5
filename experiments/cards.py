"""The top of a run's page: a card for each metric, and the share of rows that pass them all."""

from functools import cache, partial
from typing import Any

import numpy as np

from analysis.cores import on_all_cores
from analysis.filters import OneOf
from analysis.measures import STATUS_NAMES
from analysis.profiles import Profile, profile_of
from analysis.summary import summarize
from core.memo import Memo
from datasets.row_sets import SAME_INPUTS
from datasets.selection import Selection
from evaluators.presenting import card, headline
from experiments.pinned import saved_evaluator
from experiments.run_rows import RunRows, ScoredMetric, origin_of
from experiments.signals import drawn
from hive_sdk.outcomes import Kind

_kept, _profiles = Memo(256), Memo(2000)


def overview(source: RunRows, selection: Selection) -> dict[str, Any]:
    return _kept.get(
        ("overview", selection.key),
        lambda: {"cards": _cards(source, selection), "passes_all": _passes_all(source, selection)},
    )


def with_additions(cards: list[dict[str, Any]], source: RunRows, selection: Selection) -> list[dict[str, Any]]:
    """What may change while the run does not."""
    added: list[Any] = [found for _, found in drawn.send(RunRows, source=source, selection=selection)]
    saved = cache(saved_evaluator)  # An evaluator may have many metrics.
    current = [each.metric for each in source.metrics if not each.metric.scorer.is_retired]
    added.append({metric.id: {"saved": saved(metric.scorer)} for metric in current})
    return [
        each | {name: part for found in added for name, part in found.get(each["id"], {}).items()} for each in cards
    ]


def distinct_inputs(source: RunRows) -> int | None:
    """How many there are, if so many rows repeat one that intervals for independent rows would be too narrow."""

    def count() -> int | None:
        hashes = np.sort(source.groupings[SAME_INPUTS]())
        distinct = 1 + int(np.count_nonzero(hashes[1:] != hashes[:-1]))
        return distinct if 1 < distinct < 0.9 * source.size else None

    return _kept.get(("inputs", source.version.uid), count) if SAME_INPUTS in source.groupings else None


def _cards(source: RunRows, selection: Selection) -> list[dict[str, Any]]:
    rows, clusters, own_clusters = selection.rows, selection.clusters, selection.own_clusters

    def profiles(each: ScoredMetric) -> tuple[Profile, Profile | None]:
        whole = _profiles.get((each.key, selection.group), partial(profile_of, each.measure, clusters))
        return whole, profile_of(each.measure.on(rows), own_clusters, whole.bins) if selection.is_filtered else None

    return [
        {
            **card(each.measure, whole, filtered, selection.count),
            "id": each.metric.id,
            "note": each.note,
            "is_retired": each.metric.scorer.is_retired,
            "origin": origin_of(each.metric.scorer),
            "compared_with": each.metric.scorer.settings.get("column"),
            "with_status": {status: OneOf(source.status_keys[each.name], (status,)) for status in STATUS_NAMES},
        }
        for each, (whole, filtered) in zip(source.metrics, on_all_cores(profiles, source.metrics), strict=True)
    ]


def _passes_all(source: RunRows, selection: Selection) -> dict[str, Any] | None:
    if not (key := source.passes_all_key):
        return None
    summary = summarize(source.passes_all().on(selection.rows), selection.own_clusters)
    return {
        **headline(key, summary, Kind.BOOLEAN, selection.count),
        "checks": [measure.name for measure in source.checks],
        "passing": OneOf(key, ("yes",)),
        "failing": OneOf(key, ("no",)),
    }
