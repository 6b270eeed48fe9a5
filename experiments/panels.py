"""The panels under a run's cards: a breakdown or a scatter, the weak spots, and the errors by cause."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from django.http import QueryDict

from analysis import wording
from analysis.breakdowns import break_down, over_time
from analysis.fields import Field, FieldKind, Fields, Origin, category_counts
from analysis.filters import OneOf, in_words
from analysis.levels import commonest_places
from analysis.measures import Measure
from analysis.scatter import can_scatter, scatter
from analysis.slices import Spot, weak_spots
from analysis.whiskers import ruler_for
from core.memo import Memo
from datasets.filter_menu import field_groups
from datasets.selection import Selection
from experiments.run_report import spot_report
from experiments.run_rows import RunRows
from hive_sdk.outcomes import Kind

MOST_CAUSES = 8  # Of one metric.
MOST_LABELS = 20
MOST_TIMELINES = 12
SEARCHED_FOR_SPOTS = (Origin.METADATA, Origin.INPUT_LENGTH)
QUICK_CELLS = 600_000  # Rows times metrics times fields that are searched in a moment.
FIXED_ROWS = 2000  # A search of fewer takes as long.
FEWEST_FOR_RULER = 5  # The wide interval of a level with fewer rows would squeeze all the others.

_kept = Memo(256)


def chart_panel(source: RunRows, selection: Selection, query: QueryDict) -> dict[str, Any] | None:
    """The address names its `chart`, its `metric` and that metric's `label`, and the field that it is `by`."""
    measures = {each.name: each.measure for each in source.metrics if each.measure.kind}
    if not measures:
        return None
    plottable = [name for name, measure in measures.items() if can_scatter(measure)]
    is_scatter = query.get("chart") == "scatter" and len(plottable) > 1
    names = plottable if is_scatter else [*measures, *filter(None, [source.passes_all_key])]
    name = _chosen(query, "metric", names)
    panel = {"can_scatter": len(plottable) > 1, "is_scatter": is_scatter, "metrics": names, "metric": name}
    if is_scatter:
        by = _chosen(query, "by", others := [other for other in plottable if other != name])
        drawn = _kept.get(
            ("scatter", selection.key, name, by), lambda: _scatter(measures[by], measures[name], selection)
        )
        return {**panel, **drawn, "others": others, "by": by}
    field, label = source.fields.get(query.get("by", "")) or likeliest_field(source.fields), query.get("label", "")
    drawn = _kept.get(
        ("breakdown", selection.key, name, label, field.key),
        lambda: _breakdown(measures.get(name) or source.passes_all(), label, field, selection),
    )
    return {**panel, **drawn, "groups": field_groups(source.fields), "by": field.key, "field": field}


def timeline(source: RunRows, selection: Selection, field: Field) -> list[dict[str, str]]:
    """Each metric over a field of dates. A label metric is the share of its commonest label."""

    def draw(measure: Measure) -> dict[str, str]:
        drawn = _breakdown(measure, "", field, selection)
        return {"name": measure.name, "label": drawn["label"], "figure": drawn["figure"]}

    measures = [each.measure for each in source.metrics if each.measure.kind][:MOST_TIMELINES]
    return _kept.get(("timeline", selection.key), lambda: [each for each in map(draw, measures) if each["figure"]])


def is_quick(selection: Selection, metrics: int) -> bool:
    """Whether the weak spots can come with the page, rather than after it."""
    fields = len(selection.source.fields.of(*SEARCHED_FOR_SPOTS))
    return (
        max(selection.count, FIXED_ROWS) * metrics * max(fields, 4) <= QUICK_CELLS or ("spots", selection.key) in _kept
    )


