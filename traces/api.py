"""The API's routes for traffic and monitors."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, TypedDict

import msgspec
import numpy as np
from django.db import transaction
from msgspec import Meta
from rest_framework.exceptions import NotFound

from analysis.summary import summarize
from core.errors import Refusal
from core.purging import delete_on_record
from core.text import choices_hint, quoted, storable
from datasets.actions import visible_datasets
from datasets.api.reading import Conditions, Filter, RowPage, RowQuery, records_at, row_page, selected
from datasets.open.snapshots import Numbers, snapshot
from datasets.selection import Selection
from evaluators.catalog import named_choice
from experiments.actions import pause_run, resume_run
from experiments.spending import Spending
from hive_sdk.replies import Summary
from hive_sdk.rows import by_column
from projects.api import Name, Number, Page, Paging, ProjectApi, Strict, endpoint
from traces import monitors, trees
from traces.alerts import USUAL_FEWEST_ROWS, USUAL_MINUTES, create_alert
from traces.copying import copy_spans
from traces.flow import flow_of
from traces.misfits import prompt_warnings
from traces.models import Alert, Monitor, Webhook
from traces.span_rows import MonitorRows, SpanRows
from traces.spans import span_key
from traces.storing import amend, attach, trace_numbers, traffic_of
from traces.windows import start_of

Window = Literal["1h", "24h", "7d", "30d", "all"]
Share = Annotated[float, Meta(gt=0, le=1, description="The share of traces to score.")]


class Feedback(Strict):
    span_id: Annotated[str, Meta(description="Without it, the trace's root.")] = ""
    feedback: Annotated[dict[str, Any], Meta(examples=[{"rating": 5}])] = {}
    ground_truth: Annotated[Any, Meta(description="An object by column, or one value.")] = None
    metadata: dict[str, Any] = {}


class SpansToDataset(Filter):
    name: Annotated[Name, Meta(description="Of a new dataset.")] = ""
    into: Annotated[Number, Meta(description="An existing dataset's id.")] | None = None
    keep_outputs: bool = True


class DailyCaps(Strict):
    max_cost: float | None = monitors.DAILY_CAPS.max_cost
    max_calls: int | None = monitors.DAILY_CAPS.max_calls


class CapsChange(Strict):
    """A cap that is left out stays as it is. Null lifts it."""

    max_cost: float | msgspec.UnsetType | None = msgspec.UNSET
    max_calls: int | msgspec.UnsetType | None = msgspec.UNSET


class NewMonitor(Strict, kw_only=True):
    name: Name
    where: Conditions = []
    sampling: Share = 1
    evaluators: list[str]
    daily_caps: DailyCaps = msgspec.field(default_factory=DailyCaps)
    backfill: Window | None = None


class MonitorChange(Strict):
    name: Name | None = None
    where: Conditions | None = None
    sampling: Share | None = None
    evaluators: Annotated[list[str], Meta(description="To add, each in the place of any other version of it.")] = []
    daily_caps: CapsChange | None = None
    paused: bool | None = None
    backfill: Window | None = None


class InWindow(Strict):
    window: Window = "all"


class NewAlert(Strict):
    metric: str
    rule: Literal["below", "above", "worse"]
    statistic: Literal["mean", "pass_rate", "error_rate"] = "mean"
    threshold: float | None = None
    minutes: Number = USUAL_MINUTES
    fewest_rows: Number = USUAL_FEWEST_ROWS
    webhook: Annotated[Name, Meta(description="The name of one that the site admin has added.")] = ""


class TraceReport(TypedDict):
    """Its spans are in the order of the tree, each as an export has it, with its `depth` and its `scores`."""

    trace_id: str
    spans: list[dict[str, Any]]


class SpanReport(TypedDict):
    trace_id: str
    span_id: str


class Queued(TypedDict):
    upload: int


class AlertReport(TypedDict):
    id: int
    metric: str
    statistic: str
    rule: str
    threshold: float | None
    minutes: int
    fewest_rows: int
    is_firing: bool
    finding: str


class MonitorReport(TypedDict):
    id: int
    name: str
    status: str
    where: list[str]
    sampling: float
    url: str
    alerts: list[AlertReport]


class SavedMonitor(MonitorReport):
    """Its `warnings` are of fields that a judge names and the latest spans lack."""

    warnings: list[str]


class MonitorFigures(MonitorReport):
    spans: dict[str, float]
    metrics: dict[str, Summary]


class _TrafficApi(ProjectApi):
    def spans(self, numbers: Numbers | None = None) -> SpanRows:
        return SpanRows(self.project, snapshot(traffic_of(self.project).version, numbers))

    def trace(self, trace_id: str) -> SpanRows:
        if not len(numbers := trace_numbers(traffic_of(self.project).version, trace_id.lower().replace("-", ""))):
            raise NotFound(f"This project has no trace {quoted(trace_id)}. Its exporter may not have sent it yet.")
        return self.spans(numbers)

    def monitor(self, monitor_id: int) -> Monitor:
        return monitors.monitors_of(self.project).get(run=monitor_id)

    def report(self, monitor: Monitor) -> MonitorReport:
        return {
            "id": monitor.run_id,
            "name": monitor.run.name,
            "status": "running" if monitor.run.is_active else monitor.run.status,
            "where": monitor.conditions,
            "sampling": monitor.sampling,
            "url": self.request.build_absolute_uri(monitor.get_absolute_url()),
            "alerts": list(map(_alert_report, monitor.alerts.order_by("id"))),
        }

    def finish_saving(self, monitor: Monitor, backfill: Window | None) -> SavedMonitor:
        if backfill:
            monitors.backfill(monitor, start_of(backfill))
        return {**self.report(monitor), "warnings": list(prompt_warnings(monitor.run).values())}


class Spans(_TrafficApi):
    @endpoint("list_spans")
    def get(self, query: RowQuery) -> RowPage:
        """In order of arrival. Spans are sent as OTLP, to /v1/traces."""
        return row_page(self, source := self.spans(), query, partial(records_at, source))


class SpansDataset(_TrafficApi):
    @endpoint("copy_spans_to_dataset", 202)
    def post(self, body: SpansToDataset) -> Queued:
        """Follow the upload to see when the rows are in."""
        into = visible_datasets(self.project).get(id=body.into) if body.into else None
        return {"upload": copy_spans(selected(self.spans(), body), body.name, into, keeps_output=body.keep_outputs).id}


class OneTrace(_TrafficApi):
    @endpoint("get_trace")
    def get(self, trace_id: str) -> TraceReport:
        source = self.trace(trace_id)
        nodes = trees.tree_of(source.version)
        trees.add_scores(self.project, nodes)
        records = {each["row"] - 1: each for each in records_at(source, np.arange(source.size))}
        spans = [
            {
                **records[node.number],
                "depth": node.depth,
                "scores": {each["name"]: each["value"] for each in node.scores},
            }
            for node in nodes
        ]
        return {"trace_id": nodes[0].facts["trace_id"], "spans": spans}


class TraceFeedback(_TrafficApi):
    @endpoint("attach_feedback")
    def post(self, trace_id: str, body: Feedback) -> SpanReport:
        """Each key is added to the span's, or takes its place. Monitors then score the span again.

        A span that its exporter has not sent yet is not found.
        """
        root = trees.tree_of(self.trace(trace_id).version)[0]
        if not body.span_id and not root.facts["is_root"]:
            raise Refusal("This trace's root has not arrived. Try again, or name a `span_id`.")
        found: SpanReport = {
            "trace_id": root.facts["trace_id"],
            "span_id": storable(body.span_id).lower() or root.span_id,
        }
        truth = by_column(body.ground_truth, "ground_truth")
        if not amend(self.project, [span_key(**found)], lambda row: attach(row, body.feedback, truth, body.metadata)):
            raise NotFound(f"This trace has no span {quoted(body.span_id)}. Its exporter may not have sent it yet.")
        return found


class Monitors(_TrafficApi):
    @endpoint("list_monitors")
    def get(self, query: Paging) -> Page[MonitorReport]:
        return self.newest_first(monitors.monitors_of(self.project), query, self.report)

    @endpoint("create_monitor", 201, {"name": "Answers", "where": ["kind = model"], "evaluators": ["length"]})
    def post(self, body: NewMonitor) -> SavedMonitor:
        choices = [named_choice(self.project, name) for name in body.evaluators]
        caps = Spending(body.daily_caps.max_cost, body.daily_caps.max_calls)
        monitor = monitors.create_monitor(self.project, body.name, body.where, body.sampling, choices, caps)
        return self.finish_saving(monitor, body.backfill)


class OneMonitor(_TrafficApi):
    @endpoint("get_monitor")
    def get(self, monitor_id: int, query: InWindow) -> MonitorFigures:
        """With its figures, and what has become of the spans that it has seen."""
        monitor, since = self.monitor(monitor_id), start_of(query.window)
        source = MonitorRows(monitor.run, since)
        clusters = Selection(source).clusters
        counts = {
            name: value for name, value in flow_of(monitor, source, since).items() if isinstance(value, int | float)
        }
        metrics = {each.name: summarize(each.measure, clusters) for each in source.metrics}
        return {**self.report(monitor), "spans": counts, "metrics": metrics}

    @endpoint("change_monitor")
    def patch(self, monitor_id: int, body: MonitorChange) -> SavedMonitor:
        monitor = self.monitor(monitor_id)
        run, where = monitor.run, monitor.conditions if body.where is None else body.where
        caps = replace(Spending(run.max_cost, run.max_calls), **msgspec.to_builtins(body.daily_caps) or {})
        choices = [named_choice(self.project, name) for name in body.evaluators]
        with transaction.atomic():
            monitors.change_monitor(monitor, body.name or run.name, where, body.sampling or monitor.sampling, caps)
            if choices:
                monitors.put_evaluators(monitor, choices)
            if body.paused:
                pause_run(run, "")
            elif body.paused is not None:
                resume_run(run)
        return self.finish_saving(self.monitor(monitor_id), body.backfill)

    @endpoint("delete_monitor")
    def delete(self, monitor_id: int) -> None:
        """Its scores and alerts go with it. The spans stay."""
        run = self.monitor(monitor_id).run
        delete_on_record(run, f"the monitor {quoted(run.name)}")


class MonitorsRows(_TrafficApi):
    @endpoint("list_monitor_rows")
    def get(self, monitor_id: int, query: RowQuery) -> RowPage:
        source = MonitorRows(self.monitor(monitor_id).run)
        return row_page(self, source, query, partial(records_at, source))


class Alerts(_TrafficApi):
    @endpoint("create_alert", 201, {"metric": "char_count", "rule": "above", "threshold": 500})
    def post(self, monitor_id: int, body: NewAlert) -> AlertReport:
        monitor, webhooks = self.monitor(monitor_id), {each.name: each for each in Webhook.objects.all()}
        if body.webhook and body.webhook not in webhooks:
            raise Refusal(f"There is no webhook named {quoted(body.webhook)}. {choices_hint(body.webhook, webhooks)}")
        alert = Alert(**msgspec.structs.asdict(body) | {"webhook": webhooks.get(body.webhook)})
        return _alert_report(create_alert(monitor, alert))


class OneAlert(_TrafficApi):
    @endpoint("delete_alert")
    def delete(self, monitor_id: int, alert_id: int) -> None:
        alert = self.monitor(monitor_id).alerts.get(id=alert_id)
        delete_on_record(alert, f"the alert on {quoted(alert.metric)}")


def _alert_report(alert: Alert) -> AlertReport:
    return msgspec.convert({name: getattr(alert, name) for name in AlertReport.__annotations__}, AlertReport)
