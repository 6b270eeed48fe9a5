"""A span as it was sent, and as a row of the traffic."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from core.text import DEEPEST_NESTING
from datasets.columns import Column, ColumnRole, Record, ValueType, depth_of, opened
from datasets.value_types import ISO

OUTPUT = "output"
LATEST_NANOSECONDS = 2**63
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class BadSpan(ValueError):
    """Its message is for the sender, and follows "A span"."""


@dataclass(slots=True)
class Span:
    trace_id: str
    span_id: str
    parent_id: str
    name: str
    start: int  # In nanoseconds since 1970.
    end: int
    error: str | None  # None unless its status is an error.
    attributes: Record
    events: list[tuple[str, Record]] = field(default_factory=list)
    resource: Record = field(default_factory=dict)


def _fact(name: str, kind: ValueType) -> Column:
    shape = {ValueType.DATE: ISO, ValueType.NUMBER: "."}.get(kind, "")
    return Column(name, (name,), ColumnRole.METADATA, kind, shape)


FACTS = {
    name: _fact(name, kind)
    for kind, names in (
        (ValueType.DATE, "time"),
        (ValueType.TEXT, "model name kind status error provider service source session_id"),
        (ValueType.NUMBER, "duration_ms input_tokens output_tokens cost"),
        (ValueType.BOOLEAN, "is_root"),
        # Each span has its own, so a frame of them would be large and say nothing. A search finds them.
        (
            ValueType.LONG_TEXT,
            "trace_id span_id parent_id event_id output_field gen_ai.response.id gen_ai.tool.call.id",
        ),
    )
    for name in names.split()
}
COLUMNS = [Column(OUTPUT, (OUTPUT,), ColumnRole.OUTPUT, holds_json=True), *FACTS.values()]


def span_key(trace_id: str, span_id: str) -> str:
    return f"{trace_id}:{span_id}"


def time_text(nanoseconds: int) -> str:
    if not 0 < nanoseconds < LATEST_NANOSECONDS:
        raise BadSpan("has no start time, or one that is no date")
    return (_EPOCH + timedelta(microseconds=nanoseconds // 1000)).isoformat(timespec="microseconds")[:-6] + "Z"


def from_json_text(value: Any) -> Any:
    """The object or list that a text holds, or else the value as it is."""
    if type(value) is not str or value[:1] not in ("[", "{"):
        return value
    parsed = opened(value)
    may_be_deep = value.count("[") + value.count("{") > DEEPEST_NESTING
    return value if may_be_deep and depth_of(parsed) > DEEPEST_NESTING else parsed
