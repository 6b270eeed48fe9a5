"""Two runs side by side."""

from typing import Annotated, Literal

from django.urls import reverse
from django.utils.http import urlencode
from msgspec import Meta

from analysis.pairing import PairBy
from core.text import storable
from datasets.api.reading import Conditions, RowPage, RowQuery, records_or_none, row_page
from datasets.columns import Record
from datasets.stored import Positions
from experiments.api.reading import Group
from experiments.api.runs import RunApi
from experiments.compared_rows import ComparedRows, compared_rows
from experiments.comparing import Directions, directions_of
from experiments.comparison_report import reported
from hive_sdk.replies import ComparisonDetails
from projects.api import Number, Strict, endpoint

Pairing = Annotated[Literal["id", "inputs", "nothing"], Meta(description="By id, where the ids can be believed.")]
OneSide = Annotated[str, Meta(description="A condition for this side alone.")]
Metrics = Annotated[list[str], Meta(description="Overrules the runs' own direction for these metrics.")]


class ComparisonQuery(Strict):
    base: Number
    new: Number
    pair_by: Pairing | None = None
    where: Conditions = []
    base_where: OneSide = ""
    new_where: OneSide = ""
    group: Group = ""
    higher_is_better: Metrics = []
    lower_is_better: Metrics = []


class CaseQuery(RowQuery, kw_only=True):
    base: Number
    new: Number
    pair_by: Pairing | None = None
    base_where: OneSide = ""
    new_where: OneSide = ""


class ComparisonApi(RunApi):
    def source(self, query: ComparisonQuery | CaseQuery, directions: Directions = ()) -> ComparedRows:
        wheres, by = map(storable, (query.base_where, query.new_where)), query.pair_by and PairBy(query.pair_by)
        return compared_rows(self.run(query.base), self.run(query.new), next(wheres), next(wheres), by, directions)


class Comparison(ComparisonApi):
    @endpoint("compare_runs")
    def get(self, query: ComparisonQuery) -> ComparisonDetails:
        """`regressions` lists the reasons why the new run should not pass a gate."""
        source = self.source(query, directions_of(query.higher_is_better, query.lower_is_better))
        report, text = reported(source, query.where, query.group)
        view = {"base": query.base, "new": query.new, "pair": query.pair_by, "f": query.where, "group": query.group}
        view |= {"base_where": query.base_where, "new_where": query.new_where}
        chosen = urlencode({name: value for name, value in view.items() if value}, doseq=True)
        url = self.request.build_absolute_uri(f"{reverse('compare', args=[self.project.slug])}?{chosen}")
        return {**report, "url": url, "text": text}


class Cases(ComparisonApi):
    @endpoint("list_compared_rows")
    def get(self, query: CaseQuery) -> RowPage:
        """Each case's `base` and `new` row. Try `where=f1_score.outcome = worse`, or `sort=f1_score.change`."""
        source = self.source(query)

        def records(cases: Positions) -> list[Record]:
            sides = (records_or_none(arm.source, side.first[cases]) for arm, side in source.sides)
            return [{"base": base, "new": new} for base, new in zip(*sides, strict=True)]

        return row_page(self, source, query, records)
