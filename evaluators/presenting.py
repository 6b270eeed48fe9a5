"""Scores as pages show them."""

import json
from typing import Any

from analysis import wording
from analysis.distributions import distribution, is_enlarged
from analysis.measures import Measure, passing_ends
from analysis.profiles import Profile
from core.text import shorten
from datasets.row_sets import CELL_CHARACTERS, Cell
from hive_sdk.contract import Passing
from hive_sdk.outcomes import Failure, Kind, Value
from hive_sdk.replies import Summary

SKIPPED, ERROR = Cell("skipped", "faint"), Cell("error", "error")


def passes(value: Value, direction: str | None, passing: Passing | None) -> bool | None:
    """None if nothing says."""
    kind = Kind.BOOLEAN if isinstance(value, bool) else Kind.NUMBER
    if not isinstance(value, bool | float) or not (ends := passing_ends(kind, direction, passing)):
        return None
    low, high = ends
    return (low is None or value >= low) and (high is None or value <= high)


def score_cell(value: Value, direction: str | None, passing: Passing | None, top: float | None = None) -> Cell:
    """`top` is the value that would fill the cell's bar."""
    if value is None or isinstance(value, Failure):
        return SKIPPED if value is None else ERROR
    if isinstance(value, str):
        return Cell(shorten(value, CELL_CHARACTERS))
    if isinstance(value, bool):
        text = "yes" if value else "no"
    else:  # Scores from 0 to 1 line up at two decimals, unless those would show a zero that is not one.
        text = f"{value:.2f}" if top == 1 and (value == 0 or value >= 0.005) else wording.number(value)
    mark, tone = {True: ("✓ ", "good"), False: ("✕ ", "bad"), None: ("", "")}[passes(value, direction, passing)]
    return Cell(mark + text, tone, None if top is None else 100 * value / top)


def headline(name: str, summary: Summary, kind: Kind | None, rows: int) -> dict[str, Any]:
    estimate, interval = wording.estimate(summary, kind)
    pending = rows - summary["scored"] - summary["skipped"] - summary["errors"]
    return {
        "name": name,
        "estimate": estimate,
        "interval": interval,
        "summary": summary,
        "pending": pending,
    }


def card(measure: Measure, whole: Profile, filtered: Profile | None = None, rows: int | None = None) -> dict[str, Any]:
    """`filtered` and `rows` are of the rows that a filter leaves."""
    shown, figure = filtered or whole, None
    if whole.bins:
        figure = json.dumps(distribution(measure, whole.bins, whole.counts, filtered.counts if filtered else None))
    return {
        **headline(measure.name, shown.summary, measure.kind, len(measure.values) if rows is None else rows),
        "figure": figure,
        "of_all": filtered and wording.estimate(whole.summary, measure.kind)[0],
        "is_enlarged": filtered and whole.bins and is_enlarged(whole.counts, filtered.counts),
        "percentiles": [(percent, wording.number(value)) for percent, value in shown.percentiles.items()],
        "median_interval": " to ".join(map(wording.number, shown.median_interval or ())),
        "passed": shown.passed and wording.estimate(shown.passed, Kind.BOOLEAN),
        "passing": measure.passing_range(),
    }
