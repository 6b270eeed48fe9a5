"""A row as HoneyHive's evaluators and clients see it: an event."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

# The keys under which an event's `outputs` holds its text.
OUTPUT_FIELDS = ("content", "result", "output")
OBJECTS = ("feedback", "metrics", "config", "user_properties")
# In a span's metadata. An attribute with one of these names is kept under SHADOWED + its name.
SPAN_FIELDS = frozenset(
    (
        *("time", "name", "kind", "status", "error", "duration_ms", "is_root", "service", "source"),
        *("model", "provider", "input_tokens", "output_tokens", "cost", "output_field", "other_outputs"),
        *("session_id", "trace_id", "span_id", "parent_id", "event_id", *OBJECTS),
    )
)
SHADOWED = "attribute."
SESSION = "session"  # The kind and the span id of the root of a HoneyHive trace.
# By kind. Any other is a tool.
EVENT_TYPES = {"model": "model", "embedding": "model", SESSION: SESSION, "chain": "chain", "agent": "chain"}


class _Outputs(dict[str, Any]):
    """A bare output, which answers to each of its usual keys."""

    def __missing__(self, key: str) -> Any:
        if key not in OUTPUT_FIELDS:
            raise KeyError(key)
        return self[OUTPUT_FIELDS[0]]

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in OUTPUT_FIELDS or key in self else default


def is_span(metadata: Mapping[str, Any]) -> bool:
    """A dataset that was copied from spans has their columns, also in rows that leave them blank."""
    return "output_field" in metadata and "span_id" in metadata and isinstance(metadata.get("time"), str)


def as_event(
    inputs: Mapping[str, Any], output: Any, ground_truth: Mapping[str, Any], metadata: Mapping[str, Any]
) -> dict[str, Any]:
    """Its `outputs` is always an object. What only a span has is None for another row."""
    span = metadata if is_span(metadata) else {}
    objects = {name: dict(value) if isinstance(value := metadata.get(name), Mapping) else {} for name in OBJECTS}
    if ground_truth:
        is_bare = ground_truth.keys() == {"ground_truth"}
        objects["feedback"]["ground_truth"] = ground_truth["ground_truth"] if is_bare else ground_truth
    outputs = output if isinstance(output, dict) else {} if output is None else _Outputs(content=output)
    if output is not None and (field := span.get("output_field")):
        outputs = outputs if field == "content" and type(outputs) is _Outputs else {field: output}
        outputs.update(span.get("other_outputs") or {})
    start = round(datetime.fromisoformat(span["time"]).timestamp() * 1000) if span else None
    own = {name.removeprefix(SHADOWED): value for name, value in metadata.items() if name not in SPAN_FIELDS}
    return {
        "inputs": inputs,
        "outputs": outputs,
        "ground_truth": ground_truth,
        "metadata": {name: span[name] for name in ("model", "cost") if name in span} | own if span else metadata,
        **objects,
        "event_id": event_id(span, span["span_id"]) if span else None,
        "parent_id": event_id(span, span["parent_id"]) if span.get("parent_id") else None,
        "session_id": span.get("session_id") or span.get("trace_id"),
        "project_id": None,
        "event_name": span.get("name"),
        "event_type": EVENT_TYPES.get(span.get("kind", ""), "tool") if span else None,
        "source": span.get("source"),
        "start_time": start,
        "end_time": start and start + round(span.get("duration_ms") or 0),
        "duration": span.get("duration_ms"),
        "error": span.get("error"),
    }


def event_id(span: Mapping[str, Any], span_id: str) -> str:
    """Of this span, or of another in its trace."""
    if span_id == SESSION:
        return str(span.get("session_id") or span["trace_id"])
    own = span.get("event_id") if span_id == span["span_id"] else None
    return own or (span_id if "-" in span_id else f"{span['trace_id']}:{span_id}")
