"""The filter bar, the table and the row drawer, which the pages of datasets, runs and comparisons share.

The address holds the whole view: its selection, `col` for each chosen column, `sort` (a field's key, after a minus
for descending), `page` and `row`. A request names the part of the page that it wants in `HX-Target`.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from core.text import whole_number
from datasets.filter_menu import FORM_FIELDS, filter_menu, form_conditions
from datasets.row_sets import BRIEF_CELL, Cell, RowSet, TableColumn
from datasets.saved_views import views_for
from datasets.selection import Selection, with_added
from projects.access import ProjectRequest

PAGE_ROWS = 50


class Explorer:
    def __init__(self, request: ProjectRequest, source: RowSet) -> None:
        self.request, self.query, self.source = request, request.GET, source
        self.part = request.headers.get("HX-Target", "")
        self.selection = Selection.from_query(source, request.GET)

    def own_reply(self, for_drawer: dict[str, Any] | None = None) -> HttpResponse | None:
        """For a request that needs nothing of the page around the explorer."""
        if self.part in ("filter-menu", "filter-values"):
            return self._render(f"explorer/{self.part.replace('-', '_')}.html", filter_menu(self.selection, self.query))
        if not self.query.keys().isdisjoint(("add", "drop", *FORM_FIELDS)):
            return redirect(self._with_filter_changed())
        if self.part == "saved-views":
            views = views_for(self.request.project, self.source, self.query)
            return self._render("explorer/saved_views.html", {"views": views, "kind": self.source.page})
        if self.part == "column-menu":
            shown = {column.key for column in self._columns()}
            choices = [(column, column.key in shown) for column in self.source.columns]
            return self._render("explorer/column_menu.html", {"choices": choices})
        if self.part == "drawer":
            return self._render("explorer/drawer.html", {**(for_drawer or {}), "row": self._opened_row()})
        if self.part == "rows":
            return self._render("explorer/table.html", {"table": self.table()})
        return None

    @property
    def is_deferred(self) -> bool:
        """Whether to send the page first, and its figures when a long search has ended."""
        phrase = self.selection.phrase
        return not self.part and bool(phrase) and not self.selection.problems and self.source.search_is_slow(phrase)

    def context(self) -> dict[str, Any]:
        context = {"selection": self.selection, "part": self.part, "row": not self.part and self._opened_row()}
        return {**context, "is_deferred": True} if self.is_deferred else {**context, "table": self.table()}

    def table(self, usual_sort: str = "") -> dict[str, Any]:
        sort = self.query.get("sort", usual_sort or self.source.default_sort)
        page = Paginator(range(self.selection.count), PAGE_ROWS).get_page(self.query.get("page"))
        positions = self.selection.ordered(sort, max(0, page.start_index() - 1), page.end_index())
        fetched = list(zip(positions.tolist(), self.source.fetch(positions), strict=True))
        chosen = self._columns()
        cells = [[column.cell(*each) for each in fetched] for column in chosen]
        columns = list(map(_fitted, chosen, cells, strict=True))
        return {
            "page": page,
            "counted_as": self.source.counted_as,
            "is_filtered": self.selection.is_filtered,
            "headers": [self._header(column, sort) for column in columns],
            "rows": [
                {
                    "place": self.source.place_of(position),
                    "link": self.source.link_of(row),
                    "cells": [(column.style, some[line]) for column, some in zip(columns, cells, strict=True)],
                }
                for line, (position, row) in enumerate(fetched)
            ],
        }

    def _columns(self) -> list[TableColumn]:
        chosen, offered = self.query.getlist("col"), self.source.columns
        return [each for each in offered if each.key in chosen] or [each for each in offered if each.is_default]

    def _header(self, column: TableColumn, sort: str) -> dict[str, Any]:
        order = {column.key: "ascending", f"-{column.key}": "descending"}.get(sort)
        following = {None: column.key, "ascending": f"-{column.key}", "descending": None}[order]
        following = column.key if order and sort == self.source.default_sort else following
        return {"column": column, "order": order, "next_sort": following, "sorts": column.key in self.source.fields}

    def _opened_row(self) -> dict[str, Any] | None:
        if "row" not in self.query:
            return None
        if (position := self.source.position_at(place := whole_number(self.query.get("row")))) is None:
            raise Http404
        (row,) = self.source.fetch(np.array([position]))
        return {"place": place, **self.source.details(position, row)}

    def _with_filter_changed(self) -> str:
        query = self.query.copy()
        kept = [text for text in query.getlist("f") if text not in query.getlist("drop")]
        added = [text for text in query.getlist("add") if text.strip()] + form_conditions(query)
        query.setlist("f", with_added(kept, added, self.source))
        for name in ("add", "drop", "page", "row", *FORM_FIELDS):
            query.pop(name, None)
        return f"{self.request.path}?{query.urlencode()}".removesuffix("?")

    def _render(self, template: str, context: dict[str, Any]) -> HttpResponse:
        return render(self.request, template, context)


def _fitted(column: TableColumn, cells: list[Cell]) -> TableColumn:
    """Texts that are all brief take no more room than they need."""
    is_brief = column.style == "text" and all(len(cell.text) <= BRIEF_CELL for cell in cells)
    return replace(column, style="value") if is_brief else column
