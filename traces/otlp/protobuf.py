from base64 import b64encode
from collections.abc import Iterable, Iterator
from math import isfinite
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2

from core.errors import Refusal
from datasets.columns import Record
from traces.otlp.ids import checked_ids
from traces.spans import BadSpan, Span


def _envelope() -> Any:
    """A message whose first two fields stay bytes. The three levels above a span each have that shape."""
    file = descriptor_pb2.FileDescriptorProto(name="envelope.proto", syntax="proto3")
    message = file.message_type.add(name="Envelope")
    for number, name in enumerate(("first", "second"), 1):
        message.field.add(name=name, number=number, type="TYPE_BYTES", label="LABEL_REPEATED")
    (pool := descriptor_pool.DescriptorPool()).Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Envelope"))


_Envelope = _envelope()


def read_spans(body: bytes) -> Iterator[Span | BadSpan]:
    try:
        for of_resource in map(_Envelope.FromString, _Envelope.FromString(body).first):
            resource = _record(Resource.FromString(b"".join(of_resource.first)).attributes)
            for of_scope in map(_Envelope.FromString, of_resource.second):
                yield from (_span(content, resource) for content in of_scope.second)
    except DecodeError as error:
        raise Refusal("The body is not an ExportTraceServiceRequest in protobuf.") from error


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
    except DecodeError:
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
