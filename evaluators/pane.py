"""What the editor's test pane says of a trial."""

import re
from typing import Any

import numpy as np
import pandas as pd

from analysis import wording
from analysis.measures import Measure
from analysis.profiles import profile_of
from analysis.status import Status
from core.text import shorten
from datasets.columns import cell_text
from datasets.row_sets import Cell
from evaluators.presenting import ERROR, card, passes, score_cell
from evaluators.sandbox.child import Rows
from evaluators.trials import Trial, TrialMetric
from hive_sdk.contract import Passing
from hive_sdk.outcomes import Failure, Kind, Value

MOST_LISTED = 25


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
