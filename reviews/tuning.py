"""Trying an evaluator's text on the rows that people have labelled."""

from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np
from django.db.models import QuerySet

from analysis.agreement import Agreement, Opinions, agreement
from analysis.status import Status
from core.errors import Refusal
from core.text import shorten
from datasets.columns import cell_text
from datasets.row_sets import CELL_CHARACTERS
from datasets.stored import Positions, packed, row_numbers
from evaluators.models import Evaluator, EvaluatorVersion, Language
from evaluators.presenting import score_cell
from evaluators.trials import Draft, TrialMetric
from experiments.models import Metric, Run
from experiments.results import datapoints_at, with_outputs
from experiments.run_rows import RunRows
from hive_sdk import Datapoint
from hive_sdk.outcomes import Failure, Value
from projects.models import Project
from reviews.checking import set_yardstick
from reviews.models import Tuning
from reviews.opinions import (
    LABEL_SOURCES,
    headline_of,
    labellable_runs,
    main_figure,
    opinions_from,
    opinions_named,
    rows_of,
    worded,
)
from reviews.past_checks import past_checks

MOST_ROWS = {Language.JUDGE: 200, Language.PYTHON: 2000}
MOST_SETS = 100
MOST_LISTED = 50


def labelled_sets(project: Project) -> QuerySet[Metric]:
    """People's labels first, then scores that came with files."""
    metrics = Metric.objects.filter(scorer__run__project=project, scorer__source__in=LABEL_SOURCES).exclude(
        scorer__run__output=""
    )
    return metrics.select_related("scorer__run").order_by("-scorer__source", "-id")


def tune(draft: Draft, saved: EvaluatorVersion | None, labels: Metric, *, fresh: bool) -> dict[str, Any]:
    source = rows_of(labellable_runs(draft.project).get(id=labels.scorer.run_id))
    people = next(each for each in source.metrics if each.metric.id == labels.id)
    labelled = np.flatnonzero(people.measure.statuses == int(Status.SCORED))
    if not len(labelled):
        raise Refusal(f"Nobody has labelled a row for {people.name} yet.")
    # The same rows each time, so that a judge's replies come from the cache.
    rows = _rows(source, np.sort(np.random.default_rng(0).permutation(labelled)[: MOST_ROWS[draft.language]]))
    reference, positions = opinions_named(source, people.name), [position for position, _ in rows]
    reference = replace(reference, values=reference.values[positions])
    texts = {"This draft": draft.text}
    if saved and saved.text != draft.text:
        texts[f"Version {saved.number}"] = saved.text
    lines, tried = [], []
    for title, text in texts.items():
        trial = replace(draft, text=text, is_on_traffic=source.run.is_live).try_on(
            rows, source.run.output, fresh=fresh and text == draft.text
        )
        metric = next((each for each in trial.metrics if each.is_own), None) or next(iter(trial.metrics), None)
        if metric is None:
            raise Refusal("It scored none of the rows.")
        found = agreement(_opinions(metric, positions), reference)
        errors = sum(isinstance(value, Failure) for value, _ in metric.results.values())
        lines.append({"title": title, **headline_of(found), "errors": errors})
        tried.append((metric, found))
        Tuning.objects.create(
            metric=labels,
            evaluator=saved.evaluator if saved else None,
            digest=_digest(text),
            numbers=packed(row_numbers(source.version)[positions]),
            figures=main_figure(found),
        )
    if draft.name:
        set_yardstick(draft.project, draft.name, people.name)
    differing = _differing(*tried[0], reference, positions)
    return {
        "lines": lines,
        "labels": people.name,
        "run": source.run,
        "of": len(labelled),
        "tried": len(rows),
        "differing": len(differing),
        "disagreements": [
            {
                "place": source.place_of(positions[at]),
                "text": shorten(cell_text(rows[at][1].outputs), 2 * CELL_CHARACTERS),
                "people": people.cell(positions[at]),
                "cells": [score_cell(_value_at(metric, positions[at]), None, None) for metric, _ in tried],
                "reason": _reason(tried[0][0], positions[at]),
            }
            for at in differing[:MOST_LISTED]
        ],
    }


def version_agreements(evaluator: Evaluator) -> list[dict[str, Any]]:
    """For each version, from its latest run that has labels, or else from its latest trial in the editor."""
    versions, found = list(evaluator.versions.order_by("-number")), dict[int, dict[str, Any]]()
    for version_id, check in past_checks(Run.objects.all(), evaluator.project, {each.id for each in versions}):
        found.setdefault(version_id, check)
    tunings = Tuning.objects.filter(metric__scorer__run__project=evaluator.project_id).select_related(
        "metric__scorer__run"
    )
    for version in versions:
        if version.id not in found and (tuning := tunings.filter(digest=_digest(version.text)).order_by("id").last()):
            found[version.id] = {
                **worded(tuning.figures),
                "run": tuning.metric.scorer.run,
                "labels": tuning.metric.scorer.name,
            }
    return [{"version": version.number, **found.get(version.id, {})} for version in versions]


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def _rows(source: RunRows, positions: Positions) -> list[tuple[int, Datapoint]]:
    """By position, with the output that people saw. Those whose call failed are left out."""
    run = source.run
    rows = with_outputs(run, datapoints_at(run, (positions * run.trials).tolist(), typed=not run.is_live))
    return [(slot // run.trials, row) for slot, row in rows if isinstance(row, Datapoint)]


def _value_at(metric: TrialMetric, position: int) -> Value:
    return metric.results.get(position, (None,))[0]


def _opinions(metric: TrialMetric, positions: list[int]) -> Opinions:
    values = (_value_at(metric, position) for position in positions)
    return opinions_from([None if isinstance(value, Failure) else value for value in values], metric.kind)


def _differing(metric: TrialMetric, found: Agreement, reference: Opinions, positions: list[int]) -> list[int]:
    """Places among the rows: on a scale the furthest apart first, and last the errors."""
    if found.correlations or not found.classes:
        gaps = np.nan_to_num(np.abs(_opinions(metric, positions).values - reference.values))
    else:
        given, true = (each.codes for each in found.classes)
        gaps = ((given != true) & (given >= 0) & (true >= 0)).astype(float)
    failed = [at for at, position in enumerate(positions) if isinstance(_value_at(metric, position), Failure)]
    return [*np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)].tolist(), *failed]


def _reason(metric: TrialMetric, position: int) -> str:
    value, explanation = metric.results[position]
    return value.reason if isinstance(value, Failure) else explanation or ""
