"""Scores as pages show them, and what the editor's test pane says of a trial."""

import difflib
import json
import re
from typing import Any

import numpy as np
import pandas as pd

from analysis import wording
from analysis.distributions import distribution, is_enlarged
from analysis.measures import Measure, passing_ends
from analysis.profiles import Profile, profile_of
from analysis.status import Status
from core.text import shorten
from datasets.columns import cell_text
from datasets.row_sets import CELL_CHARACTERS, Cell
from evaluators.sandbox.child import Rows
from evaluators.trials import Trial, TrialMetric
from hive_sdk.contract import Passing
from hive_sdk.outcomes import Failure, Kind, Value
from hive_sdk.replies import Summary

SKIPPED, ERROR = Cell("skipped", "faint"), Cell("error", "error")
MOST_LISTED = 25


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


def one_row(trial: Trial) -> dict[str, Any]:
    results = []
    for metric in trial.metrics:
        (value, explanation), *_ = metric.results.values()
        error = value.reason if isinstance(value, Failure) else ""
        verdict = passes(value, metric.traits.direction, _passing(metric))
        results.append(
            {
                "name": metric.name,
                "cell": _cell(metric, value),
                "passes": verdict,
                "error": error,
                "explanation": explanation,
            }
        )
    return {
        "results": results,
        "error_line": next(filter(None, (error_line(str(result["error"])) for result in results)), None),
        "functions": [] if trial.verdicts else list(dict.fromkeys(metric.traits.name for metric in trial.metrics)),
        "printed": trial.printed,
        "milliseconds": trial.seconds * 1000,
        "verdict": next(iter(trial.verdicts), None),
    }


def error_line(message: str) -> int | None:
    match = re.match(r"Line (\d+): ", message)
    return int(match[1]) if match else None


def many_rows(trial: Trial, saved: Trial | None, rows: Rows) -> dict[str, Any]:
    """The distributions, then the rows that differ from the saved version, then errors, then the rest."""
    before = {metric.name: metric for metric in saved.metrics} if saved else {}
    lines, by_number = [], dict(rows)
    for number in trial.numbers:
        changes = [_change(metric, before.get(metric.name), number) for metric in trial.metrics]
        differing = [change for change in changes if change["before"]]
        row = by_number[number]
        lines.append(
            {
                "place": number,
                "differs": bool(differing),
                "failed": any(change["now"] is ERROR for change in changes),
                "changes": (differing or changes)[:3],
                "text": shorten(cell_text(row.outputs), 300),
            }
        )
    lines.sort(key=lambda line: (not line["differs"], not line["failed"]))
    differing_rows = sum(1 for line in lines if line["differs"])
    replies = {
        id(each.reply): each.reply
        for each in trial.verdicts + (saved.verdicts if saved else [])
        if each.reply and not each.was_cached
    }
    costs = [reply.cost for reply in replies.values()]
    return {
        "cards": list(map(_card, trial.metrics)),
        "lines": lines[: max(MOST_LISTED, differing_rows)],
        "differing": differing_rows,
        "new_metrics": [metric.name for metric in trial.metrics if saved and metric.name not in before],
        "reached": len(trial.numbers),
        "asked": len(rows),
        "calls": len(costs),
        "cost": wording.dollars(None if None in costs else sum(filter(None, costs))),
    }


def _passing(metric: TrialMetric) -> Passing | None:
    return metric.traits.passing if metric.is_own else None


def _cell(metric: TrialMetric, value: Value) -> Cell:
    return score_cell(value, metric.traits.direction, _passing(metric))


def _change(metric: TrialMetric, saved: TrialMetric | None, number: int) -> dict[str, Any]:
    value, explanation = metric.results[number]
    before = None
    if saved and number in saved.results:
        old = saved.results[number][0]
        if type(old) is not type(value) or (old != value and not isinstance(old, Failure)):
            before = _cell(saved, old)
    reason = value.reason if isinstance(value, Failure) else explanation
    return {
        "name": metric.name,
        "now": _cell(metric, value),
        "before": before,
        "reason": reason and shorten(reason, 300),
    }


def _card(metric: TrialMetric) -> dict[str, Any]:
    given = [value for value, _ in metric.results.values()]
    statuses = [
        Status.SKIPPED if v is None else Status.ERROR if isinstance(v, Failure) else Status.SCORED for v in given
    ]
    scored = [value if status is Status.SCORED else np.nan for value, status in zip(given, statuses, strict=True)]
    values = pd.Categorical(scored) if metric.kind is Kind.LABEL else np.array(scored, np.float64)
    traits = metric.traits
    measure = Measure(metric.name, metric.kind, values, np.array(statuses, np.int8), traits.direction, _passing(metric))
    return card(measure, profile_of(measure))


def diff_lines(old: str, new: str) -> list[tuple[str, str]]:
    """Each line with its mark: added, removed, same, or gap."""
    marks = {"+": "added", "-": "removed", " ": "same"}
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=4))[3:]
    return [(marks[line[0]], line) if line[0] in marks else ("gap", "⋯") for line in lines]
