"""A comparison's cases for the explorer: each with its metadata, both sides' scores and how they changed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.fields import Field, FieldKind, Fields, Mask, Origin, categories
from analysis.pairing import ABSENT, PairBy
from core.memo import Memo
from datasets.columns import loose_name
from datasets.row_sets import RowSet, VersionRows
from experiments.case_cells import Case, case_columns, case_details
from experiments.comparing import Arm, Compared, Comparison, Directions
from experiments.models import Run, Score
from hive_sdk.outcomes import Kind

SAME, OTHER_LABEL, UNSCORED = "the same", "another label", "no pair of scores"
CASES_CHECKED = 1000
MOST_CORRECTED = 0.02  # Of the cases. So few may differ because someone mended them.

Twins = tuple[Field | None, Field | None]

_kept = Memo(400 * 2**20, lambda rows: rows.size * (40 * len(rows.comparison.metrics) + 50) + 2**22)


@dataclass(frozen=True)
class MetricKeys:
    """A compared metric's fields."""

    new: str
    change: str
    outcome: str


def compared_rows(
    base: Run, new: Run, base_where: str, new_where: str, by: PairBy | None, directions: Directions = ()
) -> ComparedRows:
    """Kept while neither run changes, together with each field that it has worked out."""
    key = (
        *((run.uid, run.revision, run.status, run.name) for run in (base, new)),
        base_where,
        new_where,
        by,
        directions,
    )
    return _kept.get(
        key, lambda: ComparedRows(key, Comparison(Arm(base, base_where), Arm(new, new_where), by, directions))
    )


def outcome_names(metric: Compared) -> tuple[str, str]:
    """For a rise, and for a fall."""
    return {1: ("better", "worse"), -1: ("worse", "better"), 0: ("higher", "lower")}[metric.sign]


def _twin_fields(base: VersionRows, new: VersionRows) -> dict[str, Twins]:
    """By the new side's key, if it has the field. Names may differ in letter case and spacing."""
    before, after = ({each.key: each for each in source.field_of.values()} for source in (base, new))
    respelt = {loose_name(key): key for key in after if key not in before}
    twins: dict[str, Twins] = {}
    for key, field in before.items():
        twin = key if key in after else respelt.pop(loose_name(key), key)
        twins[twin] = field, after.get(twin)
    return twins | {key: (None, field) for key, field in after.items() if key not in twins}


def _differ(base: Any, new: Any) -> bool:
    both = ~(pd.isna(base) | pd.isna(new))
    if not isinstance(base, pd.Categorical) and not isinstance(new, pd.Categorical) and base.dtype == new.dtype:
        differs = base[both] != new[both]
    else:
        before, after = (np.array([loose_name(str(each)) for each in side[both]], object) for side in (base, new))
        differs = before != after
    return bool(np.count_nonzero(differs) > MOST_CORRECTED * len(differs))


