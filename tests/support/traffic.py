"""Spans, sent to the receiver in the test's process."""

import json
import time
from datetime import timedelta
from itertools import count

from django.utils import timezone

from datasets.models import Growth
from evaluators.models import Reply
from tests.support.inline import work
from traces import retention
from traces.models import Monitor, Notice, Traffic

_numbers = count(1)


def any_value(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(any_value, value))}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    kind = {str: "string", bool: "bool", int: "int", float: "double"}[type(value)]
    return {f"{kind}Value": str(value) if kind == "int" else value}


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def span(attributes=None, *, trace=None, own=None, parent=None, name="step", ago=0, **fields):
    """In OTLP's JSON. Ids are numbers."""
    start = int(1e9 * (time.time() - ago))
    return {
        "traceId": f"{trace or 10**6 + next(_numbers):032x}",
        "spanId": f"{own or 10**6 + next(_numbers):016x}",
        "parentSpanId": parent and f"{parent:016x}",
        "name": name,
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + 250_000_000),
        "attributes": pairs(attributes or {}),
        **fields,
    }


def call(answer, more=None, **options):
    """A model call with this answer."""
    attributes = {"openinference.span.kind": "LLM", "input.value": "Where is it?", "output.value": answer}
    return span(attributes | (more or {}), **options)


def request_of(spans):
    resource = {"attributes": pairs({"service.name": "shop"})}
    return json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": list(spans)}]}]})


def send(api, spans):
    reply = api.client.post("/v1/traces", request_of(spans), "application/json")
    assert reply.status_code == 200, reply.content
    return reply.json()


def settle():
    """Do the monitors' work, without their pauses."""
    for _ in range(2):
        earlier = timezone.now() - timedelta(minutes=5)
        Monitor.objects.update(looked_at=earlier, checked_at=earlier, framed_at=earlier)
        Notice.objects.filter(due_at__isnull=False).update(due_at=earlier)
        work()


def new_monitor(api, *evaluators, **settings):
    body = {"name": f"monitor {next(_numbers)}", "where": ["kind = model"], "evaluators": evaluators, **settings}
    return f"monitors/{api('POST', 'monitors', body)['id']}"


def figures(api, monitor, **query):
    settle()
    return api("GET", monitor, **query)


def expire_traffic(project):
    """As when all its spans and replies have grown older than they are kept for."""
    retention.set_retention(project, 1)
    old = timezone.now() - timedelta(days=3)
    Growth.objects.update(at=old)
    Reply.objects.update(created_at=old)
    for _ in range(2):
        retention.sweep(Traffic.objects.get().id)
