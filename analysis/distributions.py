"""Distributions as Plotly figures. Counting happens here, so a figure's size is fixed.

A trace names tones in `meta` rather than colours, which the page takes from its theme. Each point's `customdata`
lists its filters, and the layout's `meta` says how a drag becomes one.
"""

from html import escape
from typing import Any

import plotly.graph_objects as go

from analysis.bins import MOST_LABEL_BARS, Bins, change_bins, label_bins, number_bins, yes_no_bins
from analysis.filters import OneOf, written
from analysis.intervals import Numbers
from analysis.measures import Measure
from analysis.summary import ordered_scores
from hive_sdk.outcomes import Kind

LONGEST_TICK = 14
FAINTEST = 0.1  # Filtered bars lower than this, beside those of all rows, get a scale of their own.

Figure = dict[str, Any]


class Shape:
    """A measure's scores, in the form that bins count."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure
        self.scores = measure.values if measure.kind is Kind.LABEL else ordered_scores(measure.values)

    def bins(self, *others: Shape) -> Bins:
        """It must have a score. The bins also suit the others."""
        name, shapes = self.measure.name, [shape for shape in (self, *others) if len(shape.scores)]
        if self.measure.kind is Kind.LABEL:
            labels = [label for shape in shapes for label in shape.measure.labels(MOST_LABEL_BARS + 1)]
            return label_bins(name, list(dict.fromkeys(labels)))
        make = yes_no_bins if self.measure.kind is Kind.BOOLEAN else number_bins
        return make(name, *(shape.scores for shape in shapes))


def distribution(measure: Measure, bins: Bins, of_all: list[int], filtered: list[int] | None = None) -> Figure:
    """The filtered rows are drawn over all rows."""
    tones = _tones(measure, bins)
    if filtered is None:
        return _figure(bins, [_bars(bins, of_all, tones, _hover(bins, {"": of_all}))])
    behind = _bars(bins, of_all, ["faint"] * len(tones), _hover(bins, {"filtered: ": filtered, "all: ": of_all}))
    figure = _figure(bins, [behind, _bars(bins, filtered, tones)])
    if is_enlarged(of_all, filtered):
        figure["data"][1]["yaxis"] = "y2"
        figure["layout"]["yaxis2"] = {"overlaying": "y", "range": [0, 1.5 * max(filtered)]}
    return figure


def is_enlarged(of_all: list[int], filtered: list[int]) -> bool:
    return 0 < max(filtered) < FAINTEST * max(of_all)


def overlay(base: Measure, new: Measure) -> Figure:
    """Each side's shares, the new one's in front. A bar filters by the new score."""
    shapes = Shape(base), Shape(new)
    bins = shapes[1].bins(shapes[0])
    before, after = (bins.counts(shape.scores) for shape in shapes)
    hover, count = _hover(bins, {"base: ": before, "new: ": after}), len(bins.each)
    behind = _bars(bins, [each / sum(before) for each in before], ["faint"] * count, hover)
    figure = _figure(bins, [behind, _bars(bins, [each / sum(after) for each in after], ["plain"] * count, width=0.5)])
    figure["layout"]["yaxis"] = {"tickformat": "~%"}
    return figure


def changes(key: str, differences: Numbers, sign: int, *, is_yes_no: bool) -> Figure:
    """How far each row moved, toned by whether that is better."""
    ordered = ordered_scores(differences)
    bins = change_bins(key, ordered)
    counts = bins.counts(ordered)
    tones = [
        "faint" if not each.centre else "plain" if not sign else "good" if each.centre * sign > 0 else "bad"
        for each in bins.each
    ]
    figure = _figure(bins, [_bars(bins, counts, tones, _hover(bins, {"": counts}))])
    if is_yes_no:
        figure["layout"]["xaxis"] = {"tickvals": [-1, 0, 1], "ticktext": ["to no", "the same", "to yes"]}
    return figure


def draggable(bins: Bins) -> dict[str, Any]:
    """What a drag along an axis needs: each bin's place, and the pieces from which its filter is put together."""
    if all(each.range for each in bins.each):
        return {
            "reach": bins.width / 2,
            "ranges": [[each.centre, *each.range.halves()] for each in bins.each if each.range],
        }
    named = [
        (each.centre, each.condition)
        for each in bins.each
        if isinstance(each.condition, OneOf) and not each.condition.negated
    ]
    return {
        "reach": 0.5,
        "key": written(named[0][1].key),
        "values": [[at, written(one.values[0])] for at, one in named],
    }


def plain_text(text: str, length: int = 100) -> str:
    """Plotly reads tags in any text that it draws."""
    return escape(text if len(text) <= length else text[: length - 1] + "…", quote=False)


def rows_text(count: int) -> str:
    return f"{count:,} {'row' if count == 1 else 'rows'}"


def _tones(measure: Measure, bins: Bins) -> list[str]:
    passing = measure.passing_range() if measure.kind is Kind.BOOLEAN else None
    if not passing:
        return ["plain"] * len(bins.each)
    yes_passes = passing.low is not None and float(passing.low) > 0
    tones = {"yes": "good" if yes_passes else "bad", "no": "bad" if yes_passes else "good"}
    return [tones.get(each.name, "plain") for each in bins.each]


def _hover(bins: Bins, counts: dict[str, list[int]]) -> list[str]:
    return [
        plain_text(each.name)
        + "".join(
            f"<br>{name}{rows_text(some[place])} ({some[place] / max(1, sum(some)):.1%})"
            for name, some in counts.items()
        )
        for place, each in enumerate(bins.each)
    ]


def _bars(
    bins: Bins, heights: list[int] | list[float], tones: list[str], hover: list[str] | None = None, width: float = 0.92
) -> dict[str, Any]:
    """Only the trace with the hover texts answers to the pointer."""
    bar = go.Bar(x=[each.centre for each in bins.each], y=heights, width=bins.width * width, meta=tones)
    bar.hoverinfo = "text" if hover else "skip"
    if hover:
        bar.hovertext = hover
        bar.customdata = [[str(each.condition)] for each in bins.each]
    trace: dict[str, Any] = bar.to_plotly_json()
    return trace


def _figure(bins: Bins, traces: list[dict[str, Any]]) -> Figure:
    axis: dict[str, Any]
    if bins.is_scale:
        axis = {"dtick": 1} if bins.whole and bins.width == 1 and len(bins.each) <= 11 else {"nticks": 6}
    elif bins.is_period:
        shown = bins.each[len(bins.each) // 6 :: len(bins.each) * 2 // 3 or 1]
        axis = {
            "tickvals": [each.centre for each in shown],
            "ticktext": [each.name.partition(" to ")[0] for each in shown],
        }
    else:
        length = LONGEST_TICK if len(bins.each) <= 3 else max(3, 32 // len(bins.each))
        names = [plain_text(each.name, length) for each in bins.each]
        axis = {"tickvals": [each.centre for each in bins.each], "ticktext": names}
    layout = {"xaxis": axis, "barmode": "overlay", "hovermode": "x", "meta": {"drag": {"x": draggable(bins)}}}
    return {"data": traces, "layout": layout}