def spots_panel(
    selection: Selection,
    measures: Callable[[], list[Measure]],
    *,
    changes: bool = False,
    left_out: Sequence[Field] = (),
    revised: Callable[[Spot], Spot] = lambda spot: spot,
) -> dict[str, Any]:
    """A comparison's measures are `changes`, and a slice is `revised` to what its own verdict would say."""

    def search() -> dict[str, Any]:
        fields, searched = selection.source.fields, measures()
        candidates = [each for each in fields.of(*SEARCHED_FOR_SPOTS) if each not in left_out]
        found = weak_spots(searched, candidates, selection.rows, selection.clusters, changes=changes)

        def figures(spot: Spot) -> dict[str, tuple[str, str]]:
            means = [(each.mean, each.low, each.high) for each in (spot.inside, spot.outside)]
            percent = spot.measure.kind is Kind.BOOLEAN
            worded = (
                [wording.change(*each, percent) for each in means]
                if changes
                else wording.side_by_side(*means, percent=percent)
            )
            return dict(zip(("inside", "outside"), worded, strict=True))

        lines = [
            {
                "conditions": spot.conditions,
                "words": " and ".join(in_words(condition, fields) for condition in spot.conditions),
                "metric": spot.measure.name,
                **figures(spot),
                "rows": spot.rows,
                "scored": spot.inside.count,
                "is_confirmed": spot.is_confirmed,
                "report": spot_report(spot),
            }
            for spot in map(revised, found.spots)
        ]
        has_direction = any(measure.sign for measure in searched)
        return {
            "lines": lines,
            "search": (found.tested, found.sample),
            "has_direction": has_direction,
            "left_out": [each.label for each in left_out],
        }

    return _kept.get(("spots", selection.key), search)


def errors_panel(source: RunRows, selection: Selection) -> list[dict[str, Any]]:
    """An error that befell a whole call is listed once, with all the metrics that it cost."""
    lines: dict[tuple[int, str, int], dict[str, Any]] = {}
    for each in source.metrics:
        if field := source.cause_fields.get(each.name):
            counts = category_counts(field.values[selection.rows])
            places = commonest_places(counts, MOST_CAUSES)
            causes = [str(field.values.categories[place]) for place in places]
            found = [
                (cause, OneOf(field.key, (cause,)), int(counts[at])) for cause, at in zip(causes, places, strict=True)
            ]
            if rest := int(counts.sum() - counts[places].sum()):
                found.append(("Other causes", OneOf(field.key, (*causes, ""), negated=True), rest))
            for cause, condition, rows in found:
                line = {"cause": cause, "condition": condition, "rows": rows, "metrics": []}
                lines.setdefault((each.metric.scorer_id, cause, rows), line)["metrics"].append(each.name)
    return sorted(lines.values(), key=lambda line: -line["rows"])


def _chosen(query: QueryDict, parameter: str, choices: list[str]) -> str:
    return next((choice for choice in choices if choice == query.get(parameter)), choices[0])


def likeliest_field(fields: Fields, left_out: Sequence[Field] = ()) -> Field:
    """Metadata with a few categories says the most at a glance."""
    metadata = [each for each in fields.of(Origin.METADATA) if each not in left_out]
    few = (each for each in metadata if each.kind is FieldKind.CATEGORY and 2 <= len(each.values.categories) <= 40)
    return next(few, None) or fields.of(Origin.INPUT_LENGTH, Origin.METADATA, Origin.OUTPUT_LENGTH, Origin.STATUS)[0]


def _breakdown(measure: Measure, label: str, field: Field, selection: Selection) -> dict[str, Any]:
    labels = measure.labels(MOST_LABELS) if measure.kind is Kind.LABEL else []
    if measure.kind is Kind.LABEL:
        label = label if label in labels else next(iter(labels), "")
        measure = measure.share_of(label)
    lines = break_down(measure, field, selection.rows, selection.clusters)
    figure = over_time(lines, measure.kind) if field.kind is FieldKind.DATE else None
    scored = [line.summary for line in lines if line.summary["mean"] is not None]
    total = sum(summary["scored"] for summary in scored)
    overall = sum((summary["mean"] or 0) * (summary["scored"] / total) for summary in scored) if total else None
    steady = [summary for summary in scored if summary["scored"] >= FEWEST_FOR_RULER] or scored
    ruler = ruler_for(
        [*(each["mean"] for each in scored), *(end for each in steady for end in (each["low"], each["high"]))]
    )
    shown = [
        {
            "name": line.name,
            "condition": line.condition,
            "estimate": wording.estimate(line.summary, measure.kind),
            "counts": wording.counts(line.summary),
            "whisker": ruler.whisker(line.summary["mean"], line.summary["low"], line.summary["high"], overall),
        }
        for line in lines
        if not figure or isinstance(line.condition, OneOf)
    ]
    return {"labels": labels, "label": label, "lines": shown, "figure": figure and json.dumps(figure)}


def _scatter(across: Measure, up: Measure, selection: Selection) -> dict[str, Any]:
    if not (found := scatter(across.on(selection.rows), up.on(selection.rows), selection.own_clusters)):
        return {}
    correlation = found.pearson and "{} ({})".format(*wording.coefficient(*found.pearson))
    return {"figure": json.dumps(found.figure), "rows": found.rows, "correlation": correlation}
