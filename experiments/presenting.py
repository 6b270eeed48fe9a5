"""A run's scores as the cards, table cells and drawer of its page."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached

from analysis.status import Status
from datasets.columns import Column, ColumnRole
from datasets.explorer import Cell, TableColumn
from evaluators.judges.definition import parse_judge
from evaluators.judges.protocols import ADJUSTMENTS
from evaluators.models import Provider
from evaluators.presenting import ERROR, SKIPPED, card, score_cell
from experiments.frames import metric_columns, run_frame
from experiments.metrics import NamedMetric, cause_of_error, named_metrics, summaries
from experiments.models import Run, Score, Scorer
from hive_sdk.outcomes import Kind

_UNSCORED = {Status.PENDING: Cell("…", "faint"), Status.SKIPPED: SKIPPED, Status.ERROR: ERROR}


@cached(LRUCache(64), key=lambda run: (run.uid, run.revision), lock=threading.Lock())
def cards(run: Run) -> list[dict[str, Any]]:
    frame, found = run_frame(run), []
    for named, summary in summaries(run):
        scorer, (values, _) = named.metric.scorer, metric_columns(frame, named.metric)
        found.append(
            {
                **card(named.name, values, summary, named.kind, scorer.direction),
                "origin": _origin(scorer),
                "note": _note(named),
                "compared_with": scorer.settings.get("column"),
            }
        )
    return found


def _origin(scorer: Scorer) -> str:
    if not scorer.is_users:
        return ""
    kind = f"LLM judge ({scorer.settings['model']})" if scorer.source == Scorer.Source.JUDGE else "Python"
    return f"{kind}, version {scorer.version}" if scorer.version else f"{kind}, from a file"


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
    if named.kind is not Kind.LABEL:  # A yes/no that was averaged over trials may be neither.
        value = bool(value) if named.kind is Kind.BOOLEAN and value in (0, 1) else float(value)
    return score_cell(value, named.metric.scorer.direction, named.passing, top)


def score_details(run: Run, position: int, row: Any) -> list[dict[str, Any]]:
    """Each metric's result on one row, with its explanation or the cause of its error, and a judge's exchange."""
    metrics = named_metrics(run)
    scores = Score.objects.filter(metric__in=[named.metric for named in metrics], number=row.number)
    stored = {score.metric_id: score for score in scores.select_related("reply")}
    details = []
    for named, column in zip(metrics, score_columns(run), strict=True):
        cell, score = column.cell(position, row), stored.get(named.metric.id)
        reasons = [cause_of_error(named.metric, row.number) if cell is ERROR else None, score and score.explanation]
        if cell is SKIPPED and (compared_with := named.metric.scorer.settings.get("column")):
            reasons.append(f"“{compared_with}” holds nothing to compare with.")
        details.append(
            {"name": named.name, "cell": cell, "reasons": list(filter(None, reasons)), "reply": score and score.reply}
        )
    return details


def provider_notes(run: Run) -> list[str]:
    """What Hive has had to change in its requests to this run's models."""
    judges = [scorer.settings for scorer in run.scorers.all() if scorer.source == Scorer.Source.JUDGE]
    providers = Provider.objects.in_bulk([judge["provider_id"] for judge in judges])
    notes = (
        f"{judge['model']} {ADJUSTMENTS[name]}."
        for judge in judges
        if (provider := providers.get(judge["provider_id"]))
        for name in provider.adjustments.get(parse_judge(judge["text"]).model_name, ())
    )
    return list(dict.fromkeys(notes))
