import gzip
import json
import random

import pytest
from django.db import OperationalError
from django.test import Client
from google.rpc.status_pb2 import Status
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from benchmarks.oversized import json_spans, protobuf_spans
from benchmarks.spans import export_request
from datasets.open import writing
from projects.actions import create_project
from tests.support.api import Api
from tests.support.traffic import call, request_of, send, span
from traces import ingest
from traces.otlp.limits import MOST_SPANS, TooMany


def post(api, body, kind=ingest.PROTOBUF, **headers):
    return api.client.post("/v1/traces", body, kind, headers=headers)


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip])
def test_the_real_exporter_sends_a_trace_that_can_be_read_at_once(shared_server, sdk, compression):
    headers, provider = {"Authorization": f"Bearer {shared_server.key}"}, TracerProvider()
    exporter = OTLPSpanExporter(f"{shared_server.url}/v1/traces", headers=headers, compression=compression, timeout=120)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    tracer, long_answer = provider.get_tracer("test"), "é" * 150_000  # Large enough for a helper process.
    with tracer.start_as_current_span("request") as root:
        tracer.start_span("chat", attributes={"gen_ai.completion": long_answer, "tags": ["a", "b"]}).end()
        with pytest.raises(KeyError), tracer.start_as_current_span("tool"):
            raise KeyError("order")
    provider.shutdown()
    spans = sdk.request("GET", f"traces/{root.get_span_context().trace_id:032x}")["spans"]
    assert [(each["metadata"]["name"], each["depth"]) for each in spans] == [("request", 0), ("chat", 1), ("tool", 1)]
    assert (spans[1]["outputs"], spans[1]["metadata"]["tags"]) == ({"output": long_answer}, ["a", "b"])
    assert spans[2]["metadata"]["error"] == "KeyError: 'order'"


def test_a_resent_span_is_stored_once_and_children_may_come_first(api):
    child, root = span(trace=1, own=2, parent=1, name="child"), span(trace=1, own=1, name="root", ago=1)
    send(api, [child, child])
    assert [each["depth"] for each in api("GET", f"traces/{1:032x}")["spans"]] == [0]
    send(api, [{**child, "name": "again", "spanId": child["spanId"].upper()}, root])
    spans = api("GET", f"traces/{1:032x}")["spans"]
    assert [(each["metadata"]["name"], each["depth"]) for each in spans] == [("root", 0), ("child", 1)]
    send(theirs := Api(create_project("theirs")), [child])
    assert (api("GET", "spans")["count"], theirs("GET", "spans")["count"]) == (2, 1)


def test_spans_that_are_their_own_ancestors_are_still_shown(api):
    send(
        api,
        [span(trace=1, own=1, parent=2, ago=2), span(trace=1, own=2, parent=1, ago=1), span(trace=1, own=3, parent=3)],
    )
    assert [each["depth"] for each in api("GET", f"traces/{1:032x}")["spans"]] == [0, 1, 0]


def test_a_bad_span_in_json_costs_only_itself(api):
    deep = "x"
    for _ in range(110):
        deep = [deep]
    bad = [span(traceId="xyz"), span(spanId="0" * 16), span(startTimeUnixNano=None), span(name=7), 5, span({"a": deep})]
    reply = send(api, [call("first"), *bad, call("last\0", {"odd\0": "x"})])["partialSuccess"]
    assert (reply["rejectedSpans"], "needs a trace id of 16 bytes" in reply["errorMessage"]) == ("6", True)
    assert [each["outputs"]["output"] for each in api.every("spans")] == ["first", "last\0"]
    assert api("GET", "spans", where="output ~ last")["count"] == 1


def test_a_text_that_is_not_utf8_in_protobuf_costs_only_its_span(api):
    body = export_request(2, random.Random(1)).replace(b"find_order", b"find\xfforder", 1)
    reply = post(api, gzip.compress(body), **{"Content-Encoding": "gzip"})
    assert service.ExportTraceServiceResponse.FromString(reply.content).partial_success.rejected_spans == 1
    assert (reply["Content-Type"], api("GET", "spans")["count"]) == (ingest.PROTOBUF, 7)


