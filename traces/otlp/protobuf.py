from base64 import b64encode
from collections.abc import Iterable, Iterator
from math import isfinite
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2

from core.errors import Refusal
from datasets.columns import Record
from traces.otlp.ids import checked_ids
from traces.otlp.limits import MOST_SPANS, Tally
from traces.spans import BadSpan, Span

DEEPEST_MESSAGES = 100  # The protobuf library's own limit.
MOST_OTHER_FIELDS = 4 * MOST_SPANS  # A resource and a scope each come with their description and a schema's address.
_VARINT, _BYTES, _OTHER_SIZES = 0, 2, {0: 0, 1: 8, 5: 4}
# The three levels above a span: the number of the field that holds the next, and what that is.
_RESOURCES, _SCOPES, _SPANS = (1, "resources"), (2, "scopes"), (2, "spans")
_DESCRIPTION = 1, "descriptions"
_UNREADABLE = "The body is not an ExportTraceServiceRequest in protobuf."


def check_counts(body: bytes) -> None:
    tally = Tally()
    for of_resource in _parts(memoryview(body), _RESOURCES, tally):
        for of_scope in _parts(of_resource, _SCOPES, tally):
            for _ in _parts(of_scope, _SPANS, tally):
                pass


def read_spans(body: bytes) -> Iterator[Span | BadSpan]:
    try:
        for of_resource in _parts(memoryview(body), _RESOURCES):
            resource = _record(Resource.FromString(b"".join(_parts(of_resource, _DESCRIPTION))).attributes)
            for of_scope in _parts(of_resource, _SCOPES):
                yield from (_span(bytes(content), resource) for content in _parts(of_scope, _SPANS))
    except DecodeError as error:
        raise Refusal(_UNREADABLE) from error


def _parts(message: memoryview, field: tuple[int, str], tally: Tally | None = None) -> Iterator[memoryview]:
    """One field's values, one at a time. The library would build them all before they could be counted."""
    at, (number, name) = 0, field
    while at < len(message):
        tag, at = _varint(message, at)
        kind, is_wanted = tag & 7, tag == number << 3 | _BYTES
        value, at = _varint(message, at) if kind in (_VARINT, _BYTES) else (0, at)
        size = value if kind == _BYTES else _OTHER_SIZES.get(kind)
        if size is None or tag < 8 or at + size > len(message):
            raise Refusal(_UNREADABLE)
        if tally:
            tally.add(name) if is_wanted else tally.add("fields beside its spans", MOST_OTHER_FIELDS)
        if is_wanted:
            yield message[at : at + size]
        at += size


def _varint(message: memoryview, at: int) -> tuple[int, int]:
    """The number that begins there, and where it ends."""
    if at < len(message) and message[at] < 128:
        return message[at], at + 1
    value = 0
    for place, byte in enumerate(message[at : at + 10]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, at + place + 1
    raise Refusal(_UNREADABLE)


def _span(content: bytes, resource: Record) -> Span | BadSpan:
    try:
        sent = trace_pb2.Span.FromString(content)
        return Span(
            *checked_ids(sent.trace_id.hex(), sent.span_id.hex(), sent.parent_span_id.hex()),
            sent.name,
            sent.start_time_unix_nano,
            sent.end_time_unix_nano,
            sent.status.message if sent.status.code == trace_pb2.Status.STATUS_CODE_ERROR else None,
            _record(sent.attributes),
            [(event.name, _record(event.attributes)) for event in sent.events],
            resource,
        )
    except DecodeError as error:
        if "MaxDepth" in str(error):
            return BadSpan(f"has an attribute that is nested more than {DEEPEST_MESSAGES} messages deep")
        return BadSpan("is not valid protobuf, or holds a text that is not UTF-8")
    except BadSpan as problem:
        return problem


def _record(pairs: Iterable[KeyValue]) -> Record:
    return {pair.key: (value := pair.value).string_value or _value(value) for pair in pairs}


def _value(value: AnyValue) -> Any:
    match kind := value.WhichOneof("value"):
        case None:
            return None
        case "double_value":
            return value.double_value if isfinite(value.double_value) else str(value.double_value)
        case "array_value":
            return list(map(_value, value.array_value.values))
        case "kvlist_value":
            return _record(value.kvlist_value.values)
        case "bytes_value":
            return b64encode(value.bytes_value).decode()
    return getattr(value, kind)
