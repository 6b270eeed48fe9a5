"""A metric's mean at each level of a field."""

from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from analysis import wording
from analysis.distributions import Figure, plain_text
from analysis.fields import Field, FieldKind, Rows
from analysis.filters import Condition, Range
from analysis.intervals import Clusters
from analysis.levels import level_name, levels_of
from analysis.measures import Measure
from analysis.summary import summarize
from hive_sdk.outcomes import Kind
from hive_sdk.replies import Summary

MOST_LINES = 40
MOST_PERIODS = 60
ROWS_PER_PERIOD = 10  # With fewer, on average, a line over time is all noise.


@dataclass(frozen=True)
class Line:
    condition: Condition
    rows: int
    summary: Summary

    @property
    def name(self) -> str:
        return level_name(self.condition)


def rows_by_level(field: Field, rows: Rows) -> list[tuple[Condition, NDArray[np.intp]]]:
    """As places among `rows`. Categories come commonest first, and other levels in their own order."""
    count = len(field.values) if isinstance(rows, slice) else len(rows)
    periods = min(MOST_PERIODS, max(12, count // ROWS_PER_PERIOD))
    levels = levels_of(field, rows, periods if field.kind is FieldKind.DATE else MOST_LINES)
    members = np.split(np.argsort(levels.codes, kind="stable"), levels.counts().cumsum()[:-1])
    return [(condition, some) for condition, some in zip(levels.conditions, members, strict=True) if len(some)]


def break_down(measure: Measure, field: Field, rows: Rows, clusters: Clusters | None = None) -> list[Line]:
    """For a number or a yes/no."""
    measure, chosen = measure.on(rows), None if clusters is None else clusters[rows]
    return [
        Line(condition, len(some), summarize(measure.on(some), None if chosen is None else chosen[some]))
        for condition, some in rows_by_level(field, rows)
    ]


def over_time(lines: list[Line], kind: Kind | None) -> Figure | None:
    dated = [
        (line.condition, line.summary)
        for line in lines
        if isinstance(line.condition, Range) and line.summary["mean"] is not None
    ]
    if not dated:
        return None
    figure = means_figure(
        [period.low for period, _ in dated],
        [summary for _, summary in dated],
        [period.phrase() for period, _ in dated],
        kind,
    )
    figure["data"][0]["customdata"] = [[str(period)] for period, _ in dated]
    ranges = [[period.low, *period.halves()] for period, _ in dated]
    # Around a lone point, Plotly would count milliseconds.
    ticks = {"tickvals": [ranges[0][0]], "ticktext": [ranges[0][0]]} if len(ranges) == 1 else {}
    figure["layout"] |= {"xaxis": {"type": "date", **ticks}, "meta": {"drag": {"x": {"ranges": ranges}}}}
    return figure


def means_figure(places: list[object], summaries: list[Summary], names: list[str], kind: Kind | None) -> Figure:
    """A line through means, each with its interval."""
    means = [summary["mean"] or 0 for summary in summaries]
    above, below = (
        [0 if (at := summary[end]) is None else abs(at - mean) for summary, mean in zip(summaries, means, strict=True)]
        for end in ("high", "low")
    )
    line = go.Scatter(
        x=places,
        y=means,
        mode="lines+markers",
        error_y={"array": above, "arrayminus": below, "width": 0, "thickness": 1.2},
        hovertext=[
            "{}<br>{} ({})<br>{}".format(plain_text(name), *wording.estimate(summary, kind), wording.counts(summary))
            for name, summary in zip(names, summaries, strict=True)
        ],
        hoverinfo="text",
        meta="plain",
    )
    axis = {"visible": True, "tickformat": ".2~%" if kind is Kind.BOOLEAN else ""}
    return {"data": [line.to_plotly_json()], "layout": {"yaxis": axis, "hovermode": "x"}}
