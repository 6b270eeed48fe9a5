"""One metric's scores on some rows, with what is needed to read them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.fields import Field, FieldKind, Origin, Rows, categories, category_counts
from analysis.filters import Range, number_text
from analysis.intervals import SHARE, Clusters, Estimate, Interval, Numbers, estimate, natural_ends
from analysis.levels import commonest_places
from analysis.status import Status
from hive_sdk.contract import Direction, Passing
from hive_sdk.outcomes import Kind

_FIELD_KINDS = {Kind.BOOLEAN: FieldKind.BOOLEAN, Kind.LABEL: FieldKind.CATEGORY}
STATUS_NAMES = ("pending", "scored", "skipped", "error")


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    kind: Kind | None
    values: Any  # Numbers, or a `pd.Categorical` of labels. Missing where a row is not scored.
    statuses: NDArray[np.int8]
    direction: Direction = None
    passing: Passing | None = None
    known_ends: Interval | None = None

    @property
    def ends(self) -> Interval:
        if self.known_ends:
            return self.known_ends
        return SHARE if self.kind in (Kind.BOOLEAN, Kind.LABEL) else natural_ends(self.values)

    @property
    def sign(self) -> int:
        """1 where higher is better, -1 where lower is, and otherwise 0."""
        return 0 if self.kind is Kind.LABEL else {"higher": 1, "lower": -1, None: 0}[self.direction]

    def on(self, rows: Rows) -> Measure:
        """Some of its rows, which keep the scale of them all."""
        return replace(self, values=self.values[rows], statuses=self.statuses[rows], known_ends=self.ends)

    def labels(self, most: int) -> list[str]:
        """The commonest first."""
        return list(self.values.categories[commonest_places(category_counts(self.values), most)])

    def share_of(self, label: str) -> Measure:
        """A label metric as a yes/no."""
        place = self.values.categories.get_indexer([label])[0]
        codes = self.values.codes
        return replace(self, kind=Kind.BOOLEAN, values=np.where(codes < 0, np.nan, codes == place), direction=None)

    def mean(self, clusters: Clusters | None = None) -> Estimate | None:
        values, clusters = without_missing(self.values, clusters)
        return estimate(values, self.ends, clusters) if len(values) else None

    def field(self) -> Field:
        kind = _FIELD_KINDS.get(self.kind or Kind.NUMBER, FieldKind.NUMBER)
        return Field(self.name, kind, Origin.SCORE, lambda: self.values)

    def status_field(self) -> Field:
        key, label = f"{self.name}.status", f"{self.name} status"
        return Field(key, FieldKind.CATEGORY, Origin.STATUS, lambda: categories(self.statuses, STATUS_NAMES), label)

    def passing_range(self) -> Range | None:
        if not (ends := passing_ends(self.kind, self.direction, self.passing)):
            return None
        low, high = (None if end is None else number_text(end) for end in ends)
        return Range(self.name, low, high, high_open=False)

    def passed(self) -> Measure | None:
        """Whether each row passes, as a yes/no. None if nothing says what passes."""
        if not (passing := self.passing_range()):
            return None
        values = np.where(np.isnan(self.values), np.nan, passing.matches(self.field()))
        return Measure(self.name, Kind.BOOLEAN, values, self.statuses, "higher")


def passing_ends(kind: Kind | None, direction: str | None, passing: Passing | None) -> Passing | None:
    """Without a range of its own, a yes/no passes on its better side."""
    if kind not in (Kind.BOOLEAN, Kind.NUMBER):
        return None
    if passing and any(end is not None for end in passing):
        return passing
    if kind is Kind.BOOLEAN and direction:
        return (1, None) if direction == "higher" else (None, 0)
    return None


def passing_all(name: str, measures: list[Measure]) -> Measure:
    """Whether a row passes each of these. It is scored where they all are, and an error where any is."""
    passes = [passed for measure in measures if (passed := measure.passed())]
    values, statuses = passes[0].values, passes[0].statuses
    for each in passes[1:]:
        values, statuses = values * each.values, np.maximum(statuses, each.statuses)
    waiting = np.isnan(values) & (statuses == int(Status.SCORED))
    return Measure(name, Kind.BOOLEAN, values, np.where(waiting, np.int8(Status.PENDING), statuses), "higher")


def without_missing(values: Numbers, clusters: Clusters | None) -> tuple[Numbers, Clusters | None]:
    missing = pd.isna(values)
    if not missing.any():
        return values, clusters
    return values[~missing], None if clusters is None else clusters[~missing]
