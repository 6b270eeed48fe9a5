"""The menu that builds a condition: it offers a field's values with their counts, and its form becomes a filter."""

from typing import Any

import numpy as np
from django.http import QueryDict

from analysis.fields import LENGTH, Field, FieldKind, Fields, Origin, category_counts
from analysis.filters import Contains, OneOf, Range, containing
from analysis.levels import commonest_places, is_rest, level_name, levels_of
from datasets.selection import Selection

MOST_SUGGESTED = 30
FORM_FIELDS = ("on", "value", "not", "from", "to", "holding")


def field_groups(fields: Fields) -> list[tuple[Origin, list[Field]]]:
    return [(origin, some) for origin in Origin if (some := fields.of(origin))]


def filter_menu(selection: Selection, query: QueryDict) -> dict[str, Any]:
    """Counts are of the rows that the other fields' conditions leave."""
    source = selection.source
    menu: dict[str, Any] = {"groups": field_groups(source.fields)}
    if not (field := source.fields.get(query.get("on", ""))):
        return menu
    others = [chip.text for chip in selection.chips if chip.field_key != field.key and not chip.problem]
    if (counted := source.counted_for(field)) is not source:
        selection, source, field, others = Selection(counted), counted, counted.fields[field.key], []
    rows, holding = Selection(source, others, selection.phrase).rows, query.get("holding", "").strip()
    if field.kind is FieldKind.CATEGORY and holding:
        counts = category_counts(field.values[rows]) * containing(field.values, holding)
        places = commonest_places(counts, MOST_SUGGESTED)
        found = [(OneOf(field.key, (field.values.categories[at],)), counts[at]) for at in places]
        menu |= {"holding": Contains(field.key, holding), "holding_rows": int(counts.sum())}
        rest = counts.sum() - counts[places].sum()
    else:
        levels = levels_of(field, rows, MOST_SUGGESTED)
        present = [each for each in zip(levels.conditions, levels.counts(), strict=True) if each[1]]
        found = [each for each in present if not is_rest(each[0])]  # type: ignore[misc]
        rest = np.sum([count for condition, count in present if is_rest(condition)], dtype=int)
    suggestions = [
        {"condition": each, "name": level_name(each), "rows": int(count), "is_value": isinstance(each, OneOf)}
        for each, count in found
    ]
    return {**menu, "field": field, "is_text": bool(field.holding), "suggestions": suggestions, "rest": int(rest)}


def form_conditions(query: QueryDict) -> list[str]:
    """Whatever the menu's form was filled in with."""
    key, low, high = (query.get(name, "").strip() or None for name in ("on", "from", "to"))
    if not key:
        return []
    key = query.get("on", "")
    if values := query.getlist("value"):
        return [str(OneOf(key, tuple(values), negated="not" in query))]
    if low or high:
        return [str(Range(key, low, high, high_open=False))]
    return [str(Contains(key.removesuffix(LENGTH), holding))] if (holding := query.get("holding", "").strip()) else []
