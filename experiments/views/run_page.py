"""A run's page, its parts, and its report."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render

from datasets.explorer import Explorer
from datasets.exports import FORMATS, sending
from experiments import cards, panels, spending
from experiments.actions import retriable
from experiments.generated_rows import rows_of_run
from experiments.metrics import with_metrics
from experiments.models import Run
from experiments.notes import run_notes
from experiments.progress import run_progress
from experiments.reports import report
from experiments.run_rows import RunRows
from experiments.setups import setup_of
from projects.access import ProjectRequest, project_view
from projects.models import Role

MOST_TABS = 8


@project_view(Role.VIEWER)
def detail(request: ProjectRequest, run_id: int) -> HttpResponse:
    run = run_of(request, run_id)
    explorer = Explorer(request, source := rows_of_run(run))
    if reply := panel_reply(explorer, source):
        return reply
    context = view_context(explorer, source)
    if explorer.part == "view":
        return render(request, "runs/view.html", context)
    context |= {
        "progress": run_progress(run),
        "formats": FORMATS,
        "tabs": _tabs(run),
        "setup": setup_of(run),
        "notes": run_notes(run),
        "spent": spending.spent(run),
        "stopped": spending.restart_form(run),
        "can_retry": run.status == Run.State.COMPLETED and bool(retriable(run)),
    }
    return render(request, "runs/detail.html", context)


def panel_reply(explorer: Explorer, source: RunRows) -> HttpResponse | None:
    """For a request that wants one panel."""
    request = explorer.request
    if reply := explorer.own_reply():
        return reply
    match explorer.part:
        case "chart":
            chart = panels.chart_panel(source, explorer.selection, request.GET)
            return render(request, "runs/chart.html", {"run": source.run, "chart": chart})
        case "spots":
            return render(request, "runs/spots.html", {"spots": _spots(source, explorer)})
        case "errors":
            return render(request, "runs/errors.html", {"errors": panels.errors_panel(source, explorer.selection)})
    return None


def view_context(explorer: Explorer, source: RunRows) -> dict[str, Any]:
    context = {"run": source.run, "version": source.version, **explorer.context()}
    if explorer.is_deferred:
        return context
    return context | _figures(source, explorer, at_once=panels.is_quick(explorer.selection, len(source.metrics)))


@project_view(Role.VIEWER)
def download(request: ProjectRequest, run_id: int) -> HttpResponse:
    run = run_of(request, run_id)
    explorer = Explorer(request, source := rows_of_run(run))
    context = {"run": run, "version": run.version, "selection": explorer.selection, "table": explorer.table()}
    context |= {"setup": setup_of(run), "notes": run_notes(run)}
    return report(request, "runs/report.html", run.name, context | _figures(source, explorer, at_once=True))


@project_view(Role.VIEWER)
def export(request: ProjectRequest, run_id: int, ending: str) -> HttpResponseBase:
    run = run_of(request, run_id)
    return sending.download(request, rows_of_run(run), ending, run.name, run.get_absolute_url())


def run_of(request: ProjectRequest, run_id: int) -> Run:
    return get_object_or_404(with_metrics(request.project.runs.all()), id=run_id)


def _figures(source: RunRows, explorer: Explorer, *, at_once: bool) -> dict[str, Any]:
    """Unless `at_once`, the page asks for the weak spots and the errors by themselves."""
    selection = explorer.selection
    overview = cards.overview(source, selection)
    figures = {
        **overview,
        "cards": cards.with_additions(overview["cards"], source, selection),
        "chart": panels.chart_panel(source, selection, explorer.query),
        "has_errors": any(card["summary"]["errors"] for card in overview["cards"]),
        "spots_wait": source.run.is_active and not source.run.is_live,
        "distinct_inputs": not selection.group and cards.distinct_inputs(source),
    }
    if at_once:
        figures |= {"spots": _spots(source, explorer), "errors": panels.errors_panel(source, selection)}
    return figures


def _spots(source: RunRows, explorer: Explorer) -> dict[str, Any]:
    return panels.spots_panel(
        explorer.selection, lambda: [each.measure for each in source.metrics if not each.metric.scorer.is_retired]
    )


def _tabs(run: Run) -> list[Run]:
    """This run, and for each other output of the same rows the run that was made nearest to it."""
    if run.generates:
        return []
    others = run.version.runs.filter(source=Run.Source.LOG).exclude(output=run.output).select_related("project")
    nearest = {other.output: other for other in sorted(others, key=lambda other: -abs(other.id - run.id))}
    return sorted([run, *list(nearest.values())[: MOST_TABS - 1]], key=lambda each: each.id) if nearest else []
