"""A run's scores as the cards, table cells and drawer of its page."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached

from analysis import wording
from analysis.distributions import distribution
from analysis.status import Status
from analysis.summary import Summary
from core.text import shorten
from datasets.columns import Column, ColumnRole
from datasets.explorer import CELL_CHARACTERS, Cell, TableColumn
from experiments.frames import metric_columns, run_frame
from experiments.metrics import NamedMetric, named_metrics, summaries
from experiments.models import Run, Score, Scorer
from hive_sdk.outcomes import Kind

_UNSCORED = {
    Status.PENDING: Cell("…", "faint"),
    Status.SKIPPED: Cell("skipped", "faint"),
    Status.ERROR: Cell("error", "error"),
}


def headline(named: NamedMetric, summary: Summary, rows: int) -> dict[str, Any]:
    estimate, interval = wording.estimate(summary, named.kind)
    pending = rows - summary["scored"] - summary["skipped"] - summary["errors"]
    return {
        "name": named.name,
        "estimate": estimate,
        "interval": interval,
        "summary": summary,
        "pending": pending,
    }


@cached(LRUCache(64), key=lambda run: (run.uid, run.revision), lock=threading.Lock())
def cards(run: Run) -> list[dict[str, Any]]:
    frame, found = run_frame(run), []
    for named, summary in summaries(run):
        scorer, (values, _) = named.metric.scorer, metric_columns(frame, named.metric)
        direction: Any = scorer.direction or None
        figure = distribution(values, summary, named.kind, direction) if named.kind and summary["scored"] else None
        found.append(
            {
                **headline(named, summary, run.version.rows),
                "figure": figure,
                "note": _note(named),
                "compared_with": scorer.settings.get("column"),
            }
        )
    return found


def _note(named: NamedMetric) -> str:
    scorer = named.metric.scorer
    if scorer.source == Scorer.Source.COLUMN:
        return "from the file"
    if named.kind is Kind.BOOLEAN and scorer.direction:
        return "yes is better" if scorer.direction == "higher" else "no is better"
    return f"{scorer.direction} is better" if scorer.direction else "no direction"


def shown_columns(run: Run) -> list[Column]:
    """The dataset's columns without other runs' outputs, and without the scores, which are metrics here."""
    return [
        column
        for column in run.version.columns
        if column.role is not ColumnRole.SCORE and (column.role is not ColumnRole.OUTPUT or column.name == run.output)
    ]


def score_columns(run: Run) -> list[TableColumn]:
    frame = run_frame(run)
    return [_score_column(named, *metric_columns(frame, named.metric)) for named in named_metrics(run)]


def _score_column(named: NamedMetric, values: pd.Series[Any], statuses: pd.Series[Any]) -> TableColumn:
    codes, top = statuses.to_numpy(), _bar_length(named, values)

    def cell(position: int, _row: object) -> Cell:
        status = Status(int(codes[position]))
        return _scored_cell(named, values.iat[position], top) if status is Status.SCORED else _UNSCORED[status]

    return TableColumn(f"metric.{named.name}", named.name, "score", _note(named).capitalize(), cell, lambda: values)


def _bar_length(named: NamedMetric, values: pd.Series[Any]) -> float | None:
    """The value that fills a cell's bar. Bars are for numbers that start at zero and have a good end."""
    if named.kind is not Kind.NUMBER or not named.metric.scorer.direction:
        return None
    numbers = values.to_numpy()
    return None if np.fmin.reduce(numbers) < 0 else float(np.fmax(np.fmax.reduce(numbers), 1))


def _scored_cell(named: NamedMetric, value: Any, top: float | None) -> Cell:
    if named.kind is Kind.LABEL:
        return Cell(shorten(value, CELL_CHARACTERS))
    if named.kind is Kind.BOOLEAN and value in (0, 1):
        word, direction = "yes" if value else "no", named.metric.scorer.direction
        if not direction:
            return Cell(word)
        return Cell(f"✓ {word}", "good") if bool(value) == (direction == "higher") else Cell(f"✕ {word}", "bad")
    if top is None:
        return Cell(wording.number(value))
    # Scores from 0 to 1 line up at two decimals, unless those would show a zero that is not one.
    is_plain = top == 1 and (value == 0 or value >= 0.005)
    return Cell(f"{value:.2f}" if is_plain else wording.number(value), bar=100 * value / top)


def score_details(run: Run, position: int, row: Any) -> list[dict[str, Any]]:
    """Each metric's result on one row, with its explanation or the cause of its error."""
    stored = list(Score.objects.filter(metric__scorer__run=run, number=row.number).select_related("metric"))
    details = []
    for named, column in zip(named_metrics(run), score_columns(run), strict=True):
        own = [score for score in stored if score.metric_id == named.metric.id]
        shared = [score for score in stored if score.whole_call and score.metric.scorer_id == named.metric.scorer_id]
        reasons = [score.text if score.status == Status.ERROR else score.explanation for score in own or shared]
        cell, compared_with = column.cell(position, row), named.metric.scorer.settings.get("column")
        if cell is _UNSCORED[Status.SKIPPED] and compared_with:
            reasons.append(f"“{compared_with}” holds nothing to compare with.")
        details.append({"name": named.name, "cell": cell, "reasons": list(filter(None, reasons))})
    return details
