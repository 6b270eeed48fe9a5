"""A run's rows and figures under a filter."""

from functools import partial
from typing import Annotated, TypedDict

from django.http import HttpResponseBase
from msgspec import Meta

from analysis.breakdowns import break_down
from analysis.summary import summarize
from core.errors import Refusal
from core.text import choices_hint, quoted
from datasets.api.datasets import dataset_in
from datasets.api.reading import Filter, RowPage, RowQuery, SortedFilter, export, records_at, row_page, selected
from datasets.api.uploads import upload_report
from experiments import actions
from experiments.api.runs import RunApi
from experiments.generated_rows import rows_of_run
from experiments.panels import spots_panel
from experiments.run_report import metric_report
from hive_sdk.replies import MetricReport, Summary, UploadReport, WeakSpot
from projects.api import Name, Number, endpoint

Group = Annotated[str, Meta(description="A column, or `inputs`. Rows that share it are not taken to be independent.")]


class FigureQuery(Filter):
    group: Group = ""


class SummaryQuery(FigureQuery):
    by: Annotated[str, Meta(description="A field to break each metric down by.")] = ""


class CopyRequest(Filter):
    name: Annotated[Name, Meta(description="For a new dataset.")] = ""
    dataset_id: Annotated[Number, Meta(description="Or the one to add the rows to.")] | None = None
    with_outputs: bool = True


class Level(Summary):
    level: str
    where: str
    rows: int


class FilteredSummary(TypedDict):
    rows: int
    metrics: dict[str, MetricReport]
    breakdown: dict[str, list[Level]]
    fields: list[str]  # What a condition can name.


class WeakSpots(TypedDict):
    spots: list[WeakSpot]


class Rows(RunApi):
    @endpoint("list_run_rows")
    def get(self, run_id: int, query: RowQuery) -> RowPage:
        """With their `scores`, `explanations` and `errors`, and each of their `trials` if there are several."""
        source = rows_of_run(self.run(run_id))
        return row_page(self, source, query, partial(records_at, source))


class Summaries(RunApi):
    @endpoint("summarize_run")
    def get(self, run_id: int, query: SummaryQuery) -> FilteredSummary:
        source = rows_of_run(self.run(run_id))
        selection, field = selected(source, query, query.group), source.fields.get(query.by)
        if query.by and not field:
            raise Refusal(f"There is no field {quoted(query.by)}. {choices_hint(query.by, source.fields)}")
        rows, breakdown = selection.rows, {}
        for each in source.metrics if field and selection.count else ():
            assert field is not None
            lines = break_down(each.measure, field, rows, selection.clusters)
            breakdown[each.name] = [
                Level(**{**line.summary, "level": line.name, "where": str(line.condition), "rows": line.rows})
                for line in lines
            ]
        metrics = {
            each.name: metric_report(each.named, summarize(each.measure.on(rows), selection.own_clusters))
            for each in source.metrics
        }
        return {"rows": selection.count, "metrics": metrics, "breakdown": breakdown, "fields": list(source.fields)}


class Spots(RunApi):
    @endpoint("find_weak_spots")
    def get(self, run_id: int, query: FigureQuery) -> WeakSpots:
        """The groups of rows on which a metric is clearly worse than on the rest."""
        source = rows_of_run(self.run(run_id))
        selection, measures = selected(source, query, query.group), [each.measure for each in source.metrics]
        return {"spots": [line["report"] for line in spots_panel(selection, lambda: measures)["lines"]]}


class Export(RunApi):
    @endpoint("export_run")
    def get(self, run_id: int, ending: str, query: SortedFilter) -> HttpResponseBase:
        run = self.run(run_id)
        return export(self, rows_of_run(run), query, ending, run.name)


class ToDataset(RunApi):
    @endpoint("copy_rows_to_dataset", 202)
    def post(self, run_id: int, body: CopyRequest) -> UploadReport:
        run = self.run(run_id)
        into = dataset_in(self.project, body.dataset_id) if body.dataset_id else None
        upload = actions.copy_rows(
            run, selected(rows_of_run(run), body), body.name, into, keeps_output=body.with_outputs
        )
        return upload_report(self.project.uploads.get(id=upload.id))
