"""From a span's attributes to a row of the traffic, by each convention that Hive knows."""

from collections.abc import Iterable
from typing import Any

from core.text import shorten
from datasets.columns import Record
from datasets.open.writing import Row
from hive_sdk.events import SESSION, SHADOWED, SPAN_FIELDS
from traces.conventions import genai, honeyhive, openinference
from traces.conventions.attributes import Attributes, as_amount
from traces.conventions.reading import Reading
from traces.costs import cost_of
from traces.spans import LATEST_NANOSECONDS, OUTPUT, Span, span_key, time_text

CALLS = ("model", "embedding")  # The kinds whose tokens are their own. An agent's may be the sum of its calls'.
LONGEST_ID = 200
_READ_EVENTS = {*genai.CONTENT_EVENTS, *genai.MESSAGE_EVENTS, genai.CHOICE_EVENT}


def row_of(span: Span, session_id: str | None) -> Row:
    for name, content in span.events:
        span.attributes |= content if name in genai.CONTENT_EVENTS else {}
    attributes, reading = Attributes(span.attributes), Reading()
    if attributes.has("honeyhive") or attributes.has("traceloop.association"):
        honeyhive.read(attributes, reading)
    if attributes.has("gen_ai.") or span.events:
        genai.read(attributes, span.events, reading)
    if any(map(attributes.has, ("openinference.", "llm.", "input.", "output."))):
        openinference.read(attributes, reading)
    thrown = next((its for name, its in reversed(span.events) if name == "exception"), {})
    cause = ": ".join(str(thrown[key]) for key in ("exception.type", "exception.message") if thrown.get(key))
    reading.note(
        name=span.name,
        error=None if span.error is None else span.error or cause or "unknown",
        service=str(span.resource.get("service.name") or "") or None,
        session_id=attributes.take_text("session.id"),
        duration_ms=(span.end - span.start) / 1e6 if span.start <= span.end < LATEST_NANOSECONDS else None,
    )
    own = {key: value for key, value in span.resource.items() if not key.startswith(("telemetry.", "service.name"))}
    if others := [{"name": name, **its} for name, its in span.events if name not in _READ_EVENTS]:
        own["events"] = others
    trace_id, parent_id = span.trace_id, span.parent_id
    if session_id:
        reading.facts["session_id"] = session_id
        trace_id, parent_id = honeyhive.trace_id_of(session_id), parent_id or SESSION
    return finished_row(reading, own | attributes.left, trace_id, span.span_id, parent_id, span.start)


def cost_by_tokens(facts: Record, time: str, cached_tokens: Iterable[Any] = (None, None)) -> float | None:
    """For a call whose sender gave no cost."""
    if "model" not in facts or facts["kind"] not in CALLS:
        return None
    tokens = facts.get("input_tokens"), facts.get("output_tokens"), *map(as_amount, cached_tokens)
    return cost_of(facts["model"], facts.get("provider"), time[:13], *tokens)


def finished_row(reading: Reading, own: Record, trace_id: str, span_id: str, parent_id: str, start: int) -> Row:
    facts, time = reading.facts, time_text(start)
    reading.note(kind="model" if "model" in facts else "other", output_field="content")
    if "cost" not in facts:
        reading.note(cost=cost_by_tokens(facts, time, reading.cached_tokens))
    if "event_id" in facts:
        facts["event_id"] = shorten(facts["event_id"], LONGEST_ID)
    metadata = {
        "time": time,
        **facts,
        "status": "error" if "error" in facts else "ok",
        "is_root": not parent_id,
        "trace_id": trace_id,
        "span_id": span_id,
        **({"parent_id": parent_id} if parent_id else {}),
        **beside_facts(own, facts),
    }
    outputs = {} if reading.output is None else {OUTPUT: reading.output}
    return Row(span_key(trace_id, span_id), reading.inputs, outputs, reading.ground_truth, metadata)


def beside_facts(own: Record, facts: Record) -> Record:
    """The sender's metadata, under names that are none of Hive's."""
    if SPAN_FIELDS.isdisjoint(own):
        return own
    return {SHADOWED * (name in SPAN_FIELDS) + name: value for name, value in own.items() if facts.get(name) != value}
