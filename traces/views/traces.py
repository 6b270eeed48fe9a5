"""The trace list and a trace's page."""

import re
from functools import partial
from typing import Any

import numpy as np
from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse

from core.dialogs import page_behind
from core.errors import Refusal
from core.text import counted, whole_number
from datasets.explorer import Explorer
from datasets.exports import FORMATS, sending
from datasets.models import DatasetVersion
from datasets.open.snapshots import frozen_of, snapshot
from datasets.selection import Selection
from datasets.views.copying import copy_dialog
from projects.access import FORM, ProjectRequest, project_view
from projects.models import Role
from traces import trees
from traces.copying import copy_spans
from traces.retention import set_retention
from traces.span_rows import FORMATS as FACT_FORMATS
from traces.span_rows import SpanRows, duration_text, fact_text
from traces.storing import trace_numbers, traffic_of
from traces.trace_rows import SUMMED, TraceRows
from traces.windows import WINDOWS, begun_since, window_start

_TRACE_ID = re.compile("[0-9a-f]{32}")


@project_view(Role.VIEWER)
def listing(request: ProjectRequest) -> HttpResponse:
    traffic = traffic_of(request.project)
    if "waiting" in request.GET:  # The empty page asks whether it still is.
        return HttpResponse(status=204, headers={"HX-Refresh": "true"} if traffic.version.rows else {})
    sought = request.GET.get("q", "").strip().lower().replace("-", "")
    if _TRACE_ID.fullmatch(sought) and len(numbers := trace_numbers(traffic.version, sought)):
        source = _rows(request, snapshot(traffic.version, numbers))  # The index finds at once what a scan would.
    else:
        source = _rows(request, snapshot(traffic.version))
    explorer = Explorer(request, source)
    if reply := explorer.own_reply():
        return reply
    context = {**explorer.context(), "traffic": traffic, "windows": WINDOWS, "formats": FORMATS}
    return render(request, "explorer/view.html" if explorer.part == "view" else "traces/list.html", context)


@project_view(Role.VIEWER)
def export(request: ProjectRequest, ending: str) -> HttpResponseBase:
    source = _rows(request, snapshot(traffic_of(request.project).version))
    if isinstance(source, TraceRows) and not (selection := Selection.from_query(source, request.GET)).problems:
        spans = SpanRows(request.project, source.spans_of(np.arange(source.size)[selection.rows]))
        if spans.size and ending in FORMATS:  # A trace is all of its spans.
            return sending.streamed(request, Selection(spans), "time", ending, "spans")
    return sending.download(request, source, ending, "spans", reverse("traces", args=[request.project.slug]))


@project_view(Role.EDITOR, FORM)
def save_as_dataset(request: ProjectRequest) -> HttpResponse:
    """The spans that the address selects."""
    selection = Selection.from_query(_rows(request, snapshot(traffic_of(request.project).version)), request.GET)
    back = reverse("traces", args=[request.project.slug])
    return copy_dialog(request, selection, back, "Keep the outputs", partial(copy_spans, selection))


@project_view(Role.VIEWER)
def detail(request: ProjectRequest, trace_id: str) -> HttpResponse:
    version = traffic_of(request.project).version
    if not len(numbers := trace_numbers(version, trace_id)):
        raise Http404
    spans = snapshot(version, numbers)
    nodes, source = trees.tree_of(spans), SpanRows(request.project, spans)
    chosen = next((node for node in nodes if node.span_id == request.GET.get("span")), nodes[0])
    drawn = nodes[: trees.MOST_DRAWN]
    trees.add_scores(request.project, drawn if chosen in drawn else [*drawn, chosen])
    position = frozen_of(spans).numbers.searchsorted([chosen.number])
    row = source.details(int(position[0]), source.fetch(position)[0])
    facts = {name: fact_text(name, chosen.facts.get(name)) for name in ("model", *FACT_FORMATS)}
    context: dict[str, Any] = {"chosen": chosen, "row": row, "facts": facts}
    if request.headers.get("HX-Target") == "span":
        return render(request, "traces/span.html", context)
    (whole,) = TraceRows(request.project, spans).fetch(np.zeros(1, np.intp))
    totals = {name: fact_text(name, whole.metadata[name]) for name in SUMMED}
    length = duration_text(max(node.end for node in nodes) - min(node.start for node in nodes))
    lines = [(node, fact_text("duration_ms", node.facts.get("duration_ms"))) for node in drawn]
    context |= {
        "trace_id": trace_id,
        "root": nodes[0],
        "lines": lines,
        "count": len(nodes),
        "length": length,
        "totals": totals,
        "began": fact_text("time", nodes[0].facts["time"]),
    }
    return render(request, "traces/detail.html", context)


@project_view(Role.ADMIN, FORM)
def retention(request: ProjectRequest) -> HttpResponse:
    back, error = page_behind(request, reverse("traces", args=[request.project.slug])), ""
    if request.method == "POST":
        try:
            days = request.POST.get("days", "").strip()
            set_retention(request.project, whole_number(days) if days else None)
            messages.success(
                request, f"Spans are now kept for {counted(whole_number(days), 'day') if days else 'ever'}."
            )
            return redirect(back)
        except Refusal as refusal:
            error = str(refusal)
    context = {"title": "How long to keep spans", "traffic": traffic_of(request.project), "back": back, "error": error}
    return render(request, "traces/retention.html", context)


def _rows(request: ProjectRequest, spans: DatasetVersion) -> SpanRows:
    shown = SpanRows if request.GET.get("show") == "spans" else TraceRows
    return shown(request.project, begun_since(spans, window_start(request.GET)))
