"""Two metrics against each other: a point for each row, or a grid of counts when there are many."""

from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from analysis import correlation, wording
from analysis.bins import Bins
from analysis.distributions import Figure, Shape, draggable, plain_text, rows_text
from analysis.filters import OneOf, number_text, written
from analysis.intervals import Clusters
from analysis.measures import Measure
from hive_sdk.outcomes import Kind

MOST_POINTS = 1500


@dataclass(frozen=True)
class Scatter:
    figure: Figure
    rows: int
    pearson: correlation.Figure | None


def scatter(across: Measure, up: Measure, clusters: Clusters | None = None) -> Scatter | None:
    """For numbers and yes/nos, on the rows that have both. A point's `customdata` lists its filters."""
    both = ~(np.isnan(across.values) | np.isnan(up.values))
    if not both.any():
        return None
    if not both.all():
        across, up = across.on(np.flatnonzero(both)), up.on(np.flatnonzero(both))
    bins = Shape(across).bins(), Shape(up).bins()
    # Scores with few values would hide each other as points.
    is_coarse = any(not each.is_scale or (each.whole and each.width == 1) for each in bins)
    is_grid = is_coarse or len(up.values) > MOST_POINTS
    trace = _grid(across, up, *bins) if is_grid else _points(across, up)
    axes = [
        {"visible": True, "title": {"text": plain_text(measure.name, 30), "standoff": 4}, **_ticks(its_bins)}
        for measure, its_bins in zip((across, up), bins, strict=True)
    ]
    drag = {
        name: draggable(its_bins) if is_grid else {"key": written(measure.name)}
        for name, measure, its_bins in zip("xy", (across, up), bins, strict=True)
    }
    figure = {"data": [trace.to_plotly_json()], "layout": {"xaxis": axes[0], "yaxis": axes[1], "meta": {"drag": drag}}}
    return Scatter(
        figure,
        len(up.values),
        correlation.pearson(across.values, up.values, None if clusters is None else clusters[both]),
    )


def _points(across: Measure, up: Measure) -> go.Scatter:
    points, counts = np.unique(np.column_stack((across.values, up.values)), axis=0, return_counts=True)
    pairs = points.tolist()
    return go.Scatter(
        x=[x for x, _ in pairs],
        y=[y for _, y in pairs],
        mode="markers",
        marker={"size": np.minimum(5 * np.sqrt(counts), 22).round().tolist(), "opacity": 0.55, "line": {"width": 0}},
        hovertext=[
            f"{wording.number(x)}, {wording.number(y)}<br>{rows_text(count)}"
            for (x, y), count in zip(pairs, counts.tolist(), strict=True)
        ],
        hoverinfo="text",
        customdata=[
            [str(OneOf(across.name, (number_text(x),))), str(OneOf(up.name, (number_text(y),)))] for x, y in pairs
        ],
        meta="plain",
    )


def _grid(across: Measure, up: Measure, columns: Bins, lines: Bins) -> go.Heatmap:
    width = len(columns.each)
    cells = _places(up, lines).astype(np.int16) * width + _places(across, columns)
    counts = np.bincount(cells, minlength=width * len(lines.each)).reshape(-1, width).tolist()
    return go.Heatmap(
        x=[each.centre for each in columns.each],
        y=[each.centre for each in lines.each],
        z=[[round(sqrt(count), 1) or None for count in line] for line in counts],  # So that small counts still show.
        zmin=0,
        hovertext=[
            [
                f"{x.name}; {y.name}<br>{rows_text(count)}" if count else ""
                for x, count in zip(columns.each, line, strict=True)
            ]
            for y, line in zip(lines.each, counts, strict=True)
        ],
        customdata=[
            [
                [str(x.condition), str(y.condition)] if count else None
                for x, count in zip(columns.each, line, strict=True)
            ]
            for y, line in zip(lines.each, counts, strict=True)
        ],
        hoverinfo="text",
        hoverongaps=False,
        showscale=False,
        xgap=1,
        ygap=1,
        meta="plain",
    )


def _places(measure: Measure, bins: Bins) -> NDArray[np.uint8]:
    places = np.zeros(len(measure.values), np.uint8)
    for each in bins.each[1:]:
        if each.range and each.range.low is not None:
            low = float(each.range.low)
            places += measure.values > low if each.range.low_open else measure.values >= low
    return places


def _ticks(bins: Bins) -> dict[str, Any]:
    if bins.is_scale:
        return {"nticks": 6}
    return {"tickvals": [each.centre for each in bins.each], "ticktext": [each.name for each in bins.each]}


def can_scatter(measure: Measure) -> bool:
    return measure.kind in (Kind.NUMBER, Kind.BOOLEAN)
