from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from core.dialogs import delete_dialog, name_dialog
from core.errors import Refusal
from core.text import counted, listed, whole_number
from datasets.actions import current_version, find_version, rename_dataset, visible_datasets
from datasets.explorer import PAGE_ROWS, Explorer
from datasets.exports import FORMATS, sending
from datasets.models import Dataset, DatasetVersion
from datasets.profiles import column_cards
from datasets.row_sets import VersionRows
from datasets.uploads import unfinished_uploads
from projects.access import FORM, ProjectRequest, project_view
from projects.models import Role


@project_view(Role.VIEWER)
def dataset_list(request: ProjectRequest) -> HttpResponse:
    datasets = visible_datasets(request.project).select_related("current").annotate(run_count=Count("versions__runs"))
    page = Paginator(datasets.order_by("-id"), PAGE_ROWS).get_page(request.GET.get("page"))
    return render(request, "datasets/list.html", {"page": page, "uploads": unfinished_uploads(request.project)})


@project_view(Role.VIEWER)
def detail(request: ProjectRequest, dataset_id: int) -> HttpResponse:
    version = version_of(request, dataset_id)
    explorer = Explorer(request, source := VersionRows(version))
    is_latest = version.id == version.dataset.current_id
    shared: dict[str, Any] = {"dataset": version.dataset, "version": version, "is_latest": is_latest}
    if reply := explorer.own_reply(shared):
        return reply
    context = {**explorer.context(), **shared, "formats": FORMATS}
    if not explorer.is_deferred:
        context["profile"] = column_cards(source, explorer.selection, whole_number(request.GET.get("cards")))
    return render(request, "datasets/view.html" if explorer.part == "view" else "datasets/detail.html", context)


@project_view(Role.VIEWER)
def export(request: ProjectRequest, dataset_id: int, ending: str) -> HttpResponseBase:
    version = version_of(request, dataset_id)
    source, dataset = VersionRows(version), version.dataset
    return sending.download(request, source, ending, f"{dataset.name} v{version.number}", dataset.get_absolute_url())


@project_view(Role.EDITOR, FORM)
def rename(request: ProjectRequest, dataset_id: int) -> HttpResponse:
    dataset = dataset_of(request, dataset_id)
    return name_dialog(
        request,
        title="Rename dataset",
        name=str(dataset.name),
        button="Rename",
        save=lambda name: rename_dataset(dataset, name).get_absolute_url(),
        back=dataset.get_absolute_url(),
    )


@project_view(Role.EDITOR, FORM)
def delete(request: ProjectRequest, dataset_id: int) -> HttpResponse:
    dataset = dataset_of(request, dataset_id)
    version = current_version(dataset)
    also = [f"its {counted(version.rows, 'row')}"]
    if version.number > 1:
        also.append(counted(version.number - 1, "earlier version"))
    if runs := list(dataset.versions.filter(runs__isnull=False).values_list("runs__name", flat=True)):
        also.append(f"{counted(len(runs), 'run')} with all scores and labels: {listed(runs, most=8)}")
    return delete_dialog(
        request,
        what=f"the dataset “{dataset.name}”",
        also=also,
        instance=dataset,
        back=dataset.get_absolute_url(),
        then=reverse("datasets", args=[request.project.slug]),
    )


def dataset_of(request: ProjectRequest, dataset_id: int) -> Dataset:
    return get_object_or_404(visible_datasets(request.project).select_related("current"), id=dataset_id)


def version_of(request: ProjectRequest, dataset_id: int, parameter: str = "version") -> DatasetVersion:
    """The one that the address names, or else the latest."""
    try:
        return find_version(dataset_of(request, dataset_id), whole_number(request.GET.get(parameter)) or None)
    except Refusal as refusal:
        raise Http404 from refusal
