"""Release 1.x puts /v1 before most routes, and release 0.2 does not. None ends with a slash."""

from django.urls import path, re_path

from compat import datasets, events, metrics, projects, runs
from compat.base import unsupported
from compat.sessions import keep_spans
from traces import ingest

_ROUTES = {
    "session/start": events.StartSession,
    "session/<session_id>": events.OneSession,
    "events": events.Events,
    "events/batch": events.NewEvents,
    "events/model": events.NewEvents,
    "events/model/batch": events.NewEvents,
    "events/export": events.Export,
    "events/schema": events.Schema,
    "datasets": datasets.Datasets,
    "datasets/<dataset_id>/datapoints": datasets.DatasetRows,
    "datasets/<dataset_id>/<datapoint_id>": datasets.DatasetRow,
    "datapoints": datasets.Datapoints,
    "datapoints/<datapoint_id>": datasets.OneDatapoint,
    "runs": runs.Runs,
    "runs/compare/events": runs.ComparedEvents,
    "runs/<run_id>": runs.OneRun,
    "runs/<run_id>/result": runs.Result,
    "runs/<run_id>/compare-with/<old_id>": runs.Comparison,
    "metrics": metrics.Metrics,
    "metrics/<metric_id>/versions": metrics.Versions,
    "metrics/<metric_id>/versions/<name>/deploy": metrics.Deploy,
    "configurations": projects.Configurations,
    "projects": projects.Projects,
}

urlpatterns = [
    path("opentelemetry/v1/traces", ingest.receive, {"keep": keep_spans}),
    *(path(start + route, view.as_view()) for route, view in _ROUTES.items() for start in ("v1/", "")),
    re_path(
        "^(?:v1|opentelemetry|session|events|datasets|datapoints|runs|metrics|configurations|tools)(?:/|$)", unsupported
    ),
]
