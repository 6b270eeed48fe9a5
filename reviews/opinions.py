"""The opinions that a run holds of its rows, and how well two of them agree, in figures and in words."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from django.db.models import QuerySet

from analysis import wording
from analysis.agreement import Agreement, Opinions, agreement
from analysis.correction import FEWEST_LABELS
from analysis.correlation import Figure
from analysis.fields import FieldKind, Origin, categories
from core.errors import Refusal
from core.memo import Memo
from core.text import choices_hint, quoted, shorten, storable
from datasets.columns import Column, ColumnRole, cell_text, with_role
from datasets.frame_builder import LONGEST_CATEGORY
from datasets.selection import Selection
from datasets.stored import in_steps, read_batch
from experiments.generated_rows import rows_of_run
from experiments.metrics import with_metrics
from experiments.models import Run, Scorer
from experiments.results import OUTPUT, shown_output, trials_of
from experiments.run_rows import RunRows
from hive_sdk.outcomes import Kind
from projects.models import Project
from reviews.tuned_on import tuned_rows
from traces.span_rows import MonitorRows

MOST_CLASSES = 1000
LABEL_SOURCES = (Scorer.Source.HUMAN, Scorer.Source.COLUMN)  # People's, or scores that came with a file.

_texts = Memo(64 * 2**20, lambda labels: labels.nbytes + 1000)


def labellable_runs(project: Project) -> QuerySet[Run]:
    """Its monitors' too, which `project.runs` leaves out."""
    return with_metrics(Run.objects.filter(project=project))


def rows_of(run: Run, since: datetime | None = None) -> RunRows:
    """Only a monitor's rows have times to go by."""
    return MonitorRows(run, since) if run.is_live else rows_of_run(run)


def sides_of(source: RunRows) -> dict[str, Any]:
    """By name: the metrics, the output, the ground truth and the metadata."""
    sides: dict[str, Any] = {each.name: source.fields[each.name] for each in source.metrics if each.measure.kind}
    for column in with_role(source.shown, ColumnRole.OUTPUT, ColumnRole.GROUND_TRUTH):
        sides.setdefault(column.name, column)
    for field in source.fields.of(Origin.METADATA):
        if field.kind is not FieldKind.DATE:
            sides.setdefault(field.key, field)
    return sides


def opinions_named(source: RunRows, name: str) -> Opinions:
    if not (side := (sides := sides_of(source)).get(name)):
        raise Refusal(f"This run has no metric or column {quoted(name)}. {choices_hint(name, sides)}")
    if isinstance(side, Column):
        key = source.key if side == OUTPUT else source.version.uid
        return Opinions(_texts.get((key, side.identity), lambda: _as_labels(source, side)))
    return Opinions(side.values, side.kind is FieldKind.BOOLEAN)


def opinions_from(answers: list[Any], kind: Kind | None) -> Opinions:
    """None is no opinion."""
    return Opinions(pd.Categorical(answers) if kind is Kind.LABEL else np.array(answers, float), kind is Kind.BOOLEAN)


def agreement_between(source: RunRows, judge: str, human: str, selection: Selection | None = None) -> Agreement:
    """An evaluator that was tuned on some of the labelled rows is held to the others, once there are enough."""
    selection = selection or Selection(source)
    given, reference = opinions_named(source, judge), opinions_named(source, human)
    scorers = {each.name: each.metric.scorer for each in source.metrics}
    are_labels = judge in scorers and human in scorers and scorers[human].source in LABEL_SOURCES
    set_aside, is_flattered = 0, False
    if are_labels and (is_tuned := tuned_rows(source, scorers[judge])) is not None:
        has_both = ~(pd.isna(given.values) | pd.isna(reference.values))
        tuned = int(np.count_nonzero((has_both & is_tuned)[selection.rows]))
        if np.count_nonzero(has_both & ~is_tuned) < FEWEST_LABELS:
            is_flattered = tuned > 0
        else:
            set_aside, reference = tuned, replace(reference, values=pd.Series(reference.values).mask(is_tuned).values)
    found = agreement(given, reference, selection.rows, selection.own_clusters)
    return replace(found, set_aside=set_aside, is_flattered=is_flattered)


def tuning_caveat(found: Agreement) -> str:
    if found.is_flattered:
        remedy = f"Label {FEWEST_LABELS} others for a fair figure."
        return f"It was tuned on some of those rows, which flatters its agreement. {remedy}"
    return f"That leaves out the {found.set_aside:,} that it was tuned on." if found.set_aside else ""


def agreement_report(found: Agreement) -> dict[str, Any]:
    def with_ends(name: str, figure: Figure | None) -> dict[str, float | None]:
        return dict(zip((name, f"{name}_low", f"{name}_high"), figure or [None] * 3, strict=True))

    report: dict[str, Any] = {
        "labelled": found.labelled,
        "set_aside": found.set_aside,
        "is_flattered": found.is_flattered,
    }
    if found.classes:
        report |= with_ends("kappa", found.kappa) | with_ends("agreement", found.share) | {"split": found.split}
        report["matrix"] = {
            human: dict(zip(found.names, line, strict=True))
            for human, line in zip(found.names, found.matrix, strict=True)
        }
        report["classes"] = {
            each.name: {
                "rows": each.rows,
                **with_ends("precision", each.precision),
                **with_ends("recall", each.recall),
                **with_ends("f1", each.f1),
            }
            for each in found.by_class
        }
    for name, figure in found.correlations.items():
        report |= with_ends(name, figure)
    return report


def figure_text(figure: Figure | None, *, percent: bool = False) -> tuple[str, str]:
    if figure is None:
        return "–", ""
    return wording.with_interval(*figure, percent=True) if percent else wording.coefficient(*figure)


def main_figure(found: Agreement) -> dict[str, Any]:
    """Spearman's for numbers, as a judge's scale may be stretched. Otherwise kappa."""
    name, figure = ("Spearman", found.correlations["spearman"]) if found.correlations else ("kappa", found.kappa)
    return {"name": name, "figure": figure, "labelled": found.labelled}


def worded(main: dict[str, Any]) -> dict[str, Any]:
    value, interval = figure_text(main["figure"])
    return main | {"value": value, "interval": interval}


def headline_of(found: Agreement) -> dict[str, Any]:
    share = figure_text(found.share, percent=True)[0] if found.share else ""
    return worded(main_figure(found)) | {"share": share, "caveat": tuning_caveat(found)}


def _as_labels(source: RunRows, column: Column) -> pd.Categorical:
    places, parts = {"": -1}, [np.empty(0, np.int32)]
    for positions in in_steps(source.version):
        if column == OUTPUT and source.run.generates:
            cells = list(map(shown_output, trials_of(source.run, positions.tolist())))
        else:
            cells = read_batch(source.version, positions, [column]).cells_of(column)
        texts = (storable(shorten(cell_text(cell).strip(), LONGEST_CATEGORY)) for cell in cells)
        parts.append(np.array([places.setdefault(text, len(places) - 1) for text in texts], np.int32))
        if len(places) > MOST_CLASSES:
            raise Refusal(
                f"{quoted(column.name)} has more than {MOST_CLASSES:,} different texts, so they are no labels."
            )
    return categories(np.concatenate(parts), list(places)[1:])
