"""The routes for runs, their results and their comparison."""

from math import ceil
from typing import Annotated, Any, Literal
from uuid import uuid4

import msgspec
from django.db import transaction
from django.utils import timezone
from msgspec import Meta

from compat.base import CompatApi, Missing, Object, OfProject, given, refuse_any
from compat.events import events_at
from compat.experiments import bring_up_to_date, name_of
from compat.models import Experiment, Session
from compat.results import compared, comparison_of, result_of
from compat.shelves import find_shelf
from core.errors import Conflict
from core.purging import delete_on_record
from core.text import quoted, storable
from experiments.actions import rename_run
from experiments.metrics import named_metrics, with_metrics
from hive_sdk.events import SESSION
from projects.api import Strict, endpoint
from traces.conventions.honeyhive import trace_id_of
from traces.spans import span_key
from traces.storing import numbers_by_key, refuse_if_deep, traffic_of

ENDED = ("completed", "failed", "cancelled")
INLINE = "EXT-"  # Begins the ids that the SDK makes up for rows that it never uploads.

Count = Annotated[int, Meta(ge=1, le=10**6)]


class Ends(Strict):
    min: float | None = None
    max: float | None = None


class RunFields(OfProject, kw_only=True):
    run_id: Annotated[str, Meta(min_length=1, max_length=200, pattern="^[^/]*$")] | None = None
    name: str | None = None
    description: str | None = None
    status: Literal["pending", "running", "completed", "failed", "cancelled"] | None = None
    dataset_id: str | None = None
    event_ids: list[str] | None = None
    session_ids: list[str] | None = None
    datapoint_ids: list[str] | None = None
    metadata: Object | None = None
    configuration: Object | None = None
    results: Object | None = None
    evaluators: list[Any] | None = None
    passing_ranges: dict[str, Ends] | None = None


class RunQuery(OfProject, kw_only=True):
    dataset_id: str | None = None
    run_ids: list[str] = []
    name: str | None = None
    status: str | None = None
    page: Count = 1
    limit: Count = 1000
    sort_by: Literal["created_at", "updated_at", "name", "status"] = "created_at"
    sort_order: Literal["asc", "desc"] = "desc"
    date_range: str | None = msgspec.field(default=None, name="dateRange")


class ResultQuery(OfProject, kw_only=True):
    aggregate_function: str = "average"
    filters: str | None = None


class EventsQuery(OfProject, kw_only=True):
    run_id_1: str
    run_id_2: str
    event_type: Literal["session"] = "session"
    event_name: str | None = None
    filter: str | None = None
    page: Count = 1
    limit: Annotated[int, Meta(ge=1, le=5000)] = 1000


class _RunApi(CompatApi):
    def experiment(self, key: str) -> Experiment:
        if experiment := Experiment.objects.filter(project=self.project, key=storable(key)).first():
            return experiment
        raise Missing("run", key)

    def current(self, key: str) -> Experiment:
        """With a run of all that its sessions have said so far."""
        if not (experiment := self.experiment(key)).run_id:
            Experiment.objects.filter(id=experiment.id).update(is_stale=True)
        bring_up_to_date(experiment.id)
        return self.experiment(key)

    def apply(self, experiment: Experiment, body: RunFields) -> Experiment:
        refuse_if_deep(sent := given(body))
        with transaction.atomic():
            experiment = Experiment.objects.select_for_update().get(id=experiment.id)
            fields = experiment.fields
            experiment.fields = fields | sent | {"metadata": fields.get("metadata", {}) | (body.metadata or {})}
            if body.dataset_id and not body.dataset_id.startswith(INLINE) and not experiment.run_id:
                if not (shelf := find_shelf(self.project, body.dataset_id)):
                    raise Missing("dataset", body.dataset_id)
                experiment.version = shelf.version
            traces = dict.fromkeys(map(trace_id_of, [*(body.event_ids or ()), *(body.session_ids or ())]))
            Session.objects.bulk_create(
                [Session(experiment=experiment, trace_id=each) for each in traces], ignore_conflicts=True
            )
            experiment.has_ended, experiment.heard_at = experiment.fields.get("status") in ENDED, timezone.now()
            experiment.is_stale |= bool(traces)
            experiment.save()
            if experiment.run and experiment.fields.get("name") != fields.get("name"):
                rename_run(experiment.run, name_of(experiment))
        return self.current(experiment.key) if experiment.has_ended else experiment

    def report(self, experiment: Experiment) -> Object:
        status = experiment.fields.get("status", "pending")
        return {
            "metadata": {},
            "results": {},
            "configuration": {},
            "event_ids": [],
            **experiment.fields,
            "id": experiment.key,
            "run_id": experiment.key,
            "status": ("completed" if experiment.has_ended else "pending") if self.is_old else status,
            "is_active": True,
            "created_at": experiment.created_at,
            "updated_at": experiment.heard_at,
            "scope_type": "project",
            "scope_id": self.project.slug,
            "url": experiment.run and self.request.build_absolute_uri(experiment.run.get_absolute_url()),
        }


