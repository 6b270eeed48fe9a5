"""Sessions and events, which are spans in Hive."""

import time
from collections import defaultdict
from functools import reduce
from typing import Annotated, Any
from uuid import uuid4

import msgspec
import numpy as np
from msgspec import Meta

from analysis.filters import Range
from compat.base import CompatApi, Missing, Object, OfProject, given, refuse_any
from compat.filters import Filter, condition_of, moment_text
from compat.models import Session
from compat.sessions import keep_spans, note_sessions
from core.errors import Refusal
from core.text import quoted, storable
from datasets.actions import visible_datasets
from datasets.models import DatasetVersion
from datasets.open.snapshots import Numbers, frozen_of, snapshot
from datasets.open.writing import Row, read_rows
from datasets.row_sets import VersionRows
from datasets.selection import Selection
from hive_sdk.events import OBJECTS, SESSION, SPAN_FIELDS, as_event
from projects.api import endpoint
from projects.models import Project
from traces import trees
from traces.conventions import cost_by_tokens, finished_row
from traces.conventions.honeyhive import read_event, trace_id_of
from traces.conventions.reading import Reading
from traces.spans import OUTPUT, BadSpan, span_key
from traces.storing import amend, attach, event_key, numbers_by_key, refuse_if_deep, trace_numbers, traffic_of

MOST_EVENTS = 10_000

Id = Annotated[str, Meta(min_length=1, max_length=200)]
Milliseconds = Annotated[float, Meta(ge=0, le=9e12)]


class Change(OfProject, kw_only=True):
    event_id: Id | None = None
    inputs: Object | None = None
    outputs: Object | None = None
    config: Object | None = None
    metadata: Object | None = None
    metrics: Object | None = None
    feedback: Object | None = None
    user_properties: Object | None = None
    error: str | None = None
    duration: Milliseconds | None = None
    end_time: Milliseconds | None = None
    children_ids: list[str] | None = None  # The tree is made from each event's parent.


class Event(Change, kw_only=True):
    session_id: Id | None = None
    session_name: str | None = None
    parent_id: Id | None = None
    event_name: str | None = None
    event_type: str | None = None
    source: str | None = None
    start_time: Milliseconds | None = None


class ModelEvent(OfProject, kw_only=True):
    model: str
    provider: str | None = None
    messages: list[Object] = []
    response: Object = {}
    duration: Milliseconds | None = None
    usage: Object = {}
    cost: float | None = None
    error: str | None = None
    source: str | None = None
    event_name: str | None = None
    hyperparameters: Object = {}
    template: Any = None
    template_inputs: Object = {}
    tools: Any = None
    tool_choice: Any = None
    response_format: Any = None

    def as_event(self) -> Event:
        sent = given(self)
        config = {
            name: sent[name]
            for name in ("model", "provider", "template", "tools", "tool_choice", "response_format")
            if name in sent
        }
        return Event(
            event_type="model",
            event_name=self.event_name or self.model,
            inputs={"messages": self.messages, **self.template_inputs},
            outputs=self.response,
            config=self.hyperparameters | config,
            metadata=self.usage | ({} if self.cost is None else {"cost": self.cost}),
            error=self.error,
            source=self.source,
            duration=self.duration,
        )


class Sent(OfProject, kw_only=True):
    """What the routes that take events may be sent."""

    session: Event | None = None
    event: Event | None = None
    events: list[Event] = []
    model_event: ModelEvent | None = None
    model_events: list[ModelEvent] = []
    single_session: bool | None = None
    is_single_session: bool | None = None
    session_properties: Event | None = None


class Search(OfProject, kw_only=True):
    filters: list[Filter] = []
    date_range: Object | None = msgspec.field(default=None, name="dateRange")
    projections: list[str] | None = None
    limit: Annotated[int, Meta(ge=1, le=MOST_EVENTS)] = 1000
    page: Annotated[int, Meta(ge=1, le=10**9)] = 1


class SchemaQuery(OfProject, kw_only=True):
    evaluation_id: str | None = None
    date_range: str | None = msgspec.field(default=None, name="dateRange")


class StartSession(CompatApi):
    @endpoint("start_session")
    def post(self, body: Sent) -> Object:
        """A session that is there already stays as it is."""
        if body.session is None:
            raise Refusal("Send a `session`.")
        row = _session_row(body.session, session_id := body.session.session_id or str(uuid4()))
        keep_spans(self.project, [row])
        owners = dict.fromkeys(("org_id", "workspace_id", "project_id"), self.project.slug)
        return {"event_id": session_id, "session_id": session_id, **owners}


