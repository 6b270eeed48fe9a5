"""The dialog that puts the selected rows of a page in a dataset."""

from collections.abc import Callable

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from core.errors import Refusal
from core.text import LONGEST_NAME, counted, whole_number
from datasets.actions import visible_datasets
from datasets.models import Upload
from datasets.row_sets import VersionRows
from datasets.selection import Selection
from projects.access import ProjectRequest


def copy_dialog(
    request: ProjectRequest, selection: Selection, page: str, keep_label: str, copy: Callable[..., Upload]
) -> HttpResponse:
    """`copy` takes a new dataset's name, an existing dataset or None, and `keeps_output`."""
    assert isinstance(selection.source, VersionRows)
    posted, datasets, error = request.POST, visible_datasets(request.project), ""
    if request.method == "POST":
        try:
            into = get_object_or_404(datasets, id=whole_number(posted.get("into"))) if posted.get("into") else None
            return redirect(copy(posted.get("name", ""), into, keeps_output="outputs" in posted))
        except Refusal as refusal:
            error = str(refusal)
    context = {"title": f"Save {counted(selection.count, 'row')} as a dataset", "selection": selection, "error": error}
    context |= {"datasets": datasets.exclude(id=selection.source.version.dataset_id).order_by("name")}
    context |= {"back": f"{page}?{request.GET.urlencode()}", "longest": LONGEST_NAME, "keep_label": keep_label}
    return render(request, "datasets/copy.html", context)
