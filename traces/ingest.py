"""The OTLP/HTTP receiver."""

import gzip
import logging
import threading
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO

from django.contrib.auth.decorators import login_not_required
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from core.errors import Refusal
from core.offloading import HELPERS, HelperDied, offloaded
from datasets.open.writing import Row
from projects.actions import find_key
from projects.models import Project
from traces.conventions import honeyhive, row_of
from traces.otlp import json, protobuf
from traces.otlp.limits import TooMany
from traces.spans import BadSpan, Span
from traces.storing import store

logger = logging.getLogger(__name__)

PROTOBUF, JSON = "application/x-protobuf", "application/json"
LARGEST_BODY = 64 * 2**20  # As sent, and once unpacked.
LARGEST_IN_A_THREAD = 200_000
AT_ONCE = HELPERS + 2
PATIENCE_SECONDS = 5.0  # Less than an exporter's ten.
RETRY_SECONDS = 2

Keep = Callable[[Project, list[Row]], object]

_turns = threading.BoundedSemaphore(AT_ONCE)


class Rejected(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status, self.message = status, message


@login_not_required
@csrf_exempt
def receive(request: HttpRequest, keep: Keep = store) -> HttpResponse:
    try:
        project = _admit(request)
        with _turn():
            body, is_json = _body(request), request.content_type == JSON
            (json if is_json else protobuf).check_counts(body)  # Here, so that a refusal waits for no helper.
            work = body, is_json, project, keep
            problems = offloaded(_take, *work) if len(body) > LARGEST_IN_A_THREAD else _take(*work)
    except Rejected as rejection:
        return _reply(request, Status(message=rejection.message), rejection.status)
    except Refusal as refusal:
        return _reply(request, Status(message=str(refusal)), 413 if isinstance(refusal, TooMany) else 400)
    except OperationalError, InterfaceError, HelperDied:
        logger.exception("An export of spans could not be stored")
        return _reply(request, Status(message="Hive cannot store spans just now. Send them again."), 503)
    reply = ExportTraceServiceResponse()
    if problems:
        reply.partial_success.rejected_spans = problems.total()
        reply.partial_success.error_message = " ".join(f"A span {each}." for each, _ in problems.most_common(3))
    return _reply(request, reply, 200)


def _admit(request: HttpRequest) -> Project:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not (key := find_key(token.strip())):
        raise Rejected(401, "Send a project's API key, as in: Authorization: Bearer KEY")
    if request.method != "POST":
        raise Rejected(405, "Spans are sent with POST.")
    if request.content_type not in (PROTOBUF, JSON):
        raise Rejected(415, f"The Content-Type is {PROTOBUF} or {JSON}.")
    return key.project


@contextmanager
def _turn() -> Iterator[None]:
    if not _turns.acquire(timeout=PATIENCE_SECONDS):
        raise Rejected(503, "Hive has more spans than it can store just now. Nothing of this request was stored.")
    try:
        yield
    finally:
        _turns.release()


def _body(request: HttpRequest) -> bytes:
    encoding, body = request.headers.get("Content-Encoding", "identity").lower(), request.read(LARGEST_BODY + 1)
    if encoding not in ("gzip", "identity"):
        raise Rejected(415, "The Content-Encoding is gzip, or there is none.")
    try:
        body = gzip.GzipFile(fileobj=BytesIO(body)).read(LARGEST_BODY + 1) if encoding == "gzip" else body
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal("The body is not valid gzip.") from error
    if len(body) > LARGEST_BODY:
        raise Rejected(413, f"A request can hold at most {LARGEST_BODY >> 20} MB. Export smaller batches.")
    return body


def _take(body: bytes, is_json: bool, project: Project, keep: Keep) -> Counter[str]:
    """Store the good spans, and count what is wrong with the others."""
    rows, problems = _rows(body, is_json)
    keep(project, rows)
    return problems


def _rows(body: bytes, is_json: bool) -> tuple[list[Row], Counter[str]]:
    spans, rows, problems = list[Span](), [], Counter[str]()
    for span in (json if is_json else protobuf).read_spans(body):
        if isinstance(span, Span):
            spans.append(span)
        else:
            problems[str(span)] += 1
    # A span with too many attributes loses its oldest, such as its session, which others of its trace still have.
    own = [honeyhive.session_of(span.attributes) for span in spans]
    sessions = {span.trace_id: session for span, session in zip(spans, own, strict=True) if session}
    for span, session in zip(spans, own, strict=True):
        try:
            rows.append(row_of(span, session or sessions.get(span.trace_id)))
        except BadSpan as problem:
            problems[str(problem)] += 1
    return rows, problems


def _reply(request: HttpRequest, message: Message, status: int) -> HttpResponse:
    if request.content_type == PROTOBUF:
        reply = HttpResponse(message.SerializeToString(), PROTOBUF, status)
    else:
        reply = HttpResponse(MessageToJson(message, indent=None), JSON, status)
    if status == 503:
        reply["Retry-After"] = RETRY_SECONDS
    return reply
