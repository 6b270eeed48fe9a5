"""The way to a new run: from a dropped file, from a stored dataset, or from the sample."""

from typing import Any

import msgspec
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from core.errors import Refusal
from core.text import LONGEST_NAME
from datasets import sample, uploads
from datasets.actions import current_version, visible_datasets
from datasets.columns import Column, ColumnRole, names_with_role
from datasets.forms import ReadOptionsForm, chosen_roles, earlier_roles, role_rows
from datasets.importing import default_name
from datasets.mapping import column_name, mapping_of
from datasets.models import Upload
from datasets.preview import preview_of
from datasets.progress import upload_progress
from datasets.readers.base import BadFile, ReadOptions
from evaluators.choices import Choice
from evaluators.picker import picker_items, posted_choices
from experiments.actions import check_plan, start_runs
from experiments.models import Run
from experiments.views.comparison import comparison_address
from projects.access import FORM, WRITE, ProjectRequest, project_view
from projects.models import Role

SAMPLE_EVALUATORS = ("f1_score", "exact_match", "semantic_similarity")


@project_view(Role.EDITOR)
def choose_source(request: ProjectRequest) -> HttpResponse:
    datasets = visible_datasets(request.project).select_related("current").order_by("-id")[:10]
    return render(request, "runs/new.html", {"datasets": datasets})


@project_view(Role.EDITOR, FORM)
def from_upload(request: ProjectRequest, upload_id: int) -> HttpResponse:
    """One address for an upload's whole life: its preview, then its progress, then what it became."""
    upload = request.project.uploads.filter(id=upload_id).first()
    if upload is None:
        return _start_again(request, "That upload was cancelled, or has expired.")
    if upload.state == Upload.State.QUEUED:
        return render(request, "runs/importing.html", {"upload": upload, "progress": upload_progress(upload)})
    if upload.state == Upload.State.DONE:
        if not (version := upload.version):
            return redirect(request.project)
        runs = list(version.runs.order_by("id"))
        return _landing(request, runs) if runs else redirect(version.dataset)
    try:
        if upload.received < upload.size:
            raise BadFile(upload.error or f"Only a part of {upload.file_name} arrived. Choose it again.")
        return _preview(request, upload)
    except BadFile as refusal:
        upload.delete()
        return _start_again(request, f"{refusal} Nothing was imported.")


def _landing(request: ProjectRequest, runs: list[Run]) -> HttpResponse:
    """Several outputs of the same rows were uploaded to be compared."""
    runs = list({run.output: run for run in reversed(runs)}.values())
    if len(runs) > 1:
        return redirect(comparison_address(request.project, sorted(runs, key=lambda run: run.id)))
    return redirect(runs[0])


def _preview(request: ProjectRequest, upload: Upload) -> HttpResponse:
    reading, reader = ReadOptionsForm(request.GET), None
    context: dict[str, Any] = {"upload": upload, "error": "" if request.GET else upload.error}
    try:
        reader = uploads.upload_reader(upload, reading.options())
        preview = preview_of(reader)
        if upload.mapping and not (request.POST or request.GET):
            roles = earlier_roles(preview, msgspec.convert(upload.mapping, list[Column]))
        else:
            roles = chosen_roles(preview, request.POST)
        named = [Column(column_name(path), path, role) for path, role in roles.items()]
        context |= {
            "columns": role_rows(preview, roles),
            "roles": ColumnRole.choices,
            "notes": preview.notes,
            "picker": picker_items(request.project, named, request.POST),
            "name": request.POST.get("name", upload.dataset_name),
            "default_name": default_name(request.project, upload.file_name),
            "longest": LONGEST_NAME,
        }
        if request.method == "POST":
            mapping = mapping_of(roles.items())
            follow_up = (
                {}
                if "import_only" in request.POST
                else _run_request(mapping, posted_choices(request.project, request.POST))
            )
            uploads.queue_import(upload, reader.options, mapping, context["name"].strip(), follow_up)
            return redirect(upload)
    except BadFile:
        if not request.GET:  # Otherwise it may be the chosen options that make it look so.
            raise
        context["error"] = f"{upload.file_name} cannot be read with these options."
    except Refusal as refusal:
        context["error"] = str(refusal)
    return render(request, "runs/preview.html", {**context, "reading": reading.context(reader)})


def _run_request(columns: list[Column], choices: list[Choice]) -> dict[str, Any]:
    return {"evaluators": msgspec.to_builtins(_checked(columns, choices))}


def _checked(columns: list[Column], choices: list[Choice]) -> list[Choice]:
    pinned = check_plan(columns, choices)
    if not pinned and not names_with_role(columns, ColumnRole.SCORE):
        raise Refusal("Tick at least one evaluator.")
    return pinned


def _start_again(request: ProjectRequest, reason: str) -> HttpResponse:
    messages.error(request, reason)
    return redirect("new-run", request.project.slug)


@project_view(Role.EDITOR, FORM)
def from_dataset(request: ProjectRequest, dataset_id: int) -> HttpResponse:
    dataset = get_object_or_404(visible_datasets(request.project), id=dataset_id)
    version, error = current_version(dataset), ""
    outputs = ticked = names_with_role(version.columns, ColumnRole.OUTPUT)
    if request.method == "POST":
        if len(outputs) > 1:
            ticked = [name for place, name in enumerate(outputs) if str(place) in request.POST.getlist("output")]
        try:
            if outputs and not ticked:
                raise Refusal("Tick at least one output.")
            choices = _checked(version.columns, posted_choices(request.project, request.POST))
            return _landing(request, start_runs(version, choices, request.POST.get("name", "").strip(), ticked))
        except Refusal as refusal:
            error = str(refusal)
    context = {
        "title": f"Evaluate {dataset.name}",
        "outputs": outputs,
        "ticked": ticked,
        "picker": picker_items(request.project, version.columns, request.POST),
        "longest": LONGEST_NAME,
    }
    return render(request, "runs/from_dataset.html", {**context, "error": error, "back": dataset.get_absolute_url()})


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
    follow_up = _run_request(mapping, list(map(Choice, SAMPLE_EVALUATORS)))
    uploads.queue_import(upload, preview.reader.options, mapping, "", follow_up)
    return redirect(upload)
