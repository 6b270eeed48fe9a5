"""A card for each of a dataset's columns: how full it is, and how its values or its lengths are spread."""

import json
from typing import Any

import numpy as np
import pandas as pd

from analysis import wording
from analysis.bins import MOST_BINS, Bin, Bins
from analysis.distributions import Shape, distribution
from analysis.fields import ALL_ROWS, Field, FieldKind, Rows, category_counts
from analysis.filters import BLANK, OneOf, Range
from analysis.levels import level_name, levels_of
from analysis.measures import Measure
from analysis.summary import percentile
from core.memo import Memo
from core.text import counted
from datasets.columns import Column, ColumnRole, ValueType
from datasets.row_sets import VersionRows
from datasets.selection import Selection
from hive_sdk.outcomes import Kind

FIRST_CARDS = 8
CARDS_PER_STEP = 40
MOST_VALUES = 4

_kept = Memo(2000)


def column_cards(source: VersionRows, selection: Selection, wanted: int) -> dict[str, Any]:
    """The first `wanted`, or else the first few."""
    columns = list(source.field_of.items())[: wanted or FIRST_CARDS]
    cards = [
        {"column": column, "place": source.version.columns.index(column), **_card(column, field, selection)}
        for column, field in columns
    ]
    hidden = len(source.field_of) - len(cards)
    return {"cards": cards, "hidden": hidden, "more": len(cards) + min(hidden, CARDS_PER_STEP)}


def _card(column: Column, field: Field, selection: Selection) -> dict[str, Any]:
    return _kept.get((selection.key, field.key), lambda: _profile(column, field, selection))


def _profile(column: Column, field: Field, selection: Selection) -> dict[str, Any]:
    is_length, values = column.type is ValueType.LONG_TEXT, field.values[selection.rows]
    blank = int(np.count_nonzero(values == 0 if is_length else pd.isna(values)))
    profile = {"blank": blank, "when_blank": OneOf(field.key, ("0" if is_length else BLANK,)), "facts": ""}
    bins, of_all = _kept.get((selection.source.key, field.key, "bins"), lambda: _bins(field))
    if field.kind is FieldKind.NUMBER:
        scores = _shape(field, selection.rows).scores
        counts = bins.counts(scores)
        if len(scores):
            low, middle, high = (wording.number(percentile(scores, percent)) for percent in (0, 50, 100))
            profile["facts"] = f"{low} to {high}{' characters' * is_length}, median {middle}"
    else:
        chosen = Field(field.key, field.kind, field.origin, lambda: values)
        counts = (
            [int(np.count_nonzero(each.condition.matches(chosen))) for each in bins.each]
            if selection.is_filtered
            else of_all
        )
        profile["facts"] = _facts(field, values, blank)
    if bins.each and not (
        column.role is ColumnRole.ID or (max(of_all[:MOST_VALUES]) == 1 and field.kind is FieldKind.CATEGORY)
    ):
        plain = Measure(field.key, None, values, np.empty(0, np.int8))
        profile["figure"] = json.dumps(distribution(plain, bins, of_all, counts if selection.is_filtered else None))
    return profile


def _shape(field: Field, rows: Rows) -> Shape:
    return Shape(Measure(field.key, Kind.NUMBER, field.values[rows].astype(np.float64), np.empty(0, np.int8)))


def _bins(field: Field) -> tuple[Bins, list[int]]:
    if field.kind is FieldKind.NUMBER:
        shape = _shape(field, ALL_ROWS)
        bins = shape.bins() if len(shape.scores) else Bins([])
        return bins, bins.counts(shape.scores)
    levels = levels_of(field, ALL_ROWS, MOST_BINS if field.kind is FieldKind.DATE else MOST_VALUES)
    drawn = [
        (condition, count)
        for condition, count in zip(levels.conditions, levels.counts().tolist(), strict=True)
        if isinstance(condition, Range) or (count and condition != OneOf(field.key, (BLANK,)))
    ]
    bars = [
        Bin(each, level_name(each), place) for place, (each, _) in enumerate(drawn) if isinstance(each, OneOf | Range)
    ]
    return Bins(bars, is_period=field.kind is FieldKind.DATE), [count for _, count in drawn]


def _facts(field: Field, values: Any, blank: int) -> str:
    if blank == len(values):
        return ""
    if field.kind is FieldKind.CATEGORY:
        return counted(int(np.count_nonzero(category_counts(values))), "distinct value")
    if field.kind is FieldKind.BOOLEAN:
        return f"{np.count_nonzero(values == 1):,} yes, {np.count_nonzero(values == 0):,} no"
    return f"{np.nanmin(values).astype('M8[D]')} to {np.nanmax(values).astype('M8[D]')}"