class Runs(_RunApi):
    @endpoint("create_run")
    def post(self, body: RunFields) -> Object:
        key = storable(body.run_id or str(uuid4()))
        with transaction.atomic():
            experiment, is_new = Experiment.objects.get_or_create(
                project=self.project, key=key, defaults={"fields": {}}
            )
            if not is_new:
                raise Conflict(f"There is already a run with the id {quoted(key)}.")
            return {"run_id": key, "evaluation": self.report(self.apply(experiment, body))}

    @endpoint("list_runs")
    def get(self, query: RunQuery) -> Object:
        """Those that the honeyhive SDK made."""
        refuse_any(query, "date_range")
        every = list(map(self.report, Experiment.objects.filter(project=self.project).select_related("run__project")))
        wanted = {name: value for name in ("dataset_id", "name", "status") if (value := getattr(query, name))}
        found = [
            each for each in every if wanted.items() <= each.items() and each["id"] in (query.run_ids or [each["id"]])
        ]
        found.sort(key=lambda each: each.get(query.sort_by, ""), reverse=query.sort_order == "desc")
        pages = ceil(len(found) / query.limit)
        counts = {"total": len(found), "total_unfiltered": len(every), "total_pages": pages}
        place = {"page": query.page, "limit": query.limit, "has_next": query.page < pages, "has_prev": query.page > 1}
        shown = found[(query.page - 1) * query.limit : query.page * query.limit]
        runs = with_metrics(
            self.project.runs.filter(
                id__in=Experiment.objects.filter(key__in=[each["id"] for each in shown]).values("run")
            )
        )
        names = sorted({named.name for run in runs for named in named_metrics(run)})
        return {"evaluations": shown, "metrics": names, "pagination": counts | place}


class OneRun(_RunApi):
    @endpoint("get_run")
    def get(self, run_id: str) -> Object:
        return {"evaluation": self.report(self.experiment(run_id))}

    @endpoint("change_run")
    def put(self, run_id: str, body: RunFields) -> Object:
        return {"evaluation": self.report(self.apply(self.experiment(run_id), body))}

    @endpoint("delete_run")
    def delete(self, run_id: str) -> Object:
        experiment = self.experiment(run_id)
        delete_on_record(
            experiment.run or experiment, f"the run {quoted(experiment.run.name if experiment.run else run_id)}"
        )
        return {"id": run_id, "deleted": True}


class Result(_RunApi):
    @endpoint("get_result")
    def get(self, run_id: str, query: ResultQuery) -> Object:
        refuse_any(query, "filters")
        report = self.report(experiment := self.current(run_id))
        return {"status": report["status"], "run_object": report, **result_of(experiment, query.aggregate_function)}


class Comparison(_RunApi):
    @endpoint("compare_runs")
    def get(self, run_id: str, old_id: str, query: ResultQuery) -> Object:
        refuse_any(query, "filters")
        new, old = self.current(run_id), self.current(old_id)
        return {
            "new_run": self.report(new),
            "old_run": self.report(old),
            **comparison_of(new, old, query.aggregate_function),
        }


class ComparedEvents(_RunApi):
    @endpoint("compare_events")
    def get(self, query: EventsQuery) -> Object:
        """The sessions of the rows that pair."""
        refuse_any(query, "filter", "event_name")
        new, old, version = self.current(query.run_id_1), self.current(query.run_id_2), traffic_of(self.project).version
        pairs = [(new.rows[now], old.rows[before]) for _, now, before in compared(new, old)[1]]
        shown = pairs[(query.page - 1) * query.limit : query.page * query.limit]
        keys = [span_key(trace_id_of(session_id), SESSION) for pair in shown for session_id, _ in pair]
        found = events_at(self.project, version, list(numbers_by_key(version, keys).values()))
        sessions = {event["event_id"]: event for event in found}
        events = [
            {"datapoint_id": now[1], "event_1": sessions.get(now[0], {}), "event_2": sessions.get(before[0], {})}
            for now, before in shown
        ]
        return {"events": events, "totalEvents": len(pairs)}
