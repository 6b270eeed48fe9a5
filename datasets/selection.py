"""The rows that an address selects: `f` for each condition, `q` for a phrase, and `group` for clustered intervals."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
from django.http import QueryDict

from analysis import filters
from analysis.fields import ALL_ROWS, Field, Mask, Rows, clusters_of
from analysis.intervals import Clusters
from analysis.ordering import page_positions
from core.errors import Refusal
from core.memo import Memo
from core.text import choices_hint, quoted, storable
from datasets.row_sets import RowSet
from datasets.search import LONGEST_PHRASE
from datasets.stored import Positions

MOST_CONDITIONS = 50

_clusters = Memo(64 * 2**20, lambda clusters: 10_000 + (0 if clusters is None else clusters.nbytes))


@dataclass(frozen=True)
class Chip:
    text: str
    words: str
    mask: Mask
    field_key: str = ""
    is_outcome: bool = False
    problem: str = ""


class Selection:
    """A condition that cannot be read matches no row, so that no figure of all rows can pass for a filtered one."""

    def __init__(self, source: RowSet, conditions: Iterable[str] = (), phrase: str = "", group: str = "") -> None:
        self.source, self.phrase, self.group = source, phrase.strip(), group
        texts = [text for text in dict.fromkeys(map(storable, conditions)) if text.strip()]
        self.chips = [chip_of(text, source) for text in texts[:MOST_CONDITIONS]]
        self.problems = [chip.problem for chip in self.chips if chip.problem]
        if len(texts) > MOST_CONDITIONS:
            self.problems.append(f"A filter can have at most {MOST_CONDITIONS} conditions.")
        if len(self.phrase) > LONGEST_PHRASE:
            self.problems.append(f"A search can have at most {LONGEST_PHRASE} characters.")
        if group and group not in source.groupings:
            self.problems.append(f"Rows cannot be grouped by {quoted(group)}. {choices_hint(group, source.groupings)}")
        self._rows: Rows | None = None

    @classmethod
    def from_query(cls, source: RowSet, query: QueryDict) -> Self:
        return cls(source, query.getlist("f"), query.get("q", ""), query.get("group", ""))

    @property
    def key(self) -> Hashable:
        return self.source.key, frozenset(chip.text for chip in self.chips), self.phrase, self.group, *self.problems

    @property
    def is_filtered(self) -> bool:
        return bool(self.chips or self.phrase or self.problems)

    @property
    def rows(self) -> Rows:
        if self._rows is None:
            self._rows = self._find()
        return self._rows

    @property
    def count(self) -> int:
        return self.source.size if isinstance(rows := self.rows, slice) else len(rows)

    @property
    def clusters(self) -> Clusters | None:
        """Of all rows."""
        load = self.source.groupings.get(self.group, self.source.own_groups)
        return _clusters.get(
            (self.source.key, self.group), lambda: None if (values := load()) is None else clusters_of(values)
        )

    @property
    def own_clusters(self) -> Clusters | None:
        return None if (clusters := self.clusters) is None else clusters[self.rows]

    @property
    def words(self) -> str:
        phrase = [f"the text holds {quoted(self.phrase)}"] if self.phrase else []
        return " and ".join([*(chip.words for chip in self.chips), *phrase])

    def positions(self) -> Positions:
        """For doing something with the rows, which takes a filter that works and at least one of them."""
        if self.problems:
            raise Refusal(self.problems[0])
        if not self.count:
            raise Refusal(f"0 rows match: there is none where {self.words}.")
        return np.arange(self.source.size)[self.rows]

    def sorting_field(self, sort: str) -> Field | None:
        """`sort` is a field's key, after a minus for descending."""
        return self.source.fields.get(sort) or self.source.fields.get(sort.removeprefix("-"))

    def ordered(self, sort: str, start: int, stop: int) -> Positions:
        """The positions of a stretch of its rows."""
        rows, field = self.rows, self.sorting_field(sort)
        places = page_positions(field.values[rows], sort != field.key, start, stop) if field else np.arange(start, stop)
        return places if isinstance(rows, slice) else rows[places]

    def without_outcomes(self) -> Selection:
        conditions = [chip.text for chip in self.chips if not chip.is_outcome]
        phrase = "" if self.source.search_is_outcome and not self.problems else self.phrase
        is_same = len(conditions) == len(self.chips) and phrase == self.phrase
        return self if is_same else Selection(self.source, conditions, phrase, self.group)

    def _find(self) -> Rows:
        if self.problems:
            return np.empty(0, np.intp)
        masks = [chip.mask for chip in self.chips] + ([self.source.search(self.phrase)] if self.phrase else [])
        return np.flatnonzero(np.logical_and.reduce(masks)) if masks else ALL_ROWS


def chip_of(text: str, source: RowSet) -> Chip:
    try:
        condition = filters.parse(text)
        field = filters.field_of(condition, source.fields)
        return Chip(
            text,
            filters.in_words(condition, source.fields),
            source.matches(condition, field),
            "" if isinstance(condition, filters.Contains) else field.key,
            field.is_outcome,
        )
    except filters.BadFilter as error:
        return Chip(text, text, np.zeros(source.size, bool), problem=str(error))


def with_added(conditions: list[str], added: list[str], source: RowSet) -> list[str]:
    """A new condition takes the place of one on its field that it narrows, or that it has no row in common with."""
    chips = [chip_of(text, source) for text in conditions[:MOST_CONDITIONS]]
    for new in (chip_of(text, source) for text in added[:MOST_CONDITIONS]):
        size = np.count_nonzero(new.mask)
        chips = [
            old
            for old in chips
            if not new.field_key or old.field_key != new.field_key or 0 < np.count_nonzero(old.mask & new.mask) < size
        ]
        chips.append(new)
    return list(dict.fromkeys(chip.text for chip in chips))


def can_apply(conditions: list[str], source: RowSet) -> bool:
    """Whether these rows have the fields that the conditions name."""
    with suppress(filters.BadFilter):
        return all(filters.field_of(filters.parse(text), source.fields) for text in conditions)
    return False
