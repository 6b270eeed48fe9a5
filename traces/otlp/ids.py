import re

from traces.spans import BadSpan

_HEX = re.compile("[0-9a-f]*")


def checked_ids(trace_id: str, span_id: str, parent_id: str) -> tuple[str, str, str]:
    trace_id, span_id, parent_id = trace_id.lower(), span_id.lower(), parent_id.lower()
    if len(trace_id) != 32 or len(span_id) != 16 or not (trace_id.strip("0") and span_id.strip("0")):
        raise BadSpan("needs a trace id of 16 bytes and a span id of 8, which are not all zero")
    if len(parent_id) not in (0, 16) or not _HEX.fullmatch(trace_id + span_id + parent_id):
        raise BadSpan("has an id that is not in hexadecimal, or a parent's id that is not of 8 bytes")
    return trace_id, span_id, parent_id if parent_id.strip("0") else ""
