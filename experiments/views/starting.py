"""The way to a new run: from a stored dataset or from the sample, and what an upload shares with those."""

from typing import Any

import msgspec
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render

from core.errors import Refusal
from core.text import LONGEST_NAME, whole_number
from datasets import sample, uploads
from datasets.actions import current_version, visible_datasets
from datasets.columns import Column, ColumnRole, names_with_role
from datasets.mapping import mapping_of
from datasets.models import DatasetVersion
from datasets.preview import preview_of
from datasets.readers.base import ReadOptions
from datasets.row_sets import VersionRows
from datasets.selection import Selection
from datasets.views.datasets import version_of
from evaluators.choices import Choice
from evaluators.picker import picker_items, posted_choices
from experiments.models import Run
from experiments.planning import Plan, check_plan, start_runs
from experiments.repeating import kept_choices, kept_items, ticks_like
from experiments.views.comparison import comparison_address
from experiments.views.run_page import run_of
from projects.access import FORM, WRITE, ProjectRequest, project_view
from projects.models import Role

SAMPLE_EVALUATORS = ("f1_score", "exact_match", "semantic_similarity")


@project_view(Role.EDITOR)
def choose_source(request: ProjectRequest) -> HttpResponse:
    datasets = visible_datasets(request.project).select_related("current").order_by("-id")[:10]
    base = request.project.runs.filter(id=whole_number(request.GET.get("base"))).first()
    return render(request, "runs/new.html", {"datasets": [] if base else datasets, "base": base})


def landing(request: ProjectRequest, runs: list[Run]) -> HttpResponse:
    """Several outputs of the same rows were uploaded to be compared."""
    runs = list({run.output: run for run in reversed(runs)}.values())
    if len(runs) > 1:
        return redirect(comparison_address(request.project, sorted(runs, key=lambda run: run.id)))
    return redirect(runs[0])


def run_request(columns: list[Column], choices: list[Choice], sample: int | None = None) -> dict[str, Any]:
    """For an upload's `follow_up`."""
    return {"evaluators": msgspec.to_builtins(_checked(columns, choices)), "sample": sample}


def sample_size(request: ProjectRequest) -> int | None:
    if not (text := request.POST.get("sample", "").strip()):
        return None
    if not (size := whole_number(text)):
        raise Refusal("A sample is a whole number of rows, from 1 up.")
    return size


def _checked(columns: list[Column], choices: list[Choice]) -> list[Choice]:
    pinned = check_plan(columns, choices)
    if not pinned and not names_with_role(columns, ColumnRole.SCORE):
        raise Refusal("Tick at least one evaluator.")
    return pinned


@project_view(Role.EDITOR, FORM)
def from_dataset(request: ProjectRequest, dataset_id: int) -> HttpResponse:
    return _dialog(request, version_of(request, dataset_id), None)


@project_view(Role.EDITOR, FORM)
def repeat(request: ProjectRequest, run_id: int) -> HttpResponse:
    """For a run of logged outputs. One that made its own is repeated in the playground."""
    run = run_of(request, run_id)
    return _dialog(request, current_version(run.version.dataset) if "latest" in request.POST else run.version, run)


def _dialog(request: ProjectRequest, version: DatasetVersion, original: Run | None) -> HttpResponse:
    dataset, selection = version.dataset, Selection.from_query(VersionRows(version), request.GET)
    outputs, error = names_with_role(version.columns, ColumnRole.OUTPUT), ""
    posted = request.POST if request.method == "POST" else ticks_like(original) if original else request.GET
    ticked = [original.output] if original and original.output in outputs else outputs
    if request.method == "POST":
        if len(outputs) > 1:
            ticked = [name for place, name in enumerate(outputs) if str(place) in posted.getlist("output")]
        try:
            if outputs and not ticked:
                raise Refusal("Tick at least one output.")
            choices = _checked(
                version.columns, kept_choices(original, posted) + posted_choices(request.project, posted)
            )
            name, size = posted.get("name", "").strip(), sample_size(request)
            runs = start_runs(
                version, Plan(choices=choices, name=name, outputs=ticked, selection=selection, sample=size)
            )
            return (
                redirect(comparison_address(request.project, [original, *runs])) if original else landing(request, runs)
            )
        except Refusal as refusal:
            error = str(refusal)
    context = {
        "title": f"Repeat {original.name}" if original else f"Evaluate {dataset.name}",
        "selection": selection,
        "outputs": outputs,
        "ticked": ticked,
        "picker": picker_items(request.project, version.columns, posted),
        "kept": kept_items(original, posted),
        "latest": original and original.version_id != dataset.current_id and current_version(dataset),
        "dataset": dataset,
        "longest": LONGEST_NAME,
    }
    back = (original or dataset).get_absolute_url()
    return render(request, "runs/from_dataset.html", {**context, "error": error, "back": back})


@project_view(Role.EDITOR, WRITE)
@transaction.atomic
def from_sample(request: ProjectRequest) -> HttpResponse:
    """The sample goes the way of any upload."""
    content = sample.sample_csv()
    upload = uploads.begin_upload(request.project, sample.FILE_NAME, len(content), synthetic=True)
    uploads.add_chunk(upload, 0, content)
    upload.refresh_from_db()
    preview = preview_of(uploads.upload_reader(upload, ReadOptions()))
    mapping = mapping_of(preview.guess().items())
    follow_up = run_request(mapping, list(map(Choice, SAMPLE_EVALUATORS)))
    uploads.queue_import(upload, preview.reader.options, mapping, "", follow_up)
    return redirect(upload)