def test_refusals_are_statuses_in_the_requests_own_encoding(api, monkeypatch):
    monkeypatch.setattr(ingest, "LARGEST_BODY", 10_000)
    zipped = {"Content-Encoding": "gzip"}
    for reply, status, words in [
        (Client().post("/v1/traces", b"\n\0", ingest.PROTOBUF), 401, "API key"),
        (post(api, b"\xff\xff"), 400, "protobuf"),
        (post(api, b"plain", **zipped), 400, "gzip"),
        (post(api, gzip.compress(bytes(10**7)), **zipped), 413, "at most"),
        (post(api, b"x", **{"Content-Encoding": "br"}), 415, "gzip"),
    ]:
        assert (reply.status_code, words in Status.FromString(reply.content).message) == (status, True)
    assert post(api, "x", "text/plain").status_code == 415
    assert "resourceSpans" in post(api, '{"resource_spans": []}', ingest.JSON).json()["message"]
    assert post(api, "{}", ingest.JSON).json() == {}


def test_overload_and_a_failing_database_ask_for_a_retry_and_store_nothing(api, monkeypatch):
    def fail(*_):
        raise OperationalError("disk full")

    body = request_of([span()])
    with monkeypatch.context() as patch:
        patch.setattr(writing, "write", fail)
        failed = post(api, body, ingest.JSON)
        patch.setattr(ingest, "PATIENCE_SECONDS", 0.01)
        patch.setattr(ingest, "_turns", ingest.threading.Semaphore(0))
        overloaded = post(api, body, ingest.JSON)
    assert {(each.status_code, each["Retry-After"]) for each in (failed, overloaded)} == {(503, "2")}
    assert (post(api, body, ingest.JSON).status_code, api("GET", "spans")["count"]) == (200, 1)


KEYS = """
gen_ai.input.messages gen_ai.output.messages gen_ai.prompt gen_ai.prompt.0.role gen_ai.prompt.name
gen_ai.completion.0.content gen_ai.system_instructions gen_ai.request.model gen_ai.usage.input_tokens
gen_ai.operation.name gen_ai.usage.cache_read.input_tokens llm.input_messages llm.input_messages.0.message
llm.output_messages.0.message.contents llm.cost.prompt input.value output.value output.mime_type metadata
retrieval.documents.0 honeyhive.session_id honeyhive_inputs honeyhive_outputs honeyhive_outputs.result
honeyhive_metrics honeyhive_metrics.a honeyhive_feedback.ground_truth honeyhive_metadata honeyhive_metadata.usage
honeyhive_config.model honeyhive_event_id time name cost feedback is_root other
""".split()  # noqa: SIM905
PLAIN = st.sampled_from(["", "gpt-4o", "a\0", "application/json", 3, -1, 10**18, 0.5, True])
VALUES = st.recursive(
    PLAIN,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["role", "parts", "content", "type", "0"]), inner, max_size=3)
    ),
)


@given(
    st.lists(
        st.dictionaries(st.sampled_from(KEYS), VALUES | VALUES.map(json.dumps), max_size=8), min_size=1, max_size=6
    )
)
@pytest.mark.long
def test_attributes_of_any_shape_are_stored_and_shown(api, editor, attribute_sets):
    assert send(api, map(span, attribute_sets)) == {}
    latest = api("GET", "spans", sort="-time", limit=1)["results"][0]["metadata"]
    assert editor.get(f"/p/default/traces/{latest['trace_id']}/").status_code == 200
    assert editor.get("/p/default/traces/").status_code == 200
    assert api.client.post("/v1/events/export", {"limit": 6}, "application/json").status_code == 200


def test_protobuf_passes_over_unknown_fields_and_refuses_a_body_that_is_cut_short(api):
    body = export_request(1, random.Random(1))
    for broken in (body[:-1], body + b"\x80", body + b"\x1b", body + b"\x19" + bytes(7), bytes(2)):
        assert post(api, broken).status_code == 400
    assert post(api, b"\x18\x01" * 200_001).status_code == 413
    unknown = b"\x18\xac\x02" + b"\x19" + bytes(8) + b"\x1d" + bytes(4) + b"\x1a\x02hi"
    assert post(api, unknown + body + unknown).status_code == 200
    assert api("GET", "spans")["count"] == 4


@pytest.mark.parametrize(
    ("check", "body_of"),
    [(ingest.protobuf.check_counts, protobuf_spans), (ingest.json.check_counts, json_spans)],
    ids=["protobuf", "json"],
)
def test_the_limit_on_spans_is_exact(check, body_of):
    check(gzip.decompress(body_of(MOST_SPANS)))
    with pytest.raises(TooMany):
        check(gzip.decompress(body_of(MOST_SPANS + 1)))
