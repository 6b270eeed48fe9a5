"""A run's rows for the explorer: its dataset's, with a field and a column for each metric."""

from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from analysis.fields import Field, FieldKind, Fields, Origin
from analysis.intervals import Numbers
from analysis.measures import Measure, passing_all
from analysis.status import Status
from core.memo import Memo
from datasets.columns import Column, ColumnRole
from datasets.exports.rows import ExportedRows
from datasets.models import Datapoint
from datasets.row_sets import Cell, TableColumn, VersionRows
from datasets.stored import Positions
from datasets.value_types import PASS_OR_FAIL
from evaluators.presenting import ERROR, SKIPPED, score_cell
from experiments.causes import causes_of
from experiments.exporting import ExportedScores
from experiments.frame_columns import last_change, scored_trials
from experiments.frames import run_frame
from experiments.metrics import NamedMetric, cause_of_error, named_metrics
from experiments.models import Run, Score, Scorer
from experiments.results import columns_of
from experiments.scorers import written_as
from hive_sdk.contract import Direction
from hive_sdk.outcomes import Kind

MOST_SCORE_COLUMNS = 6  # Until the user chooses.
PASSES_ALL = "passes all"

_UNSCORED = {Status.PENDING: Cell("…", "faint"), Status.SKIPPED: SKIPPED, Status.ERROR: ERROR}
_UNLABELLED = Cell("unlabelled", "faint")
_scales, _passes = Memo(5000), Memo(32 * 2**20, lambda measure: 1000 + 9 * len(measure.values))


class ScoredMetric:
    """A metric with its scores."""

    def __init__(self, run: Run, named: NamedMetric, frame: pd.DataFrame) -> None:
        self.run, self.named, self.metric, self.name = run, named, named.metric, named.name
        # For keeping what takes a pass over all the scores.
        measure, reading = named.measure(frame), (self.metric.kind, self.metric.direction, str(self.metric.passing))
        self.key = run.uid, run.version.uid, self.metric.id, self.name, last_change(frame, run, self.metric), reading
        ends, self.top, self.has_errors = _scales.get(self.key, partial(_scale, measure))
        self.measure = replace(measure, known_ends=ends)

    @property
    def note(self) -> str:
        direction = self.measure.direction
        if self.measure.kind is Kind.BOOLEAN and direction:
            if direction == "higher" and written_as(self.metric.scorer) == PASS_OR_FAIL:
                return "yes is a pass"
            return "yes is better" if direction == "higher" else "no is better"
        return f"{direction} is better" if self.measure.sign else "no direction"

    def unscored_shares(self) -> Numbers:
        """For each row, the share of its trials that have no score."""
        return np.asarray(1 - scored_trials(run_frame(self.run), self.metric) / self.run.trials)

    def cell(self, position: int, _row: object = None) -> Cell:
        status = Status(int(self.measure.statuses[position]))
        if status is Status.SKIPPED and self.metric.scorer.is_human:
            return _UNLABELLED
        return self.cell_of(self.measure.values[position], self.top) if status is Status.SCORED else _UNSCORED[status]

    def cell_of(self, value: Any, top: float | None = None) -> Cell:
        kind = self.measure.kind
        if kind is not Kind.LABEL:  # A yes/no that was averaged may be neither.
            value = bool(value) if kind is Kind.BOOLEAN and value in (0, 1) else float(value)
        return score_cell(value, self.measure.direction, self.measure.passing, top)


