"""Two runs, or two parts of one, paired case by case. Pages and commands take their differences from here."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from analysis import differences, filters
from analysis.cores import on_all_cores
from analysis.differences import Difference
from analysis.fields import ALL_ROWS, Rows, category_counts
from analysis.intervals import UNBOUNDED, Clusters, Numbers
from analysis.measures import Measure
from analysis.pairing import ABSENT, Identity, PairBy, Pairing, Side, pair, same_rows
from analysis.status import Status
from core.errors import Refusal
from core.memo import Memo
from core.text import choices_hint, quoted, shorten
from datasets.columns import ColumnRole, with_role
from datasets.frames import identity_of
from datasets.selection import Selection
from experiments.generated_rows import rows_of_run
from experiments.matching import Match, match_metrics
from experiments.models import Run
from experiments.run_rows import ScoredMetric
from hive_sdk.contract import Direction
from hive_sdk.outcomes import Kind

UNFAIR = "That condition names a score or an output. Rows that are chosen by how they turned out are no fair test."

Directions = tuple[tuple[str, Direction], ...]  # By metric.

_pairings = Memo(200 * 2**20, lambda pairing: 50 * len(pairing.standings))


def directions_of(higher: Iterable[str], lower: Iterable[str]) -> Directions:
    return *((name, "higher") for name in higher), *((name, "lower") for name in lower)


class Arm:
    """One side: a run's rows, or those of them that meet a condition."""

    def __init__(self, run: Run, where: str = "") -> None:
        self.run, self.where, self.source = run, where.strip(), rows_of_run(run)
        self.selection = Selection(self.source, [self.where])
        if self.selection.problems:
            raise Refusal(self.selection.problems[0])
        if any(chip.is_outcome for chip in self.selection.chips):
            raise Refusal(UNFAIR)
        if not self.selection.count:
            raise Refusal(f"In {quoted(run.name)} there is no row where {shorten(self.selection.chips[0].words, 200)}.")

    def name_beside(self, other: Arm) -> str:
        start, rest = self.run.name_parts
        name = rest if start == other.run.name_parts[0] and rest != other.run.name_parts[1] else self.run.name
        if self.run.name == other.run.name and self.run != other.run:
            name = f"{name} (run {self.run.id})"
        if not self.where:
            return name
        condition = filters.parse(self.where)
        part = f"{filters.field_of(condition, self.source.fields).label} {condition.phrase()}"
        return part if self.run == other.run else f"{name}, {part}"

    def has(self, role: ColumnRole) -> bool:
        return bool(with_role(self.run.version.columns, role))

    def identity(self, beside: Arm, *, with_ids: bool) -> Identity:
        found = identity_of(self.run.version, beside.run.version, self.selection.rows)
        return replace(found, ids=found.ids * with_ids)


@dataclass(frozen=True)
class Result:
    metric: Compared
    found: Difference | None  # None if no case has a score on both sides.
    label: str | None = None  # For a label metric, the one whose share moved most.

    @property
    def leaning(self) -> int | None:
        """1 to better, -1 to worse, or 0 with no direction. None unless its interval leaves out zero."""
        if not (self.found and self.found.excludes_zero):
            return None
        return self.metric.sign * (1 if self.found.difference > 0 else -1)