class OneSession(CompatApi):
    @endpoint("get_session")
    def get(self, session_id: str) -> Object:
        version = traffic_of(self.project).version
        if not (found := numbers_by_key(version, [span_key(trace_id_of(session_id), SESSION)])):
            raise Missing("session", session_id)
        return events_at(self.project, version, list(found.values()))[0]


class NewEvents(CompatApi):
    @endpoint("create_events")
    def post(self, body: Sent) -> Object:
        """An event that names no session begins one."""
        models = filter(None, [body.model_event, *body.model_events])
        events = [*filter(None, [body.event]), *body.events, *(each.as_event() for each in models)]
        if not events:
            raise Refusal("There is no event in this request.")
        about = body.session_properties or body.session or Event()
        is_single = body.single_session or body.is_single_session
        shared = (about.session_id or events[0].session_id or str(uuid4())) if is_single else None
        sessions, rows, ids = dict[str, Event](), [], []
        for event in events:
            is_session = event.event_type == SESSION
            session_id = shared or event.session_id or (is_session and event.event_id) or str(uuid4())
            ids.append(session_id if is_session else event.event_id or str(uuid4()))
            rows.append(_session_row(event, session_id) if is_session else _row(event, session_id, ids[-1]))
            if not event.session_id or about != Event():
                like_its_event = {
                    "source": event.source,
                    "event_name": event.event_name,
                    "start_time": event.start_time,
                }
                sessions.setdefault(session_id, msgspec.convert(like_its_event | given(about), Event))
        keep_spans(self.project, [*rows, *(_session_row(each, its_id) for its_id, each in sessions.items())])
        return {"success": True, "event_id": ids[0], "event_ids": ids, **({"session_id": shared} if shared else {})}


class Events(NewEvents):
    @endpoint("change_event")
    def put(self, body: Change) -> Object:
        """An unknown id is taken for a session's that was never started, as the SDK goes on when that fails."""
        if not (event_id := body.event_id):
            raise Refusal("Send the `event_id`.")
        refuse_if_deep(given(body))
        if not (row := amend(self.project, _keys_of(event_id), lambda row: _merge(row, body))):
            was_known = Session.objects.filter(
                experiment__project=self.project, trace_id=trace_id_of(event_id)
            ).exists()
            if was_known and not len(trace_numbers(traffic_of(self.project).version, trace_id_of(event_id))):
                raise Refusal("This session has expired, so its experiment's row can no longer be changed.")
            keep_spans(self.project, [_session_row(Event(), event_id)])
            row = amend(self.project, _keys_of(event_id), lambda row: _merge(row, body))
        note_sessions(self.project, [row] if row else [])
        return {}


class Export(CompatApi):
    @endpoint("export_events")
    def post(self, body: Search) -> Object:
        """Newest first."""
        version = traffic_of(self.project).version
        by_id = [each for each in body.filters if each.operator == "is" and each.field in ("session_id", "event_id")]
        conditions = [str(condition_of(each)) for each in body.filters if each not in by_id]
        if dates := body.date_range:
            if dates.keys() - {"$gte", "$lte"}:
                raise Refusal("A `dateRange` has `$gte` and `$lte`.")
            low, high = (moment_text(dates[end]) if dates.get(end) else None for end in ("$gte", "$lte"))
            conditions += [str(Range("time", low, high, high_open=False))] if low or high else []
        spans = snapshot(
            version, reduce(np.intersect1d, (_numbers(version, each) for each in by_id)) if by_id else None
        )
        selection = Selection(VersionRows(spans, spans.columns), conditions)
        if selection.problems:
            raise Refusal(selection.problems[0])
        start = min(selection.count, (body.page - 1) * body.limit)
        positions = selection.ordered("-time", start, min(selection.count, start + body.limit))
        events = events_at(self.project, version, frozen_of(spans).numbers[positions].tolist())
        if wanted := {name.partition(".")[0] for name in body.projections or ()}:
            events = [{name: value for name, value in each.items() if name in {"event_id", *wanted}} for each in events]
        return {"events": events, "totalEvents": selection.count}


