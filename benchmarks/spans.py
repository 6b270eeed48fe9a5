"""Traffic of a made-up support assistant, as OTLP: each trace has a request, a search, a model call and a tool."""

import json
import random
import time
from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

SPANS_PER_TRACE = 4
TOPICS = ("billing", "shipping", "returns", "account", "warranty")
MODELS = ("gpt-4o-mini", "gpt-4o", "gpt-4.1")
_TEXT = (
    "order refund parcel invoice address card delivery label week support email courier stock size exchange tracking"
)


def export_request(traces: int, draw: random.Random, *, at: float | None = None) -> bytes:
    """In protobuf, children before parents."""
    request = ExportTraceServiceRequest()
    resource = request.resource_spans.add()
    _set(resource.resource, {"service.name": "support", "deployment.environment.name": "production"})
    spans = resource.scope_spans.add().spans
    for _ in range(traces):
        trace_id, root_id, start = draw.randbytes(16), draw.randbytes(8), int(1e9 * (at or time.time()))
        question, answer = _sentence(draw, 25), _sentence(draw, draw.randint(20, 110))
        thinking, model = draw.randint(300, 2500), draw.choice(MODELS)
        search = {"openinference.span.kind": "RETRIEVER", "input.value": question}
        for place in range(2):
            search[f"retrieval.documents.{place}.document.content"] = _sentence(draw, 40)
        call = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": model,
            "gen_ai.request.temperature": 0.2,
            "gen_ai.response.id": draw.randbytes(12).hex(),
            "gen_ai.usage.input_tokens": draw.randint(200, 3000),
            "gen_ai.usage.output_tokens": len(answer) // 4,
            "gen_ai.input.messages": _messages(system="You answer for a shop.", user=question),
            "gen_ai.output.messages": _messages(assistant=answer),
            "topic": draw.choice(TOPICS),
        }
        tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find_order"}
        tool |= {
            "gen_ai.tool.call.arguments": json.dumps({"order": draw.randrange(10**5)}),
            "gen_ai.tool.call.result": "shipped",
        }
        root = {"openinference.span.kind": "CHAIN", "input.value": question, "output.value": answer}
        root["user.id"] = f"user-{draw.randrange(5000)}"
        steps: list[tuple[str, Any, int, int]] = [
            ("search", search, 2, 60),
            ("find_order", tool, 65, 110),
            (f"chat {model}", call, 115, 115 + thinking),
            ("answer", root, 0, 120 + thinking),
        ]
        for name, attributes, began, ended in steps:
            ids = (
                {"span_id": root_id}
                if attributes is root
                else {"span_id": draw.randbytes(8), "parent_span_id": root_id}
            )
            span = spans.add(trace_id=trace_id, name=name, **ids)
            span.start_time_unix_nano, span.end_time_unix_nano = start + began * 10**6, start + ended * 10**6
            _set(span, attributes)
            if attributes is tool and draw.random() < 0.03:
                span.status.code, span.status.message = span.status.STATUS_CODE_ERROR, "The order service timed out"
    return request.SerializeToString()


def _sentence(draw: random.Random, words: int) -> str:
    return " ".join(draw.choices(_TEXT.split(), k=words)).capitalize() + "."


def _messages(**by_role: str) -> str:
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]} for role, text in by_role.items()])


def _set(owner: Any, attributes: dict[str, Any]) -> None:
    for key, value in attributes.items():
        kind = {str: "string", int: "int", float: "double"}[type(value)]
        setattr(owner.attributes.add(key=key).value, f"{kind}_value", value)
