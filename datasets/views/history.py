"""A dataset's versions, what each changed, and the rows that its import noted."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render

from analysis.filters import OneOf
from core.errors import Refusal
from core.text import counted
from datasets import diffs
from datasets.actions import find_version, versions_of
from datasets.diff_rows import DiffRows
from datasets.explorer import PAGE_ROWS, Explorer
from datasets.views.datasets import dataset_of, version_of
from projects.access import ProjectRequest, project_view
from projects.models import Role


@project_view(Role.VIEWER)
def history(request: ProjectRequest, dataset_id: int) -> HttpResponse:
    dataset = dataset_of(request, dataset_id)
    page = Paginator(versions_of(dataset).order_by("-number"), PAGE_ROWS).get_page(request.GET.get("page"))
    return render(request, "datasets/history.html", {"dataset": dataset, "page": page})


@project_view(Role.VIEWER)
def changes(request: ProjectRequest, dataset_id: int) -> HttpResponse:
    """Of `version`, against the one before it or the one that `since` names."""
    after = version_of(request, dataset_id)
    try:
        before = (
            version_of(request, dataset_id, "since")
            if "since" in request.GET
            else find_version(after.dataset, after.number - 1)
        )
    except Refusal:
        return redirect(after)
    context: dict[str, Any] = {"dataset": after.dataset, "version": after, "before": before}
    context |= {
        "columns": diffs.column_changes(before, after),
        "earlier": range(after.number - 1, max(0, after.number - 100), -1),
    }
    if not request.headers.get("HX-Target") and not diffs.is_quick(before, after):
        return render(request, "datasets/changes.html", {**context, "is_deferred": True})
    explorer = Explorer(request, source := DiffRows(before, after))
    if reply := explorer.own_reply():
        return reply
    counts = [
        (counted(count, "row"), change, OneOf("change", (change,)), count) for change, count in source.counts.items()
    ]
    unchanged = after.rows - source.counts[diffs.Change.ADDED] - source.counts[diffs.Change.CHANGED]
    context |= {**explorer.context(), "counts": counts, "unchanged": unchanged}
    return render(
        request, "datasets/changes_view.html" if explorer.part == "view" else "datasets/changes.html", context
    )


@project_view(Role.VIEWER)
def noted_rows(request: ProjectRequest, dataset_id: int) -> HttpResponse:
    version = version_of(request, dataset_id)
    page = Paginator(version.noted_rows.order_by("id"), 2 * PAGE_ROWS).get_page(request.GET.get("page"))
    lines = [(row, row.reason.replace("{}", "this row", 1)) for row in page]
    return render(request, "datasets/noted_rows.html", {"version": version, "page": page, "lines": lines})
