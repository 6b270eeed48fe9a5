"""One row of a run for a reviewer: its texts without its scores, and its ground truth to correct."""

from contextlib import suppress
from typing import Any

import numpy as np
from django.db import transaction
from django.http import Http404, QueryDict

from core import audit
from core.errors import Refusal
from core.text import quoted
from datasets import editing
from datasets.actions import current_version
from datasets.columns import ColumnRole, cell_text, names_with_role, with_role
from datasets.evaluated_rows import evaluated_rows
from datasets.frames import identity_of
from datasets.models import Datapoint, DatasetVersion
from datasets.open.snapshots import snapshot
from datasets.row_forms import RowForm
from datasets.row_sets import VersionRows
from datasets.stored import read_batch, row_numbers
from evaluators.judges.definition import parse_judge
from evaluators.judges.template import metadata_named
from experiments.metrics import named_metrics
from experiments.models import Run, Score, Scorer
from experiments.results import OUTPUT, shown_output, trials_of
from experiments.run_rows import shown_columns, stored_cell
from traces.span_rows import span_details
from traces.storing import amend

NEW_TRUTH = "ground_truth"  # The column's name, where there is none yet.


def require_row(run: Run, number: int) -> None:
    start, stop = (run.version.start, run.version.stop) if run.is_live else (0, run.version.rows)
    if not start <= number < stop:
        raise Http404


def row_texts(run: Run, number: int) -> dict[str, Any]:
    """It needs no frame, so it is as quick on any size of run."""
    source, position, row = _fetched(run, number)
    if run.generates:
        row.outputs = {OUTPUT.name: shown_output(trials_of(run, [number])[0])}
    # Metadata can hold another opinion of the row, and even the model's name can sway a reviewer.
    texts = [each for each in source.details(position, row)["texts"] if each["role"] != "metadata" or each["turns"]]
    texts = span_details({"texts": texts, "metadata": []}, row)["texts"] if run.is_live else texts
    return {"texts": texts, "judges_read": list(_judges_read(run, source.version, position).items())}


def _judges_read(run: Run, version: DatasetVersion, position: int) -> dict[str, str]:
    """The metadata in the judges' prompts, without which a person could not answer the same question."""
    judges = run.scorers.filter(source=Scorer.Source.JUDGE, is_retired=False).order_by("id")
    if not (prompts := [parse_judge(each.settings["text"]).prompt for each in judges]):
        return {}
    ((_, row),) = evaluated_rows(version, [position], run.output, typed=False)
    return {name: text for prompt in prompts for name, text in metadata_named(prompt, row, run.output).items()}


def judges_say(run: Run, number: int) -> list[dict[str, Any]]:
    judges = {each.metric.id: each for each in named_metrics(run) if each.metric.scorer.source == Scorer.Source.JUDGE}
    found = []
    for score in Score.objects.filter(metric__in=judges, number=number, trial=0):
        score.metric = judges[score.metric_id].metric
        found.append({"name": judges[score.metric_id].name, "cell": stored_cell(score)[0], "reason": score.explanation})
    return found


def truth_fields(run: Run, number: int) -> list[dict[str, str]]:
    """As the dataset's latest version has them, which may be corrected already."""
    if run.is_live:
        truths = _fetched(run, number)[2].ground_truth
    else:
        version, position = _in_latest(run, number)
        batch = read_batch(version, np.array([position]))
        truths = {each.name: batch.cells_of(each)[0] for each in with_role(version.columns, ColumnRole.GROUND_TRUTH)}
    return [{"name": name, "text": cell_text(cell, indent=2)} for name, cell in (truths or {NEW_TRUTH: None}).items()]


def corrections(run: Run, number: int) -> list[dict[str, str]]:
    """The ground truths that the dataset's latest version has changed since the run."""
    if run.is_live or not _has_later_version(run.version):
        return []
    scored = _fetched(run, number)[2].ground_truth
    with suppress(Refusal):
        fields = truth_fields(run, number)
        return [each for each in fields if each["text"] != cell_text(scored.get(each["name"]), indent=2)]
    return []


def correct_truth(run: Run, number: int, texts: list[str]) -> str:
    """Returns what was done, in words."""
    fields = truth_fields(run, number)
    if len(texts) != len(fields):
        raise Refusal("The dataset's columns have changed. Open the row again.")
    typed = zip(fields, (text.replace("\r\n", "\n") for text in texts), strict=True)
    if not (changed := {field["name"]: text for field, text in typed if text != field["text"]}):
        return "The ground truth is as it was."
    correction = f"Corrected the ground truth of row {number + 1:,} of {quoted(run.name)}"
    if run.is_live:
        key = _fetched(run, number)[2].key
        with transaction.atomic():
            amend(run.project, [key], lambda row: row.ground_truth.update(changed))
            audit.record(correction, run.project)
        return "The span has its new ground truth, and is scored again."
    version, position = _in_latest(run, number)
    form = RowForm(version, position, posted := QueryDict(mutable=True))
    for field in form.fields():
        if field["column"].role is ColumnRole.GROUND_TRUTH and field["column"].name in changed:
            posted[field["name"]] = changed[field["column"].name]
    row = form.changed_row() or form.row
    if not names_with_role(version.columns, ColumnRole.GROUND_TRUTH):
        row.cells[ColumnRole.GROUND_TRUTH, NEW_TRUTH] = [changed[NEW_TRUTH]]
    made = editing.edit_row(version, position, row, on_record=correction)
    return f"Saved as version {made.number} of {version.dataset.name}. This run keeps the version that it scored."


def _has_later_version(version: DatasetVersion) -> bool:
    return DatasetVersion.objects.filter(dataset=version.dataset_id, number__gt=version.number).exists()


def _fetched(run: Run, number: int) -> tuple[VersionRows, int, Datapoint]:
    require_row(run, number)
    version, position = (snapshot(run.version, np.array([number])), 0) if run.is_live else (run.version, number)
    source = VersionRows(version, shown_columns(run))
    return source, position, source.fetch(np.array([position]))[0]


def _in_latest(run: Run, number: int) -> tuple[DatasetVersion, int]:
    """The very datapoint, or else the one that an edit has made of it."""
    require_row(run, number)
    latest = current_version(run.version.dataset)
    found = np.flatnonzero(row_numbers(latest) == row_numbers(run.version)[number])
    if not len(found):
        old, new = identity_of(run.version, latest), identity_of(latest, run.version)
        found = np.flatnonzero((new.ids == old.ids[number]) & (new.inputs == old.inputs[number]))
    if len(found) != 1:
        raise Refusal(
            f"The latest version of {latest.dataset.name} no longer has this row. Change it on the dataset's page."
        )
    return latest, int(found[0])
