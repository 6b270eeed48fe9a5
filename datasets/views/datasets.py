from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from core.dialogs import delete_dialog, name_dialog
from core.text import counted, listed, whole_number
from datasets.actions import current_version, rename_dataset, visible_datasets
from datasets.columns import ColumnRole, with_role
from datasets.explorer import PAGE_ROWS, Explorer
from datasets.models import Dataset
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
    dataset = _dataset(request, dataset_id)
    versions = dataset.versions.filter(published=True).order_by("-number")
    number = whole_number(request.GET.get("version"))
    version = get_object_or_404(versions, number=number) if number else current_version(dataset)
    explorer = Explorer(request, VersionRows(version, version.columns))
    if reply := explorer.own_reply():
        return reply
    context = {**explorer.context(), "dataset": dataset, "version": version}
    if explorer.part == "view":
        return render(request, "datasets/view.html", context)
    context["versions"] = versions.only("number", "dataset_id")
    context["roles"] = [(role, columns) for role in ColumnRole if (columns := with_role(version.columns, role))]
    return render(request, "datasets/detail.html", context)


@project_view(Role.EDITOR, FORM)
def rename(request: ProjectRequest, dataset_id: int) -> HttpResponse:
    dataset = _dataset(request, dataset_id)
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
    dataset = _dataset(request, dataset_id)
    version = current_version(dataset)
    also = [f"its {counted(version.rows, 'row')}"]
    if version.number > 1:
        also.append(counted(version.number - 1, "earlier version"))
    if runs := list(dataset.versions.filter(runs__isnull=False).values_list("runs__name", flat=True)):
        also.append(f"{counted(len(runs), 'run')} with all scores: {listed(runs, most=8)}")
    return delete_dialog(
        request,
        what=f"the dataset “{dataset.name}”",
        also=also,
        instance=dataset,
        back=dataset.get_absolute_url(),
        then=reverse("datasets", args=[request.project.slug]),
    )


def _dataset(request: ProjectRequest, dataset_id: int) -> Dataset:
    return get_object_or_404(visible_datasets(request.project).select_related("current"), id=dataset_id)