class Compared:
    """A metric's scores on both sides, by case."""

    def __init__(
        self, match: Match, base: ScoredMetric, new: ScoredMetric, pairing: Pairing, direction: Direction
    ) -> None:
        """`direction` overrules the runs' own."""
        self.name, self.match, self.pairing, self.scored = match.name, match, pairing, (base, new)
        kinds = {each.measure.kind for each in self.scored if each.measure.kind}
        self.kind = kinds.pop() if len(kinds) == 1 else Kind.NUMBER
        directions = {direction} if direction else {each.measure.direction for each in self.scored} - {None}
        self.has_two_directions = len(directions) > 1
        self.direction = directions.pop() if len(directions) == 1 else None
        ends = [each.measure.ends for each in self.scored if each.measure.kind] or [UNBOUNDED]
        self.ends = min(low for low, _ in ends), max(high for _, high in ends)
        self.base, self.new = self._by_case(base.measure, pairing.base), self._by_case(new.measure, pairing.new)
        self.sign = self.new.sign
        self.changes: Any = None if self.kind is Kind.LABEL else self._changes(self.base.values, self.new.values)

    def result(self, rows: Rows, clusters: Clusters | None) -> Result:
        if self.kind is not Kind.LABEL:
            return Result(self, self._difference(self.base.values, self.new.values, self.changes, rows, clusters))
        labels = [side.values[rows] for side in (self.base, self.new)]
        if self.pairing.by is not PairBy.NOTHING:
            both = labels[0].notna() & labels[1].notna()
            labels = [each[both] for each in labels]
        counts = pd.concat([pd.Series(category_counts(each), each.categories) for each in labels], axis=1).fillna(0)
        counts = counts[counts.sum(axis=1) > 0]
        if not counts.any().all():
            return Result(self, None)
        shares = counts / counts.sum()
        label = str(((shares[1] - shares[0]).abs() / shares.sum(axis=1) ** 0.5).round(12).idxmax())
        sides = zip(self.scored, (self.pairing.base, self.pairing.new), strict=True)
        base, new = (side.means(each.measure.share_of(label).values) for each, side in sides)
        if found := self._difference(base, new, self._changes(base, new), rows, clusters):
            # It was picked from among all the labels. Of two, each is the other's mirror.
            found = replace(found, p_value=min(1.0, found.p_value * (len(counts) if len(counts) > 2 else 1)))
        return Result(self, found, label)

    def unscored(self, rows: Rows) -> dict[str, dict[str, int]]:
        """Among these cases, each side's errors and skips."""
        sides = {"base": self.base.statuses[rows], "new": self.new.statuses[rows]}
        return {
            name: {side: int(np.count_nonzero(statuses == int(status))) for side, statuses in sides.items()}
            for name, status in (("errors", Status.ERROR), ("skipped", Status.SKIPPED))
        }

    def _difference(
        self, base: Numbers, new: Numbers, changes: Numbers, rows: Rows, clusters: Clusters | None
    ) -> Difference | None:
        if self.pairing.by is PairBy.NOTHING:
            return differences.unpaired_difference(base[rows], new[rows], self.ends, clusters)
        return differences.paired_difference(base[rows], new[rows], changes[rows], self.ends, clusters)

    def _changes(self, base: Numbers, new: Numbers) -> Numbers:
        repeats = self.pairing.base.repeats or self.pairing.new.repeats
        return differences.row_changes(
            base, new, averaged=bool(repeats) or any(each.run.trials > 1 for each in self.scored)
        )

    def _by_case(self, measure: Measure, side: Side) -> Measure:
        if self.kind is Kind.LABEL:
            values = side.common(measure.values if measure.kind else pd.Categorical(measure.values))
        else:
            values = side.means(measure.values)
        statuses = measure.statuses
        if side.cases is not None:
            statuses = np.where(side.first == ABSENT, np.int8(-1), statuses[side.first])
            statuses[~pd.isna(values)] = Status.SCORED
        return Measure(self.name, self.kind, values, statuses, self.direction, measure.passing, self.ends)


class Comparison:
    def __init__(self, base: Arm, new: Arm, by: PairBy | None = None, directions: Directions = ()) -> None:
        self.base, self.new = base, new
        self.names = base.name_beside(new), new.name_beside(base)
        sides = [(arm.run.version.uid, arm.where) for arm in (base, new)]
        self.pairing = _pairings.get((*sides, by), lambda: _pair(base, new, by))
        self.sides = (base, self.pairing.base), (new, self.pairing.new)
        self.counts = self.pairing.counts()
        self.paired = self.pairing.paired()
        self.matches = match_metrics(base.run, new.run)
        given = dict(directions)
        scored = [{each.metric.id: each for each in arm.source.metrics} for arm in (base, new)]
        self.metrics = [
            Compared(
                match,
                scored[0][match.base.metric.id],
                scored[1][match.new.metric.id],
                self.pairing,
                given.get(match.name),
            )
            for match in self.matches.pairs
        ]
        names = [metric.name for metric in self.metrics if metric.kind is not Kind.LABEL]
        for name in given.keys() - names:
            raise Refusal(f"The runs share no number or yes/no named {quoted(name)}. {choices_hint(name, names)}")

    def results(self, rows: Rows = ALL_ROWS, clusters: Clusters | None = None) -> list[Result]:
        """With their verdicts. `clusters` are those of `rows`."""
        results = on_all_cores(lambda metric: metric.result(rows, clusters), self.metrics)
        tested = [(each.found, each.metric.sign) for each in results if each.found]
        decided = iter(differences.decide([found for found, _ in tested], [sign for _, sign in tested]))
        return [replace(each, found=next(decided)) if each.found else each for each in results]


def _pair(base: Arm, new: Arm, by: PairBy | None) -> Pairing:
    versions = base.run.version, new.run.version
    if versions[0] == versions[1] and not (base.where or new.where) and by in (None, PairBy.ID):
        return same_rows(versions[0].rows)
    mapped = [arm.has(ColumnRole.ID) for arm in (base, new)]
    ids_are_own = versions[0].dataset_id == versions[1].dataset_id and not any(mapped)
    if by is PairBy.ID and not (all(mapped) or ids_are_own):
        lacking = (base, new)[mapped.index(False)].run.name
        raise Refusal(f"These rows cannot pair by id, because {quoted(lacking)} has no id column. Pair them by inputs.")
    before, after = (
        arm.identity(other, with_ids=all(mapped) or ids_are_own) for arm, other in ((base, new), (new, base))
    )
    pairing = pair(before, after, by, ids_are_own=ids_are_own)
    if by is None and (base.where or new.where):
        # Two models that met different traffic share a few inputs at most, which say little of the rest.
        fewest = min(np.count_nonzero(side.first != ABSENT) for side in (pairing.base, pairing.new))
        if 2 * pairing.paired() < fewest:
            return pair(before, after, PairBy.NOTHING)
    return pairing
