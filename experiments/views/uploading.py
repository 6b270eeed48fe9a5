"""One address for an upload's whole life: its preview, then its progress, then what it became."""

from typing import Any
from urllib.parse import urlencode

import msgspec
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse

from core.errors import Refusal
from core.text import LONGEST_NAME
from datasets import uploads
from datasets.actions import current_version
from datasets.columns import Column, ColumnRole
from datasets.forms import (
    TYPE_CHOICES,
    ReadOptionsForm,
    chosen_roles,
    earlier_roles,
    keep_preview,
    kept_preview,
    role_rows,
    with_posted_types,
)
from datasets.importing import default_name
from datasets.joining import join_column
from datasets.mapping import column_name, mapping_of
from datasets.models import Upload
from datasets.preview import Preview, preview_of
from datasets.progress import upload_progress
from datasets.readers.base import SKIP_HINT, BadFile, ReadOptions
from evaluators.picker import picker_items, posted_choices
from experiments.models import Run
from experiments.repeating import kept_choices, kept_items, ticks_like
from experiments.views.comparison import comparison_address
from experiments.views.starting import landing, run_request, sample_size
from projects.access import FORM, ProjectRequest, project_view
from projects.models import Role


@project_view(Role.EDITOR, FORM)
def from_upload(request: ProjectRequest, upload_id: int) -> HttpResponse:
    upload = request.project.uploads.filter(id=upload_id).first()
    if upload is None:
        messages.error(request, "That upload was cancelled, or has expired.")
        return redirect("new-run", request.project.slug)
    if upload.state == Upload.State.QUEUED:
        return render(request, "runs/importing.html", {"upload": upload, "progress": upload_progress(upload)})
    if upload.state == Upload.State.DONE:
        return _outcome(request, upload)
    try:
        if upload.from_version or upload.received < upload.size:
            raise BadFile(upload.error or f"Only a part of {upload.file_name} arrived. Choose it again.")
        return _preview(request, upload)
    except BadFile as refusal:
        back = uploads.way_back(upload)
        upload.delete()
        messages.error(request, f"{refusal} Nothing was {'changed' if upload.dataset_id else 'imported'}.")
        return redirect(back)


def _outcome(request: ProjectRequest, upload: Upload) -> HttpResponse:
    if not (version := upload.version):
        return redirect(request.project)
    if runs := list(request.project.runs.filter(version__in=[version, *version.parts.all()]).order_by("id")):
        base = _base_of(upload)
        return redirect(comparison_address(request.project, [base, *runs])) if base else landing(request, runs)
    if version.number == 1:
        return redirect(version.dataset)
    address = reverse("dataset-changes", args=[request.project.slug, version.dataset_id])
    return redirect(f"{address}?version={version.number}")


def _base_of(upload: Upload) -> Run | None:
    return upload.project.runs.filter(id=upload.follow_up.get("base", 0)).first()


def _preview(request: ProjectRequest, upload: Upload) -> HttpResponse:
    if "reread" in request.POST:  # Answered by a redirect, so that Back can return to it.
        keep_preview(request.session, request.POST)
        return redirect(request.get_full_path())
    chosen = request.POST or kept_preview(request.session, upload.id)
    earlier = msgspec.convert(upload.options, ReadOptions) if upload.mapping and not chosen else None
    reading, reader = ReadOptionsForm(request.GET or _as_query(upload.options)), None
    context: dict[str, Any] = {"upload": upload, "error": "" if request.GET else upload.error}
    try:
        options = with_posted_types(reading.options(), chosen)
        if earlier:
            options.types.update(earlier.types)
        reader = uploads.upload_reader(upload, options, is_preview=True)
        preview = preview_of(reader)
        base = _base_of(upload)
        model = current_version(upload.dataset) if upload.dataset else base and base.version
        like = uploads.columns_with_ignored(model) if model else []
        roles = chosen_roles(preview, chosen, like, joins=upload.mode == Upload.Mode.JOIN)
        if earlier and not request.GET.keys() - {"skip_bad_rows", *_as_query(upload.options)}:
            mapping = msgspec.convert(upload.mapping, list[Column])
            if all(column.path in roles for column in mapping):
                roles = earlier_roles(preview, mapping)
        context |= _columns(request, upload, preview, roles, chosen)
        if request.method == "POST":
            _queue(request, upload, options, mapping_of(roles.items()))
            keep_preview(request.session, request.POST)  # For another try, should the import fail.
            return redirect(upload)
    except BadFile:
        if not request.GET:  # Otherwise it may be the chosen options that make it look so.
            raise
        context["error"] = f"{upload.file_name} cannot be read with these options."
    except Refusal as refusal:
        context["error"] = str(refusal)
    if SKIP_HINT in context["error"]:
        given = {name: reading.data[name] for name in reading.data if name in reading.fields}
        context |= {
            "error": context["error"].replace(SKIP_HINT, ""),
            "skipping": urlencode(given | {"skip_bad_rows": 1}),
        }
    return render(request, "runs/preview.html", {**context, "reading": reading.context(reader)})


def _as_query(options: dict[str, Any]) -> dict[str, Any]:
    """The options of an import that failed, which hold until others are chosen."""
    return {
        name: value for name, value in options.items() if name != "types" and value is not None and value is not False
    }


def _columns(
    request: ProjectRequest, upload: Upload, preview: Preview, roles: dict[Any, ColumnRole], chosen: QueryDict
) -> dict[str, Any]:
    named = [Column(column_name(path), path, role) for path, role in roles.items()]
    rows = role_rows(preview, roles)
    shown, base = {row["name"] for row in rows}, _base_of(upload)
    parents = {column_name(path[:end]) for path in roles for end in range(1, len(path))}
    ticks = ticks_like(base) if base and not chosen else chosen
    return {
        "columns": rows,
        # A column that is read as JSON gives way to its parts, and its type must still be sent again.
        "opened": [(name, word) for name, word in preview.reader.options.types.items() if name in parents - shown],
        "roles": ColumnRole.choices,
        "types": TYPE_CHOICES,
        "notes": preview.notes,
        "picker": not upload.dataset and picker_items(request.project, named, ticks),
        "kept": kept_items(base, ticks),
        "base": base,
        "name": chosen.get("name", upload.dataset_name),
        "sample": chosen.get("sample", ""),
        "default_name": default_name(request.project, upload.file_name),
        "longest": LONGEST_NAME,
    }


def _queue(request: ProjectRequest, upload: Upload, options: ReadOptions, mapping: list[Column]) -> None:
    follow_up = {}
    if upload.dataset and upload.mode == Upload.Mode.JOIN:
        join_column(current_version(upload.dataset), mapping)
    elif not upload.dataset and "import_only" not in request.POST:
        choices = kept_choices(_base_of(upload), request.POST) + posted_choices(request.project, request.POST)
        follow_up = run_request(mapping, choices, sample_size(request))
    uploads.queue_import(upload, options, mapping, request.POST.get("name", upload.dataset_name).strip(), follow_up)
