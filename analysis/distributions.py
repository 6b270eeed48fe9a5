"""A metric's distribution as a Plotly figure. Counting happens here, so a figure's size is fixed."""

from __future__ import annotations

from html import escape
from math import ceil, floor, log10
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from analysis.summary import Summary
from hive_sdk.contract import Direction
from hive_sdk.outcomes import Kind

MOST_BINS = 24
MOST_LABEL_BARS = 7
LONGEST_TICK = 14
LARGEST_DRAWN = 1e300  # Beyond this, a bar's far edge would overflow.

Figure = dict[str, Any]


def distribution(values: pd.Series[Any], summary: Summary, kind: Kind | None, direction: Direction) -> Figure | None:
    """Bars name a tone in `meta` rather than a colour, which the page takes from its theme."""
    if not summary["scored"]:
        return None
    if kind is Kind.LABEL:
        return _label_bars(summary)
    if kind is Kind.BOOLEAN:
        yes = round((summary["mean"] or 0) * summary["scored"])
        tones = {"higher": ["bad", "good"], "lower": ["good", "bad"], None: ["plain", "plain"]}[direction]
        return _category_bars(["no", "yes"], [summary["scored"] - yes, yes], tones)
    return _histogram(values.dropna().to_numpy().clip(-LARGEST_DRAWN, LARGEST_DRAWN))


def _label_bars(summary: Summary) -> Figure:
    shown = summary["labels"][:MOST_LABEL_BARS]
    names, counts = [share["label"] for share in shown], [share["count"] for share in shown]
    tones = ["plain"] * len(shown)
    if rest := summary["scored"] - sum(counts):
        names, counts, tones = [*names, "all others"], [*counts, rest], [*tones, "faint"]
    return _category_bars(names, counts, tones)


def _category_bars(names: list[str], counts: list[int], tones: list[str]) -> Figure:
    places = list(range(len(names)))
    ticks = [name if len(name) <= LONGEST_TICK else name[: LONGEST_TICK - 1] + "…" for name in names]
    # Plotly reads tags in any text that it draws.
    axis = {"tickvals": places, "ticktext": [escape(tick, quote=False) for tick in ticks]}
    return _bars(places, counts, [name[:100] for name in names], tones, width=1, axis=axis)


def _histogram(numbers: NDArray[np.float64]) -> Figure:
    lowest, highest = float(numbers.min()), float(numbers.max())
    if highest - lowest <= max(abs(lowest), abs(highest), 1e-290) * 1e-12:
        return _category_bars([f"{lowest:,.10g}"], [len(numbers)], ["plain"])
    whole = bool((numbers == np.floor(numbers)).all())
    step = _round_step(highest / MOST_BINS - lowest / MOST_BINS, whole)
    # The nudge keeps 0.15 in the bin that starts at 0.15, although 0.15 / 0.05 is just under 3.
    nudge = 1e-9
    first = floor(lowest / step + nudge)
    last = floor(highest / step + nudge) if whole else max(first, ceil(highest / step - nudge) - 1)
    bins = np.minimum(np.floor(numbers / step + nudge) - first, last - first).astype(np.intp)
    counts = np.bincount(bins, minlength=last - first + 1).tolist()
    starts = [index * step for index in range(first, last + 1)]
    if whole and step == 1:
        centres, names = starts, [f"{start:,.0f}" for start in starts]
    else:
        centres = [start + step / 2 for start in starts]
        names = [f"{start:,.12g} to {start + step - whole:,.12g}" for start in starts]
    axis = {"dtick": 1} if whole and highest - lowest <= 10 else {"nticks": 6}
    return _bars(centres, counts, names, ["plain"] * len(counts), width=step, axis=axis)


def _round_step(least: float, whole: bool) -> float:
    if whole and least <= 1:
        return 1.0
    power = 10.0 ** floor(log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _bars(
    places: list[Any],
    counts: list[int],
    names: list[str],
    tones: list[str],
    width: float,
    axis: dict[str, Any],
) -> Figure:
    total = sum(counts)
    bar = go.Bar(
        x=places,
        y=counts,
        width=width * 0.92,
        hovertext=[
            f"{escape(name, quote=False)}<br>{count:,} {'row' if count == 1 else 'rows'} ({count / total:.1%})"
            for name, count in zip(names, counts, strict=True)
        ],
        hoverinfo="text",
        meta=tones,
    )
    return {"data": [bar.to_plotly_json()], "layout": {"xaxis": axis}}
