"""A run's metrics as users see them: named, in order and summarized."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd
from django.db import transaction
from django.db.models import Prefetch, QuerySet, prefetch_related_objects

from analysis.measures import Measure
from analysis.status import Status
from analysis.summary import summarize
from evaluators.presenting import headline
from experiments.causes import errors_under
from experiments.frame_columns import metric_columns, scored_trials
from experiments.frames import run_frame
from experiments.models import Metric, Run, Score, Scorer
from hive_sdk.contract import Direction
from hive_sdk.outcomes import OWN, Kind, metric_names
from hive_sdk.replies import Summary


@dataclass(frozen=True)
class NamedMetric:
    name: str
    metric: Metric

    @property
    def kind(self) -> Kind | None:
        return Kind(self.metric.kind) if self.metric.kind else None

    @property
    def direction(self) -> Direction:
        return cast(Direction, self.metric.direction or None)

    def measure(self, frame: pd.DataFrame) -> Measure:
        values, statuses = metric_columns(frame, self.metric)
        scores = values.values
        if (self.kind is Kind.LABEL) != isinstance(scores, pd.Categorical):  # Its first score came between the reads.
            scores = pd.Categorical(scores) if self.kind is Kind.LABEL else np.full(len(frame), np.nan)
        states = statuses.to_numpy()
        if self.metric.scorer.leaves_gaps:
            states = np.where(states == int(Status.PENDING), np.int8(Status.SKIPPED), states)
        scale = self.metric.scorer.settings.get("scale")
        return Measure(
            self.name, self.kind, scores, states, self.direction, self.metric.passing, scale and tuple(scale)
        )


def _in_order() -> tuple[Any, ...]:
    return Prefetch("scorers", Scorer.objects.order_by("id")), Prefetch(
        "scorers__metrics", Metric.objects.order_by("id")
    )


def with_metrics(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.select_related("project", "version__dataset").prefetch_related(*_in_order())


def named_metrics(run: Run) -> list[NamedMetric]:
    prefetch_related_objects([run], *_in_order())
    scorers = sorted(run.scorers.all(), key=lambda scorer: (scorer.source == Scorer.Source.GENERATION, scorer.is_human))
    evaluator_names = {scorer.name for scorer in scorers if scorer.source != Scorer.Source.COLUMN}
    shown = []
    for scorer in scorers:
        clashes = scorer.source == Scorer.Source.COLUMN and scorer.name in evaluator_names
        metrics = scorer.metrics.all()
        shown += [
            (f"{scorer.name} (existing)" if clashes else scorer.name, metric)
            for metric in metrics
            # An evaluator that returns only other keys uses its own metric just to record failed calls.
            if metric.key != OWN or metric.kind or len(metrics) == 1
        ]
    names = metric_names((name, _key_to_name(metric)) for name, metric in shown)
    return [NamedMetric(name, metric) for name, (_, metric) in zip(names, shown, strict=True)]


def _key_to_name(metric: Metric) -> str:
    """A retired evaluator's keys go under its own name, and leave the bare ones to its successor and its alerts."""
    return f".{metric.key.removeprefix('.')}" if metric.scorer.is_retired and metric.key != OWN else metric.key


def summaries(run: Run) -> list[tuple[NamedMetric, Summary]]:
    """Every page, command and reply takes its figures from here. A list of runs needs no frames."""
    metrics = named_metrics(run)
    kept = [(named, named.metric.summary) for named in metrics if named.metric.summary]
    if run.summarized_revision == run.revision and len(kept) == len(metrics):
        return kept
    frame = run_frame(run)
    found = [(named, summarize(named.measure(frame))) for named in metrics]
    for named, summary in found:
        if run.trials > 1 and not run.is_active:
            summary["unscored_trials"] = summary["scored"] * run.trials - int(scored_trials(frame, named.metric).sum())
        if summary["errors"]:
            statuses = metric_columns(frame, named.metric)[1]
            summary["first_error"] = cause_of_error(named.metric, statuses.index[statuses == int(Status.ERROR)][0])
    if not run.is_active:
        _keep(run, found)
    return found


def cause_of_error(metric: Metric, number: int) -> str | None:
    return Score.objects.filter(errors_under(metric), number=number).values_list("text", flat=True).first()


@transaction.atomic
def _keep(run: Run, found: list[tuple[NamedMetric, Summary]]) -> None:
    if Run.objects.filter(id=run.id, revision=run.revision).update(summarized_revision=run.revision):
        for named, summary in found:
            Metric.objects.filter(id=named.metric.id).update(summary=summary)


def metric_headline(named: NamedMetric, summary: Summary, rows: int) -> dict[str, Any]:
    """For a list of runs or monitors."""
    return headline(named.name, summary, named.kind, rows) | {"people": named.metric.scorer.is_human}
