"""A run's rows for an export: its dataset's, with each metric's score, explanation and error."""

from typing import Any

import numpy as np
import pandas as pd
from django.db.models import Q

from analysis.measures import Measure
from analysis.status import Status
from core.bulk import select_tuples
from datasets.columns import Column, Record, ValueType
from datasets.exports.rows import ExportedRows, Heading
from datasets.stored import Positions, numbered
from datasets.value_types import PASS_OR_FAIL
from experiments.frames import score_numbers
from experiments.models import Metric, Run, Score
from experiments.scorers import written_as
from hive_sdk.outcomes import Kind

_TYPES = {Kind.BOOLEAN: ValueType.BOOLEAN, Kind.NUMBER: ValueType.NUMBER}


class ExportedScores(ExportedRows):
    def __init__(
        self, run: Run, columns: list[Column], positions: Positions | None, metrics: list[tuple[Metric, Measure]]
    ) -> None:
        super().__init__(run.version, columns, positions)
        self.run, self.metrics = run, metrics
        self.failing = [each for each in metrics if (each[1].statuses == int(Status.ERROR)).any()]
        scores = Score.objects.filter(explanation__isnull=False)
        self.explained = [
            each for each in metrics if each[0].scorer.can_explain and scores.filter(metric=each[0]).exists()
        ]

    def headings(self) -> list[Heading]:
        return [
            *super().headings(),
            *(Heading(("scores", measure.name), _type_of(metric, measure)) for metric, measure in self.metrics),
            *(Heading(("explanations", measure.name)) for _, measure in self.explained),
            *(Heading(("errors", measure.name)) for _, measure in self.failing),
        ]

    def add_more(self, positions: Positions, records: list[Record]) -> None:
        names = [measure.name for _, measure in self.metrics]
        scores = [_scores(metric, measure, positions) for metric, measure in self.metrics]
        for record, *row in zip(records, *scores, strict=True):
            record["scores"], record["explanations"], record["errors"] = dict(zip(names, row, strict=True)), {}, {}
        if self.explained or self.failing:
            self._add_texts(dict(zip(score_numbers(self.run, positions).tolist(), records, strict=True)))

    def _add_texts(self, records: dict[int, Record]) -> None:
        """An error that befell a whole call is stored under one metric, and belongs to each of its evaluator's."""
        scorers = {metric.scorer_id for metric, _ in self.explained + self.failing}
        scorer_of = dict(Metric.objects.filter(scorer__in=scorers).values_list("id", "scorer_id"))
        stored = Score.objects.filter(
            numbered(records), Q(status=Status.ERROR) | Q(explanation__isnull=False), metric__in=scorer_of
        )
        names = {metric.id: measure.name for metric, measure in self.metrics}
        fields = ("metric_id", "number", "status", "whole_call", "text", "explanation")
        for metric_id, position, status, whole_call, text, explanation in select_tuples(
            stored.order_by("-trial"), fields
        ):
            if not (record := records.get(position)):
                continue
            if explanation is not None and metric_id in names:
                record["explanations"][names[metric_id]] = explanation
            for metric, measure in self.failing if status == Status.ERROR else ():
                if metric.id == metric_id or (whole_call and metric.scorer_id == scorer_of[metric_id]):
                    record["errors"][measure.name] = text


def _type_of(metric: Metric, measure: Measure) -> ValueType:
    if written_as(metric.scorer) == PASS_OR_FAIL:
        return ValueType.TEXT
    is_averaged = measure.kind is Kind.BOOLEAN and bool(((measure.values > 0) & (measure.values < 1)).any())
    return ValueType.NUMBER if is_averaged else _TYPES.get(measure.kind or Kind.LABEL, ValueType.TEXT)


def _scores(metric: Metric, measure: Measure, positions: Positions) -> list[Any]:
    """None where a row is not scored, and never for a zero or a no."""
    values = measure.values[positions]
    is_yes_no = measure.kind is Kind.BOOLEAN and not ((values > 0) & (values < 1)).any()
    scores = np.asarray(values == 1 if is_yes_no else values).astype(object)
    if written_as(metric.scorer) == PASS_OR_FAIL:
        scores = np.where(values == 1, "pass", "fail").astype(object)
    scores[pd.isna(values)] = None
    listed: list[Any] = scores.tolist()
    return listed
