"""The dialogs that change a dataset. Each address names the version that its page showed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from core.errors import Refusal
from core.text import counted, quoted, whole_number
from datasets import editing, tasks
from datasets.columns import ColumnRole
from datasets.models import DatasetVersion, Upload
from datasets.rewrites import Recast, Split, type_words
from datasets.row_forms import RowForm
from datasets.row_sets import VersionRows
from datasets.selection import Selection
from datasets.views.datasets import version_of
from projects.access import FORM, ProjectRequest, project_view
from projects.models import Role

SEPARATORS = {";": "a semicolon", "|": "a vertical bar", ",": "a comma", "/": "a slash", "\n": "a line break"}


@project_view(Role.EDITOR, FORM)
def row(request: ProjectRequest, dataset_id: int) -> HttpResponse:
    """Edits the row that the address names, or adds one."""
    version = version_of(request, dataset_id)
    position = _position(request, version)
    form = RowForm(version, position, request.POST)

    def save() -> DatasetVersion:
        if not (changed := form.changed_row()):
            raise Refusal("Fill in at least one cell." if position is None else "Nothing was changed.")
        return editing.add_row(version, changed) if position is None else editing.edit_row(version, position, changed)

    title = "Add a row" if position is None else f"Edit row {position + 1:,}"
    return _dialog(request, version, "datasets/row.html", {"title": title, "cells": form.fields()}, save)


@project_view(Role.EDITOR, FORM)
def delete_rows(request: ProjectRequest, dataset_id: int) -> HttpResponse:
    """The row that the address names, or else those that it selects."""
    version = version_of(request, dataset_id)
    position, selection = (
        _position(request, version),
        Selection.from_query(VersionRows(version), request.GET),
    )
    what = counted(selection.count, "row") if position is None else f"row {position + 1:,}"
    context = {
        "title": f"Delete {what}?",
        "words": position is None and selection.words,
        "is_refused": position is None and not selection.is_filtered,
    }

    def save() -> DatasetVersion:
        return editing.delete_rows(version, selection.positions() if position is None else np.array([position]))

    return _dialog(request, version, "datasets/delete_rows.html", context, save)


@project_view(Role.EDITOR, FORM)
def column(request: ProjectRequest, dataset_id: int, number: int) -> HttpResponse:
    version, posted = version_of(request, dataset_id), request.POST
    if number >= len(version.columns):
        raise Http404
    its = version.columns[number]

    def save() -> Upload:
        if "split" in posted:
            return tasks.queue_rewrite(
                version, Split(its, posted.get("other") or posted.get("separator", "").replace("\r", ""))
            )
        role, word = posted.get("role", ""), posted.get("type", "")
        if role not in ColumnRole.values or (role, word) == (its.role, its.chosen):
            raise Refusal("Nothing was changed.")
        return tasks.queue_rewrite(version, Recast(its, ColumnRole(role), word if word in type_words(its) else ""))

    context = {"title": f"The column {quoted(its.name)}", "column": its, "roles": ColumnRole.choices}
    return _dialog(
        request, version, "datasets/column.html", context | {"types": type_words(its), "separators": SEPARATORS}, save
    )


@project_view(Role.EDITOR, FORM)
def restore(request: ProjectRequest, dataset_id: int) -> HttpResponse:
    version = version_of(request, dataset_id)
    title = f"Restore version {version.number}?"
    return _dialog(request, version, "datasets/restore.html", {"title": title}, lambda: editing.restore(version))


def _position(request: ProjectRequest, version: DatasetVersion) -> int | None:
    if "row" not in request.GET:
        return None
    if not 1 <= (place := whole_number(request.GET.get("row"))) <= version.rows:
        raise Http404
    return place - 1


def _dialog(
    request: ProjectRequest,
    version: DatasetVersion,
    template: str,
    context: dict[str, Any],
    save: Callable[[], DatasetVersion | Upload],
) -> HttpResponse:
    view = request.GET.copy()
    for name in ("version", "row"):
        view.pop(name, None)
    back = f"{version.dataset.get_absolute_url()}?{view.urlencode()}".removesuffix("?")
    if request.method == "POST":
        try:
            made = save()
        except Refusal as refusal:
            context["error"] = str(refusal)
        else:
            if isinstance(made, Upload):
                return redirect(made)
            messages.success(request, f"{made.source}. This is version {made.number}; History has the earlier ones.")
            is_emptied = made.rows < version.rows and "row" not in request.GET  # The filter would now match nothing.
            return redirect(version.dataset if is_emptied else back)
    return render(request, template, {**context, "back": back, "version": version})
