"""Where rows come from, besides a dropped file: a connection's query, or a file for an existing dataset."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters

from core.dialogs import delete_dialog
from core.errors import Refusal
from core.text import quoted, whole_number
from datasets import tasks
from datasets.connections import address_of, save_connection
from datasets.models import Upload
from datasets.views.datasets import dataset_of
from projects.access import FORM, WRITE, ProjectRequest, project_view, require_site_admin
from projects.models import Role

_PURPOSES = {
    Upload.Mode.APPEND: "Its rows are added after the dataset’s own.",
    Upload.Mode.REPLACE: "Its rows take the place of the dataset’s.",
    Upload.Mode.JOIN: "Its columns are added to the dataset’s rows, by id.",
}


@project_view(Role.EDITOR)
def update(request: ProjectRequest, dataset_id: int) -> HttpResponse:
    mode = next((each for each in Upload.Mode if each == request.GET.get("mode")), Upload.Mode.APPEND)
    context = {
        "dataset": dataset_of(request, dataset_id),
        "mode": mode,
        "modes": Upload.Mode,
        "purpose": _PURPOSES[mode],
    }
    return render(request, "datasets/update.html", context)


@project_view(Role.EDITOR, FORM)
def query(request: ProjectRequest) -> HttpResponse:
    from datasets.readers.query import table_names

    connections, given = list(request.project.connections.order_by("name")), request.POST or request.GET
    chosen = [each for each in connections if each.id == whole_number(given.get("connection"))] or connections[:1]
    context: dict[str, Any] = {"connections": connections, "query": given.get("query", "")}
    for connection in chosen:
        context["connection"] = connection
        if request.method == "POST" and context["query"].strip():
            return redirect(tasks.begin_query(connection, context["query"]))
        try:
            context["tables"] = table_names(address_of(connection))
        except Refusal as refusal:
            context["error"] = str(refusal)
    return render(request, "datasets/query.html", context)


@project_view(Role.EDITOR, WRITE)
def fetch_again(request: ProjectRequest, dataset_id: int) -> HttpResponse:
    dataset = dataset_of(request, dataset_id)
    try:
        return redirect(tasks.fetch_again(dataset))
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect(dataset)


@sensitive_post_parameters("address")
@project_view(Role.ADMIN, FORM)
def add_connection(request: ProjectRequest) -> HttpResponse:
    require_site_admin(request.user)
    back, error = reverse("query", args=[request.project.slug]), ""
    if request.method == "POST":
        try:
            connection = save_connection(request.project, request.POST.get("name", ""), request.POST.get("address", ""))
            return redirect(f"{back}?connection={connection.id}")
        except Refusal as refusal:
            error = str(refusal)
    return render(request, "datasets/connection.html", {"title": "Add a connection", "error": error, "back": back})


@project_view(Role.ADMIN, FORM)
def delete_connection(request: ProjectRequest, connection_id: int) -> HttpResponse:
    connection = get_object_or_404(request.project.connections, id=connection_id)
    require_site_admin(request.user)
    back = reverse("query", args=[request.project.slug])
    also = ["its password. Datasets that came from it stay, and can no longer be fetched again"]
    what = f"the connection {quoted(connection.name)}"
    return delete_dialog(request, what=what, also=also, instance=connection, back=back, then=back)