class ComparedRows(RowSet):
    page = "comparison"
    search_is_outcome = True

    def __init__(self, key: Any, comparison: Comparison) -> None:
        self.key, self.comparison, self.fields = key, comparison, Fields()
        pairing, metrics = comparison.pairing, comparison.metrics
        self.size = len(pairing.standings)
        self.sides = comparison.sides
        scores = [self.fields.add(metric.new.field()).key for metric in metrics]
        sources = comparison.base.source, comparison.new.source
        self.twins = _twin_fields(*sources)
        self.own_keys = {key: self._add_shared(*twins) for key, twins in self.twins.items()}
        self.keys = {each.name: self._add_metric(each, score) for each, score in zip(metrics, scores, strict=True)}
        standing = Field("pairing", FieldKind.CATEGORY, Origin.PAIRING, lambda: pairing.standings, verb="is")
        self.standing_key = self.fields.add(standing).key
        self.groupings = {
            name: partial(self._of_either, *(source.groupings.get(name) for source in sources))
            for name in sources[1].groupings
        }
        change_keys = {name: keys.change for name, keys in self.keys.items()}
        self.columns = case_columns(comparison, change_keys, self.own_keys, self.standing_key)

    @cached_property
    def unsteady(self) -> list[Field]:
        """The metadata that differ between the sides, as a latency or a rating does.

        They may follow from the outputs, and then their slices would get worse by definition.
        """
        pairing = self.comparison.pairing
        cases = np.flatnonzero(pairing.is_paired)
        cases = cases[:: len(cases) // CASES_CHECKED + 1]
        return [
            self.fields[self.own_keys[key]]
            for key, (base, new) in self.twins.items()
            if base and new and new.origin is Origin.METADATA
            if _differ(base.values[pairing.base.first[cases]], new.values[pairing.new.first[cases]])
        ]

    def search(self, phrase: str) -> Mask:
        base, new = (side.any(arm.source.search(phrase)) for arm, side in self.sides)
        return base | new

    def search_is_slow(self, phrase: str) -> bool:
        return any(arm.source.search_is_slow(phrase) for arm, _ in self.sides)

    def fetch(self, positions: NDArray[np.intp]) -> list[Case]:
        found = [arm.source.fetch_any(side.first[positions]) for arm, side in self.sides]
        names = {metric.scored[1].metric.id: metric.name for metric in self.comparison.metrics}
        places = self.comparison.pairing.new.first[positions].tolist()
        explained: dict[int, dict[str, str]] = {place: {} for place in places}
        scores = Score.objects.filter(metric__in=names, number__in=explained, explanation__isnull=False)
        for metric_id, number, explanation in scores.values_list("metric_id", "number", "explanation"):
            explained[number][names[metric_id]] = explanation or ""
        return [Case((base, new), explained[place]) for base, new, place in zip(*found, places, strict=True)]

    def details(self, position: int, row: Case) -> dict[str, Any]:
        return case_details(self.comparison, position, row)

    def _add_shared(self, base: Field | None, new: Field | None) -> str:
        field = new or base
        assert field is not None
        twins = [
            each if each and (each.kind, each.origin) == (field.kind, field.origin) else None for each in (base, new)
        ]
        load = partial(self._of_either, *(each.load if each else None for each in twins))
        shared = Field(field.key, field.kind, field.origin, load, field.label)
        shared.holding = field.holding and partial(self._holding, (base, new))
        return self.fields.add(shared).key

    def _holding(self, twins: Twins, phrase: str) -> Mask:
        found = np.zeros(self.size, bool)
        for (_, side), field in zip(self.sides, twins, strict=True):
            if field and field.holding:
                found |= side.any(field.holding(phrase))
        return found

    def _add_metric(self, metric: Compared, score: str) -> MetricKeys:
        def add(part: str, like: Field, label: str, verb: str = "is") -> str:
            return self.fields.add(Field(f"{metric.name}.{part}", like.kind, like.origin, like.load, label, verb)).key

        outcomes = Field("", FieldKind.CATEGORY, Origin.SCORE, partial(self._outcomes, metric))
        outcome = add("outcome", outcomes, metric.name, "got")
        change = outcome
        if metric.kind is not Kind.LABEL:
            changes = Field("", FieldKind.NUMBER, Origin.SCORE, lambda: metric.changes)
            change = add("change", changes, f"change in {metric.name}")
        add("base", metric.base.field(), f"{metric.name} in the base")
        add("status", metric.new.status_field(), f"{metric.name} status")
        add("base_status", metric.base.status_field(), f"{metric.name} status in the base")
        return MetricKeys(score, change, outcome)

    def _outcomes(self, metric: Compared) -> pd.Categorical:
        base, new = metric.base.values, metric.new.values
        codes = np.where(self.comparison.pairing.is_paired, np.int8(3), np.int8(-1))
        if metric.kind is Kind.LABEL:
            both = (base.codes >= 0) & (new.codes >= 0)
            codes[both] = base.set_categories(new.categories).codes[both] == new.codes[both]
            return categories(np.where(codes == 3, np.int8(2), codes), (OTHER_LABEL, SAME, UNSCORED))
        for code, found in enumerate((metric.changes < 0, metric.changes == 0, metric.changes > 0)):
            np.putmask(codes, found, code)
        rise, fall = outcome_names(metric)
        return categories(codes, (fall, SAME, rise, UNSCORED))

    def _of_either(self, base: Callable[[], Any] | None, new: Callable[[], Any] | None) -> Any:
        """By case: the new side's values, and the base's where the new side has no row or no such field."""
        (_, base_side), (_, new_side) = self.sides
        lacking = new_side.first == ABSENT
        if new is None or base is None or not lacking.any():
            load, side = (new, new_side) if new else (base, base_side)
            assert load is not None
            return side.common(load())
        values, others = new_side.common(new()), base_side.common(base())
        if isinstance(values, pd.Categorical) != isinstance(others, pd.Categorical):
            return values
        if not isinstance(values, pd.Categorical):
            return (
                np.where(lacking, others, values)
                if (values.dtype.kind == "M") == (others.dtype.kind == "M")
                else values
            )
        names = values.categories.union(others.categories)
        codes = np.where(lacking, others.set_categories(names).codes, values.set_categories(names).codes)
        return categories(codes, names)
