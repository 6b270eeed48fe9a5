"""Receiving a file from the browser, which sends it in chunks."""

from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from core.errors import Refusal
from core.text import whole_number
from datasets.models import Upload
from datasets.uploads import CHUNK_BYTES, add_chunk, begin_upload
from projects.access import WRITE, ProjectRequest, project_view
from projects.models import Role


@project_view(Role.EDITOR, WRITE)
def begin(request: ProjectRequest) -> HttpResponse:
    try:
        upload = begin_upload(request.project, request.POST.get("name", ""), whole_number(request.POST.get("size")))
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
    upload.delete()
    return redirect(reverse("new-run", args=[request.project.slug]))
