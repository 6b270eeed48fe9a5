"""OTLP's JSON has ids in hexadecimal, so protobuf's own JSON parser would misread it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import isfinite
from typing import Any, ClassVar

import msgspec

from core.errors import Refusal
from core.text import DEEPEST_NESTING
from datasets.columns import Record
from traces.otlp.ids import checked_ids
from traces.otlp.limits import MOST_SPANS, Tally
from traces.spans import BadSpan, Span

_TOO_DEEP = f"has an attribute that is nested more than {DEEPEST_NESTING} levels deep"
_tally = ContextVar[Tally]("tally")


class _Message(msgspec.Struct, rename="camel", gc=False):
    """Any field may be absent or null."""


class _Value(_Message):
    string_value: str | None = None
    int_value: int | None = None
    double_value: float | None = None
    bool_value: bool | None = None
    bytes_value: str | None = None
    array_value: _Values | None = None
    kvlist_value: _Pairs | None = None


class _Pair(_Message):
    key: str = ""
    value: _Value | None = None


class _Values(_Message):
    values: list[_Value] | None = None


class _Pairs(_Message):
    values: list[_Pair] | None = None


class _Named(_Message):
    """An event or a resource."""

    name: str | None = None
    attributes: list[_Pair] | None = None


class _Status(_Message):
    code: int | str | None = None
    message: str | None = None


class _Span(_Named):
    trace_id: str = ""
    span_id: str = ""
    parent_span_id: str | None = None
    start_time_unix_nano: int | str | None = None
    end_time_unix_nano: int | str | None = None
    events: list[_Named] | None = None
    status: _Status | None = None


class _OfScope(_Message):
    spans: list[msgspec.Raw] | None = None


class _OfResource(_Message):
    resource: _Named | None = None
    scope_spans: list[_OfScope] | None = None


class _Request(_Message):
    resource_spans: list[_OfResource] | None = None


class _Counted(_Message):
    """The decoder measures a list only once it has built it, so each member counts itself."""

    parts: ClassVar[str] = "spans"

    def __post_init__(self) -> None:
        _tally.get().add(self.parts)


class _CountedScope(_Counted):
    parts = "scopes"
    spans: list[_Counted] | None = None


class _CountedResource(_Counted):
    parts = "resources"
    scope_spans: list[_CountedScope] | None = None


class _CountedRequest(_Message):
    resource_spans: list[_CountedResource] | None = None


_decode_span = msgspec.json.Decoder(_Span, strict=False).decode


def check_counts(body: bytes) -> None:
    _tally.set(Tally())
    with _refusing():
        try:
            msgspec.json.decode(body, type=_CountedRequest)
        except msgspec.ValidationError:  # A span that is no object ends the count.
            if body.count(b",") >= MOST_SPANS:  # With fewer, there cannot be too many.
                raise


def read_spans(body: bytes) -> Iterator[Span | BadSpan]:
    with _refusing():
        request = msgspec.json.decode(body, type=_Request, strict=False)
        if request.resource_spans is None and msgspec.json.decode(body):
            raise ValueError("It has no `resourceSpans`")
        for each in request.resource_spans or ():
            resource = _record(each.resource.attributes if each.resource else None)
            yield from (_span(raw, resource) for scope in each.scope_spans or () for raw in scope.spans or ())


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except RecursionError as error:
        raise Refusal(f"The body {_TOO_DEEP}.") from error
    except BadSpan as problem:
        raise Refusal(f"A resource {problem}.") from problem
    except ValueError as error:
        raise Refusal(f"The body is not an ExportTraceServiceRequest in JSON: {error}.") from error


def _span(raw: msgspec.Raw, resource: Record) -> Span | BadSpan:
    try:
        sent = _decode_span(raw)
        has_failed = sent.status and sent.status.code in (2, "STATUS_CODE_ERROR")
        return Span(
            *checked_ids(sent.trace_id, sent.span_id, sent.parent_span_id or ""),
            sent.name or "",
            int(sent.start_time_unix_nano or 0),
            int(sent.end_time_unix_nano or 0),
            (sent.status.message or "") if sent.status and has_failed else None,
            _record(sent.attributes),
            [(event.name or "", _record(event.attributes)) for event in sent.events or ()],
            resource,
        )
    except BadSpan as problem:
        return problem
    except RecursionError:
        return BadSpan(_TOO_DEEP)
    except ValueError as error:
        return BadSpan(f"is not right: {error}")


def _record(pairs: list[_Pair] | None, depth: int = 0) -> Record:
    return {pair.key: pair.value and (pair.value.string_value or _value(pair.value, depth)) for pair in pairs or ()}


def _value(value: _Value, depth: int) -> Any:
    if depth > DEEPEST_NESTING:
        raise BadSpan(_TOO_DEEP)
    if value.double_value is not None:
        return value.double_value if isfinite(value.double_value) else str(value.double_value)
    if value.array_value:
        return [_value(each, depth + 1) for each in value.array_value.values or ()]
    if value.kvlist_value:
        return _record(value.kvlist_value.values, depth + 1)
    plain = value.string_value, value.int_value, value.bool_value, value.bytes_value
    return next((each for each in plain if each is not None), None)
