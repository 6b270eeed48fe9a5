"""Filtered rows, by the page or as a file, for datasets, runs and comparisons alike."""

from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any

import numpy as np
from django.http import HttpResponseBase
from msgspec import Meta
from rest_framework.exceptions import NotFound

from analysis.pairing import ABSENT
from core.errors import Refusal
from core.text import choices_hint, listed, quoted
from datasets.columns import Record
from datasets.exports import FORMATS, sending
from datasets.row_sets import RowSet, VersionRows
from datasets.selection import Selection
from datasets.stored import Positions
from projects.api import Page, Paging, ProjectApi, Strict

Conditions = Annotated[list[str], Meta(description="Conditions that must all hold, such as `topic = billing`.")]
Phrase = Annotated[str, Meta(description="A text that the row must hold, in any letter case.")]
Sort = Annotated[str, Meta(description="A field, after a minus for descending.")]


class Filter(Strict):
    where: Conditions = []
    search: Phrase = ""


class SortedFilter(Filter):
    sort: Sort = ""


class RowQuery(Paging):
    where: Conditions = []
    search: Phrase = ""
    sort: Sort = ""


class RowPage(Page[dict[str, Any]]):
    """Each row is as a JSON Lines export has it, with its `row` number from 1. `count` is of all that match."""

    count: int


def selected(source: RowSet, query: Filter | RowQuery, group: str = "") -> Selection:
    selection, sort = Selection(source, query.where, query.search, group), getattr(query, "sort", "")
    if selection.problems:
        raise Refusal(selection.problems[0])
    if sort and not selection.sorting_field(sort):
        raise Refusal(f"There is no field {quoted(sort)} to sort by. {choices_hint(sort, source.fields)}")
    return selection


def records_at(source: VersionRows, positions: Positions) -> list[Record]:
    records = chain.from_iterable(source.exported(positions).records())
    places = map(source.place_of, positions.tolist())
    return [{"row": place, **record} for place, record in zip(places, records, strict=True)]


def records_or_none(source: VersionRows, positions: Positions) -> list[Record | None]:
    records = iter(records_at(source, positions[positions != ABSENT]))
    return [None if position == ABSENT else next(records) for position in positions]


def row_page(
    view: ProjectApi, source: RowSet, query: RowQuery, records: Callable[[Positions], list[Record]], **fixed: object
) -> RowPage:
    """Unsorted, the cursor is the last row's number, so no row is missed or repeated while a run goes on."""
    selection, start = selected(source, query), query.cursor or 0
    if not query.sort and not isinstance(selection.rows, slice):
        start = int(np.searchsorted(selection.rows, start))
    start, stop = min(start, selection.count), min(start + query.limit, selection.count)
    positions = selection.ordered(query.sort, start, stop) if start < stop else np.empty(0, np.intp)
    following = stop < selection.count and view.next_page(stop if query.sort else int(positions[-1]) + 1, **fixed)
    return {"results": records(positions), "next": following or None, "count": selection.count}


def export(view: ProjectApi, source: VersionRows, query: SortedFilter, ending: str, name: str) -> HttpResponseBase:
    if ending not in FORMATS:
        raise NotFound(f"There is no format {quoted(ending)}. Choose from: {listed(FORMATS)}.")
    return sending.streamed(view.request._request, selected(source, query), query.sort, ending, name)