class Schema(CompatApi):
    @endpoint("get_event_schema")
    def get(self, query: SchemaQuery) -> Object:
        """The fields of all the project's spans, which include those of any one run."""
        refuse_any(query, "date_range")
        columns = traffic_of(self.project).version.columns
        names = [
            each.name if each.path[0] in OBJECTS else f"{each.identity[0]}.{each.name}"
            for each in columns
            if each.path[0] in OBJECTS or each.path[0] not in SPAN_FIELDS
        ]
        datasets = visible_datasets(self.project).values_list("name", flat=True)
        return {
            "fields": [{"name": name, "event_type": "any"} for name in names],
            "datasets": list(datasets),
            "mappings": {},
        }


def event_of(row: Row) -> Object:
    event = as_event(row.inputs, row.outputs.get(OUTPUT), row.ground_truth, row.metadata)
    del event["ground_truth"]
    return {**event, "outputs": dict(event["outputs"])}


def events_at(project: Project, version: DatasetVersion, numbers: list[int]) -> list[Object]:
    """With the monitors' scores among their metrics."""
    rows = read_rows(version, numbers)
    events = {number: event_of(rows[number]) for number in numbers if number in rows}
    for number, score in trees.monitor_scores(project, list(events)):
        if score["value"] is not None:
            events[number]["metrics"] |= {score["name"]: score["value"]}
            events[number]["metrics"] |= {f"{score['name']}_explanation": each for each in score["reasons"]}
    own_ids = {rows[number].key: event["event_id"] for number, event in events.items()}
    children = defaultdict(list)
    for event in events.values():
        event["parent_id"] = own_ids.get(event["parent_id"], event["parent_id"])
        children[event["parent_id"]].append(event["event_id"])
    return [
        {**each, "project_id": project.slug, "children_ids": children[each["event_id"]]} for each in events.values()
    ]


def _keys_of(event_id: str) -> list[str]:
    return [event_key(event_id), storable(event_id), span_key(trace_id_of(event_id), SESSION)]


def _numbers(version: DatasetVersion, by_id: Filter) -> Numbers:
    if by_id.field == "session_id":
        return trace_numbers(version, trace_id_of(str(by_id.value)))
    return np.unique(np.array(list(numbers_by_key(version, _keys_of(str(by_id.value))).values()), np.int64))


def _session_row(event: Event, session_id: str) -> Row:
    inputs = event.inputs
    if event.source == "evaluation" and inputs and list(inputs) == ["inputs"] and isinstance(inputs["inputs"], dict):
        inputs = inputs["inputs"]  # Release 0.2 wraps a row's inputs twice.
    name = event.session_name or event.event_name or SESSION
    return _row(msgspec.structs.replace(event, inputs=inputs, event_name=name, event_type=SESSION), session_id, None)


def _row(event: Event, session_id: str, event_id: str | None) -> Row:
    """With no `event_id`, it is the session's own."""
    refuse_if_deep(sent := given(event))
    reading, start, duration = Reading(), event.start_time, event.duration
    start = start or (event.end_time or 1000 * time.time()) - (duration or 0)
    duration = max(0, event.end_time - start) if duration is None and event.end_time else duration
    reading.note(
        name=event.event_name or "event", kind=event.event_type, source=event.source, error=event.error or None
    )
    reading.note(session_id=session_id, event_id=event_id, duration_ms=duration)
    parent = (
        SESSION
        if event.parent_id in (None, session_id)
        else storable(str(event.parent_id)).removeprefix(f"{trace_id_of(session_id)}:")
    )
    ids = (storable(event_id), parent) if event_id else (SESSION, "")
    try:
        return finished_row(reading, read_event(sent, reading), trace_id_of(session_id), *ids, int(start * 1e6))
    except BadSpan as problem:
        raise Refusal(f"The event {quoted(event.event_name or '')} {problem}.") from problem


def _merge(row: Row, change: Change) -> None:
    """Key by key."""
    old, new, reading = event_of(row), given(change), Reading()
    merged = {name: old[name] | new.get(name, {}) for name in ("inputs", "outputs", *OBJECTS)}
    own = read_event({**merged, "metadata": change.metadata}, reading)
    reading.note(error=change.error or None, status="error" if change.error else None, duration_ms=change.duration)
    reading.note(duration_ms=change.end_time and max(0, change.end_time - old["start_time"]))
    row.inputs, row.ground_truth = reading.inputs, reading.ground_truth
    row.outputs = {} if reading.output is None else {OUTPUT: reading.output}
    row.metadata.pop("other_outputs", None)
    if row.metadata.get("cost") == cost_by_tokens(row.metadata, began := row.metadata["time"]):  # It was Hive's own.
        reading.note(cost=cost_by_tokens(row.metadata | reading.facts, began))
    row.metadata |= reading.facts
    attach(row, {}, {}, own)