class RunRows(VersionRows):
    page = "run"

    def __init__(self, run: Run) -> None:
        frame, fields = run_frame(run), Fields()
        self.run = run
        self.metrics = [ScoredMetric(run, named, frame) for named in named_metrics(run)]
        columns = [
            TableColumn(fields.add(each.measure.field()).key, each.name, "score", each.note, each.cell, is_default)
            for place, each in enumerate(self.metrics)
            for is_default in [place < MOST_SCORE_COLUMNS]
        ]
        super().__init__(run.version, shown_columns(run), fields)
        self.key, self.columns = (run.uid, run.revision, run.version.uid), columns + self.columns
        self.status_keys = {each.name: fields.add(each.measure.status_field()).key for each in self.metrics}
        self.cause_fields = {each.name: fields.add(_cause_field(each)) for each in self.metrics if each.has_errors}
        self.checks = [
            each.measure for each in self.metrics if each.measure.passing_range() and not each.metric.scorer.leaves_gaps
        ]
        self.passes_all_key = ""
        if len(self.checks) > 1:
            field = Field(PASSES_ALL, FieldKind.BOOLEAN, Origin.SCORE, lambda: self.passes_all().values)
            self.passes_all_key = fields.add(field).key

    def exported(self, positions: Positions | None) -> ExportedRows:
        return ExportedScores(self.run, self.shown, positions, [(each.metric, each.measure) for each in self.metrics])

    def passes_all(self) -> Measure:
        key = self.passes_all_key, *(each.key for each in self.metrics if each.measure in self.checks)
        return _passes.get(key, lambda: passing_all(self.passes_all_key, self.checks))

    def details(self, position: int, row: Datapoint) -> dict[str, Any]:
        scores = list(self.score_details(position).values())
        return {**super().details(position, row), "scores": scores, "run_id": self.run.id}

    def score_details(self, position: int) -> dict[str, dict[str, Any]]:
        """Each metric's result, with its explanation or the cause of its error, and a judge's exchange."""
        number = self.place_of(position) - 1
        scores = Score.objects.filter(metric__in=[each.metric for each in self.metrics], number=number)
        stored = {score.metric_id: score for score in scores.select_related("reply").order_by("-trial")}
        details = {}
        for each in self.metrics:
            cell, score = each.cell(position), stored.get(each.metric.id)
            reasons = [cause_of_error(each.metric, number) if cell is ERROR else None, score and score.explanation]
            if cell is SKIPPED and (compared_with := each.metric.scorer.settings.get("column")):
                reasons.append(f"“{compared_with}” holds nothing to compare with.")
            reply = score and score.reply
            details[each.name] = {"name": each.name, "cell": cell, "reasons": [*filter(None, reasons)], "reply": reply}
        return details


def stored_cell(score: Score) -> tuple[Cell, Any]:
    """One stored score, with its value."""
    metric = score.metric
    if score.status != Status.SCORED:
        return ERROR if score.status == Status.ERROR else SKIPPED, None
    value = (
        score.text if metric.kind == Kind.LABEL else bool(score.value) if metric.kind == Kind.BOOLEAN else score.value
    )
    return score_cell(value, cast(Direction, metric.direction or None), metric.passing, None), value


def shown_columns(run: Run) -> list[Column]:
    """The dataset's columns without other runs' outputs, and without the scores, which are metrics here."""
    return [
        column
        for column in columns_of(run)
        if column.role is not ColumnRole.SCORE and (column.role is not ColumnRole.OUTPUT or column.name == run.output)
    ]


def origin_of(scorer: Scorer) -> str:
    if scorer.source == Scorer.Source.COLUMN:
        return "Scores from the file"
    if not scorer.is_users:
        return {"program": "Scored by the program", "human": "Labelled by people"}.get(scorer.source, "")
    kind = f"LLM judge ({scorer.settings['model']})" if scorer.source == Scorer.Source.JUDGE else "Python"
    version = f"version {scorer.version}" if scorer.version else "from a file"
    return f"{kind}, {version}{', retired' * scorer.is_retired}"


def _scale(measure: Measure) -> tuple[tuple[float, float], float | None, bool]:
    """Its ends, the value that fills a cell's bar, and whether any row failed.

    Bars are for numbers that start at zero and have a good end.
    """
    has_bars = measure.kind is Kind.NUMBER and measure.direction and np.fmin.reduce(measure.values, initial=0) >= 0
    top = float(np.fmax.reduce(measure.values, initial=1)) if has_bars else None
    return measure.ends, top, bool((measure.statuses == int(Status.ERROR)).any())


def _cause_field(each: ScoredMetric) -> Field:
    load = partial(causes_of, each.run, each.metric)
    return Field(f"{each.name}.error", FieldKind.CATEGORY, Origin.STATUS, load, f"{each.name} error")
