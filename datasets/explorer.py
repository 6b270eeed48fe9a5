"""The table of rows and the row drawer, for a dataset's page and for a run's.

The address holds the whole view: `sort` (a column's key, after a minus for descending), `page` and `row`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest
from numpy.typing import NDArray

from analysis.ordering import page_positions
from core.text import shorten, whole_number
from datasets.columns import TEXT_FIELDS, Column, ColumnRole, ValueType, cell_text, leaves, with_role
from datasets.frames import version_frame
from datasets.mapping import column_name
from datasets.models import Datapoint, DatasetVersion
from datasets.stored import row_numbers

PAGE_ROWS = 50
MOST_SIDE_COLUMNS = 12  # Of metadata and scores in the table. The drawer has them all.
CELL_CHARACTERS = 160


@dataclass(frozen=True)
class Cell:
    text: str
    tone: str = ""  # good, bad, error or faint
    bar: float | None = None  # From 0 to 100.


@dataclass(frozen=True)
class TableColumn:
    key: str
    title: str
    style: str  # score, text or value
    hint: str
    cell: Callable[[int, Datapoint], Cell]  # Of a position in the version, and the datapoint there.
    sort_values: Callable[[], pd.Series[Any]]


def table_columns(version: DatasetVersion, columns: list[Column]) -> list[TableColumn]:
    """The texts first, then the short values."""
    texts = [column for role in TEXT_FIELDS for column in with_role(columns, role)]
    others = [column for column in columns if column.role not in TEXT_FIELDS and column.filled]
    others.sort(key=lambda column: (column.role is not ColumnRole.SCORE, column.type is ValueType.LONG_TEXT))
    return [_table_column(version, column) for column in texts + others[:MOST_SIDE_COLUMNS]]


def _table_column(version: DatasetVersion, column: Column) -> TableColumn:
    is_long = column.type is ValueType.LONG_TEXT
    tone = "" if column.role in (ColumnRole.INPUT, ColumnRole.OUTPUT) else "faint"
    return TableColumn(
        key=f"{column.role.value}.{column.name}",
        title=column.name,
        style="text" if is_long else "value",
        hint=f"{column.role.label}{', sorted by length' if is_long else ''}",
        cell=lambda _, row: Cell(shorten(cell_text(row.cell(column)), CELL_CHARACTERS), tone),
        sort_values=lambda: version_frame(version)[column.frame_key],
    )


class Explorer:
    def __init__(self, request: HttpRequest, version: DatasetVersion, columns: list[TableColumn]) -> None:
        self.query, self.version, self.columns = request.GET, version, columns
        self.numbers = row_numbers(version)

    def table(self) -> dict[str, Any]:
        sort = self.query.get("sort", "")
        sorted_by = next((column for column in self.columns if column.key == sort.removeprefix("-")), None)
        page = Paginator(range(self.version.rows), PAGE_ROWS).get_page(self.query.get("page"))
        start, stop = page.start_index() - 1, page.end_index()
        if sorted_by:
            positions = page_positions(sorted_by.sort_values(), sort.startswith("-"), start, stop)
        else:
            positions = np.arange(start, stop)
        return {
            "page": page,
            "headers": [self._header(column, sort) for column in self.columns],
            "rows": [
                {
                    "place": position + 1,
                    "cells": list(map(partial(_styled_cell, position, row), self.columns)),
                }
                for position, row in self._fetch(positions)
            ],
        }

    def opened_row(self) -> tuple[int, Datapoint] | None:
        """The position and the datapoint of the row that the address opens."""
        if "row" not in self.query:
            return None
        if not 1 <= (place := whole_number(self.query.get("row"))) <= self.version.rows:
            raise Http404
        return self._fetch(np.array([place - 1]))[0]

    def _header(self, column: TableColumn, sort: str) -> dict[str, Any]:
        order = {column.key: "ascending", f"-{column.key}": "descending"}.get(sort)
        following = {None: column.key, "ascending": f"-{column.key}", "descending": None}[order]
        return {"column": column, "order": order, "next_sort": following}

    def _fetch(self, positions: NDArray[np.intp]) -> list[tuple[int, Datapoint]]:
        numbers = self.numbers[positions].tolist()
        stored = Datapoint.objects.filter(dataset_id=self.version.dataset_id, number__in=numbers)
        found = {row.number: row for row in stored}
        if len(found) < len(numbers):  # The dataset has just been deleted.
            raise Http404
        return [(position, found[number]) for position, number in zip(positions.tolist(), numbers, strict=True)]


def _styled_cell(position: int, row: Datapoint, column: TableColumn) -> tuple[str, Cell]:
    return column.style, column.cell(position, row)


def row_details(position: int, row: Datapoint, columns: list[Column]) -> dict[str, Any]:
    """All of a row, for the drawer. `columns` says which texts to show."""
    return {
        "place": position + 1,
        "key": row.key if with_role(columns, ColumnRole.ID) else None,
        "texts": [
            {
                "column": column,
                "text": cell_text(row.cell(column), indent=2),
                "absent": row.cell(column) is None,
            }
            for role in TEXT_FIELDS
            for column in with_role(columns, role)
        ],
        "metadata": [(column_name(path), cell_text(cell, indent=2)) for path, (cell,) in leaves([row.metadata])],
    }
