"""The list of monitors, a monitor's page, and what can be done to one."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse

from core.dialogs import delete_dialog
from core.errors import Refusal
from datasets.explorer import Explorer
from datasets.exports import FORMATS, sending
from evaluators.picker import picker_items, posted_choices
from experiments import actions, panels
from experiments.models import Run, Scorer
from experiments.pinned import saved_evaluator
from experiments.scorers import has_evaluator
from experiments.spending import Spending
from experiments.views.run_page import panel_reply, view_context
from experiments.views.runs import copy_to_dataset, posted_spending
from projects.access import FORM, WRITE, ProjectRequest, project_view
from projects.models import Role
from traces import monitors
from traces.flow import awaits_backfill, flow_of, lag_of, spent_today
from traces.misfits import prompt_warnings
from traces.models import Monitor
from traces.span_rows import MonitorRows
from traces.spans import FACTS
from traces.storing import traffic_of
from traces.views.alerts import alert_lines, monitor_of
from traces.windows import WINDOWS, start_of, window_start

DEFAULT_FILTER = "kind = model"


@project_view(Role.VIEWER)
def listing(request: ProjectRequest) -> HttpResponse:
    found = monitors.monitors_of(request.project).prefetch_related("alerts").order_by("run__name")
    lines = [(each, sum(alert.is_firing for alert in each.alerts.all()), lag_of(each)) for each in found]
    return render(request, "monitors/list.html", {"lines": lines, "traffic": traffic_of(request.project)})


@project_view(Role.VIEWER)
def detail(request: ProjectRequest, run_id: int) -> HttpResponse:
    monitor = monitor_of(request, run_id)
    explorer = Explorer(request, source := _rows(request, monitor))
    if explorer.part == "timeline":
        return render(request, "monitors/timeline.html", {"timeline": _timeline(explorer, source)})
    if reply := panel_reply(explorer, source):
        return reply
    context: dict[str, Any] = view_context(explorer, source) | {"monitor": monitor, **alert_lines(monitor)}
    flow = flow_of(monitor, source, window_start(request.GET))
    context |= {"flow": flow, "awaits_backfill": awaits_backfill(flow["waiting"], flow)}
    context |= {"spent": spent_today(monitor.run), "has_evaluators": bool(_current_scorers(source))}
    if "cards" in context:
        context["cards"] = cards = _cards(context["cards"], source, flow)
        context["misfits"] = _misfits(monitor.run, cards)
        context["has_errors"] = any(each["summary"]["errors"] for each in cards if each["name"] in source.cause_fields)
    if "spots" in context:
        context["timeline"] = _timeline(explorer, source)
    if explorer.part == "view":
        return render(request, "monitors/view.html", context)
    return render(request, "monitors/detail.html", {**context, "formats": FORMATS, "windows": WINDOWS})


@project_view(Role.VIEWER)
def export(request: ProjectRequest, run_id: int, ending: str) -> HttpResponseBase:
    source = _rows(request, monitor := monitor_of(request, run_id))
    return sending.download(request, source, ending, monitor.run.name, monitor.get_absolute_url())


@project_view(Role.EDITOR, FORM)
def save_as_dataset(request: ProjectRequest, run_id: int) -> HttpResponse:
    return copy_to_dataset(request, _rows(request, monitor_of(request, run_id)))


@project_view(Role.EDITOR, FORM)
def new(request: ProjectRequest) -> HttpResponse:
    project, posted, error = request.project, request.POST, ""
    if request.method == "POST":
        try:
            name, conditions, sampling, caps = _settings(request)
            monitor = monitors.create_monitor(
                project, name, conditions, sampling, posted_choices(project, posted), caps
            )
            if posted.get("backfill"):
                monitors.backfill(monitor, start_of(posted["backfill"]))
            return redirect(monitor)
        except Refusal as refusal:
            error = str(refusal)
    conditions = request.GET.getlist("f")
    is_of_spans = conditions and request.GET.get("show") == "spans"
    given = {"conditions": "\n".join(conditions if is_of_spans else [DEFAULT_FILTER, *conditions]), "percent": 100}
    values, picker = posted or given | asdict(monitors.DAILY_CAPS), picker_items(project, None, posted or request.GET)
    context = {"values": values, "picker": picker, "error": error, "windows": WINDOWS}
    return render(request, "monitors/new.html", context)


@project_view(Role.EDITOR, FORM)
def edit(request: ProjectRequest, run_id: int) -> HttpResponse:
    monitor = monitor_of(request, run_id)
    run = monitor.run
    values: Any = {"name": run.name, "conditions": "\n".join(monitor.conditions), "percent": monitor.percent}
    values = request.POST or {**values, "max_cost": run.max_cost, "max_calls": run.max_calls}
    return _dialog(
        request,
        monitor,
        "edit",
        {"title": "Change monitor", "values": values},
        lambda: monitors.change_monitor(monitor, *_settings(request)),
    )


@project_view(Role.EDITOR, FORM)
def evaluators(request: ProjectRequest, run_id: int) -> HttpResponse:
    monitor = monitor_of(request, run_id)
    scorers = monitor.run.scorers.order_by("id")

    def change() -> None:
        choices = posted_choices(request.project, request.POST)
        with transaction.atomic():
            for scorer in scorers.filter(is_retired=False):
                if str(scorer.id) in request.POST.getlist("retire"):
                    monitors.retire(scorer)
            if choices:
                monitors.put_evaluators(monitor, choices)
        if window := request.POST.get("backfill"):
            monitors.backfill(monitor, start_of(window))
        elif choices:
            messages.success(
                request, "The evaluators score the spans that come next. Backfill scores the earlier ones."
            )

    picker = picker_items(request.project, None, request.POST or request.GET, partial(has_evaluator, scorers))
    context: dict[str, Any] = {"title": "Evaluators", "picker": picker, "scorers": scorers.filter(is_retired=False)}
    if switched := [item for item in picker if item["key"] == request.GET.get("evaluator") and item["choice"].version]:
        context = {"title": f"Switch to version {switched[0]['choice'].version}", "picker": switched, "is_switch": True}
    return _dialog(request, monitor, "evaluators", context | {"windows": WINDOWS}, change)


@project_view(Role.EDITOR, FORM)
def backfill(request: ProjectRequest, run_id: int) -> HttpResponse:
    monitor = monitor_of(request, run_id)
    context = {"title": "Score past traffic", "windows": WINDOWS}
    return _dialog(
        request,
        monitor,
        "backfill",
        context,
        lambda: monitors.backfill(monitor, start_of(request.POST.get("backfill", ""))),
    )


@project_view(Role.EDITOR, WRITE)
def pause(request: ProjectRequest, run_id: int) -> HttpResponse:
    run = monitor_of(request, run_id).run
    if "resume" in request.POST:
        actions.resume_run(run)
    else:
        actions.pause_run(run, "")
    return redirect(run)


@project_view(Role.EDITOR, FORM)
def delete(request: ProjectRequest, run_id: int) -> HttpResponse:
    run, then = monitor_of(request, run_id).run, reverse("monitors", args=[request.project.slug])
    what = f"the monitor “{run.name}”"
    also = ["its scores and its alerts (the spans stay)", *actions.labels_at_stake(run)]
    return delete_dialog(request, what=what, also=also, instance=run, back=run.get_absolute_url(), then=then)


def _rows(request: ProjectRequest, monitor: Monitor) -> MonitorRows:
    return MonitorRows(monitor.run, window_start(request.GET))


def _current_scorers(source: MonitorRows) -> dict[int, Scorer]:
    """By metric id."""
    return {each.metric.id: each.metric.scorer for each in source.metrics if not each.metric.scorer.leaves_gaps}


def _cards(cards: list[dict[str, Any]], source: MonitorRows, flow: dict[str, Any]) -> list[dict[str, Any]]:
    scorers = _current_scorers(source)
    return [
        each | {"awaits_backfill": awaits_backfill(each["pending"], flow)} if each["id"] in scorers else each
        for each in cards
    ]


def _misfits(run: Run, cards: list[dict[str, Any]]) -> list[tuple[str, dict[str, Any] | None]]:
    """With each judge's editor. Spans are read for it only while some judge has no more scores than errors."""
    if not any("check" in each and each["summary"]["scored"] <= each["summary"]["errors"] for each in cards):
        return []
    return [(warning, saved_evaluator(judge)) for judge, warning in prompt_warnings(run).items()]


def _timeline(explorer: Explorer, source: MonitorRows) -> list[dict[str, str]]:
    return panels.timeline(source, explorer.selection, source.field_of[FACTS["time"]])


def _settings(request: ProjectRequest) -> tuple[str, list[str], float, Spending]:
    posted = request.POST
    try:
        sampling = forms.FloatField().clean(posted.get("percent")) / 100
    except forms.ValidationError:
        sampling = 0
    return posted.get("name", ""), posted.get("conditions", "").splitlines(), sampling, posted_spending(posted)


def _dialog(
    request: ProjectRequest, monitor: Monitor, name: str, context: dict[str, Any], act: Callable[[], None]
) -> HttpResponse:
    if request.method == "POST":
        try:
            act()
            return redirect(monitor)
        except Refusal as refusal:
            context["error"] = str(refusal)
    return render(request, f"monitors/{name}.html", {**context, "back": monitor.get_absolute_url()})
