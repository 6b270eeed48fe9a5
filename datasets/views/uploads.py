"""Receiving a file from the browser, which sends it in chunks."""

from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect

from core.errors import Refusal
from core.text import whole_number
from datasets.models import Upload
from datasets.uploads import CHUNK_BYTES, add_chunk, begin_upload, way_back
from datasets.views.datasets import dataset_of
from projects.access import WRITE, ProjectRequest, project_view
from projects.models import Role


@project_view(Role.EDITOR, WRITE)
def begin(request: ProjectRequest) -> HttpResponse:
    """For a new dataset, or for the `dataset` that the address names, which it changes as its `mode` says.

    `base` is a run with which its own is to be compared.
    """
    dataset = dataset_of(request, whole_number(request.GET.get("dataset"))) if "dataset" in request.GET else None
    mode = next((each for each in Upload.Mode if dataset and each == request.GET.get("mode")), Upload.Mode.REPLACE)
    try:
        name, size = request.POST.get("name", ""), whole_number(request.POST.get("size"))
        follow_up = {"base": base} if (base := whole_number(request.GET.get("base"))) else {}
        upload = begin_upload(request.project, name, size, dataset=dataset, mode=mode, follow_up=follow_up)
    except Refusal as refusal:
        return JsonResponse({"error": str(refusal)}, status=400)
    return JsonResponse({"url": upload.get_absolute_url(), "chunk_bytes": CHUNK_BYTES})


@project_view(Role.EDITOR, WRITE)
def chunk(request: ProjectRequest, upload_id: int, number: int) -> HttpResponse:
    try:
        add_chunk(get_object_or_404(request.project.uploads, id=upload_id), number, request.body)
    except Refusal as refusal:
        return JsonResponse({"error": str(refusal)}, status=400)
    return JsonResponse({})


@project_view(Role.EDITOR, WRITE)
def cancel(request: ProjectRequest, upload_id: int) -> HttpResponse:
    upload = get_object_or_404(request.project.uploads, id=upload_id)
    if upload.state == Upload.State.DONE:  # Too late: show what it became.
        return redirect(upload)
    back = way_back(upload)
    upload.delete()
    return redirect(back)
