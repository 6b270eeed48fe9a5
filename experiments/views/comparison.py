"""The comparison's page. Its address names the `base` run and each `new` one, the first of which is shown in full.

`base_where` and `new_where` narrow a side to the rows that meet a condition, and `pair` says how rows pair.
"""

from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from analysis import wording
from analysis.fields import Origin
from analysis.filters import OneOf
from analysis.levels import is_rest, level_name, levels_of
from analysis.pairing import PairBy
from core.dialogs import page_behind, refusal_as_message
from core.errors import Refusal
from core.text import shorten, storable, whole_number
from datasets.explorer import Explorer
from datasets.selection import Selection
from experiments import actions, comparison_figures, panels, spending, verdicts
from experiments.compared_rows import ComparedRows, compared_rows
from experiments.generated_rows import rows_of_run
from experiments.metrics import summaries, with_metrics
from experiments.models import Run, Scorer
from experiments.progress import run_progress
from experiments.reports import report
from experiments.setups import setup_diff
from experiments.views.run_page import run_of
from projects.access import WRITE, ProjectRequest, project_view
from projects.models import Project, Role

MOST_NEW_RUNS = 12
MOST_OFFERED = 200  # Runs in a menu.
MOST_VALUES = 50


def comparison_address(project: Project, runs: list[Run]) -> str:
    """Of the first with the others."""
    query = urlencode({"base": runs[0].id, "new": [run.id for run in runs[1 : MOST_NEW_RUNS + 1]]}, doseq=True)
    return f"{reverse('compare', args=[project.slug])}?{query}"


@project_view(Role.VIEWER)
def compare(request: ProjectRequest) -> HttpResponse:
    if "base" not in request.GET or not any(request.GET.getlist("new")):
        return _from_ticked(request)
    base, *others = runs = _runs(request)
    context = _pickers(request, runs)
    try:
        explorer = Explorer(request, source := _source(request, base, others[0]))
    except Refusal as refusal:
        return render(request, "compare/page.html", {**context, "refusal": str(refusal)})
    if reply := explorer.own_reply():
        return reply
    population = explorer.selection.without_outcomes()
    match explorer.part:
        case "chart":
            return render(request, "compare/chart.html", {"chart": _chart(request, source, population)})
        case "spots":
            spots = comparison_figures.worse_slices(source, population)
            return render(request, "runs/spots.html", {"spots": spots, "is_comparison": True})
    context |= {**explorer.context(), **_about(source)}
    if not explorer.is_deferred:
        at_once = panels.is_quick(population, len(source.comparison.metrics))
        context |= _figures(request, source, explorer.selection, runs, at_once=at_once)
    return render(request, "compare/view.html" if explorer.part == "view" else "compare/page.html", context)


@project_view(Role.VIEWER)
def download(request: ProjectRequest) -> HttpResponse:
    base, *others = runs = _runs(request)
    try:
        explorer = Explorer(request, source := _source(request, base, others[0]))
    except Refusal as refusal:
        raise Http404 from refusal
    context = {"selection": explorer.selection, **_about(source)}
    context |= _figures(request, source, explorer.selection, runs, at_once=True)
    population = context["population"]
    context |= comparison_figures.for_report(
        source, population, request.GET.get("metric", ""), request.GET.get("by", "")
    )
    title = "{1} against {0}".format(*source.comparison.names)
    title += f", where {shorten(population.words, 80)}" * population.is_filtered
    return report(
        request, "compare/report.html", title, context | {"table": explorer.table(context.get("worst_first", ""))}
    )


@project_view(Role.VIEWER)
def choose(request: ProjectRequest, run_id: int) -> HttpResponse:
    """The dialog that starts a comparison: with another run, or between two values of a field."""
    run = run_of(request, run_id)
    fields = rows_of_run(run).fields.of(Origin.METADATA)
    field = next((each for each in fields if each.key == request.GET.get("field")), None)
    context: dict[str, Any] = {"run": run, "others": _offered(request, run), "fields": fields, "field": field}
    if field:
        levels = levels_of(field, slice(None), MOST_VALUES)
        counted = zip(levels.conditions, levels.counts().tolist(), strict=True)
        context["values"] = [(each, level_name(each), rows) for each, rows in counted if rows and not is_rest(each)]
    is_part = request.headers.get("HX-Target") == "two-values"
    return render(request, "compare/two_values.html" if is_part else "compare/choose.html", context)


@project_view(Role.EDITOR, WRITE)
def share_evaluator(request: ProjectRequest, run_id: int) -> HttpResponse:
    run = run_of(request, run_id)
    scorers = Scorer.objects.filter(run__project=request.project).filter(source__in=Scorer.PORTABLE)
    with refusal_as_message(request):
        actions.copy_evaluator(get_object_or_404(scorers, id=whole_number(request.POST.get("scorer"))), run)
    return redirect(page_behind(request, run.get_absolute_url()))


def _from_ticked(request: ProjectRequest) -> HttpResponse:
    """The baseline is the base if it is ticked, or if only one run is. Otherwise the oldest is."""
    ids = [whole_number(text) for text in request.GET.getlist("run")[:MOST_OFFERED]]
    runs = request.project.runs.order_by("-is_baseline", "id")
    ticked = list(runs.filter(id__in=ids))
    if len(ticked) == 1:
        ticked = [*runs.filter(is_baseline=True).exclude(id__in=ids), *ticked]
    if not 2 <= len(ticked) <= MOST_NEW_RUNS + 1:
        messages.error(request, f"Tick from 2 to {MOST_NEW_RUNS + 1} runs to compare.")
        return redirect(request.project)
    return redirect(comparison_address(request.project, ticked))


def _runs(request: ProjectRequest) -> list[Run]:
    """The base, then the new ones."""
    new = dict.fromkeys(map(whole_number, filter(None, request.GET.getlist("new"))))
    ids = [whole_number(request.GET.get("base")), *list(new)[:MOST_NEW_RUNS]]
    found = with_metrics(request.project.runs.all()).in_bulk(ids)
    if len(ids) < 2 or not found.keys() >= set(ids):
        raise Http404
    return [found[run_id] for run_id in ids]


def _source(request: ProjectRequest, base: Run, new: Run) -> ComparedRows:
    by = request.GET.get("pair", "")
    wheres = (storable(request.GET.get(name, "")) for name in ("base_where", "new_where"))
    return compared_rows(base, new, next(wheres), next(wheres), PairBy(by) if by in list(PairBy) else None)


def _offered(request: ProjectRequest, beside: Run) -> list[Run]:
    """The likeliest to be compared with it first."""
    runs = request.project.runs.exclude(id=beside.id).select_related("version").order_by("-is_baseline", "-id")
    dataset_id = beside.version.dataset_id
    return sorted(runs[:MOST_OFFERED], key=lambda run: (run.version.dataset_id != dataset_id, not run.is_baseline))


def _pickers(request: ProjectRequest, runs: list[Run]) -> dict[str, Any]:
    base, new, *more = runs
    if request.headers.get("HX-Target"):
        return {"base": base, "new": new}
    swapped = request.GET.copy()
    swapped.setlist("new", [str(run.id) for run in (base, *more)])
    swapped["base"] = str(new.id)
    for name, other in (("base_where", "new_where"), ("new_where", "base_where")):
        swapped.setlist(name, request.GET.getlist(other))
    for name in ("f", "page", "row"):
        swapped.pop(name, None)
    offered = list(dict.fromkeys([*runs, *_offered(request, base)]))
    return {
        "base": base,
        "new": new,
        "more": more,
        "offered": offered,
        "swapped": swapped.urlencode(),
        "wheres": [(side, request.GET.get(f"{side}_where")) for side in ("base", "new")],
        "ways": list(PairBy),
    }


def _about(source: ComparedRows) -> dict[str, Any]:
    comparison = source.comparison
    return {
        "is_comparison": True,
        "names": comparison.names,
        "is_paired": comparison.pairing.by is not PairBy.NOTHING,
        "pairing": verdicts.pairing_words(comparison),
        "standings": [
            (standing, count, OneOf(source.standing_key, (standing.value,)))
            for standing, count in verdicts.standing_counts(comparison)
        ],
        "setup_diff": setup_diff(comparison.base.run, comparison.new.run),
        "cautions": comparison_figures.cautions(source),
    }


def _figures(
    request: ProjectRequest, source: ComparedRows, selection: Selection, runs: list[Run], *, at_once: bool
) -> dict[str, Any]:
    population, (base, new, *more) = selection.without_outcomes(), runs
    unfinished = [run for run in dict.fromkeys(runs) if run.status != Run.State.COMPLETED]
    figures = {
        "verdicts": comparison_figures.verdict_table(source, population),
        "chart": _chart(request, source, population),
        "population": population,
        "overall": population.is_filtered
        and comparison_figures.verdict_table(source, Selection(source, group=population.group)),
        "only_rows_filtered": population is not selection,
        "unfinished": [(run, run_progress(run), spending.restart_form(run)) for run in unfinished],
        "any_active": any(run.is_active for run in unfinished),
        "spots_wait": base.is_active or new.is_active,
    }
    if more:
        figures["standing_of_each"] = _each_against(request, base, [new, *more], population, source)
    return {**figures, "spots": comparison_figures.worse_slices(source, population)} if at_once else figures


def _each_against(
    request: ProjectRequest, base: Run, runs: list[Run], population: Selection, shown: ComparedRows
) -> dict[str, Any]:
    names, lines = [metric.name for metric in shown.comparison.metrics], []
    for run in sorted(runs, key=lambda run: run.id):
        line: dict[str, Any] = {"run": run, "first": [run.id, *(other.id for other in runs if other != run)]}
        try:
            source = _source(request, base, run)
            selection = Selection(source, [chip.text for chip in population.chips], population.phrase, population.group)
            found = {each["metric"]: each for each in comparison_figures.verdict_table(source, selection)["lines"]}
            line |= {"found": found, "pairing": verdicts.pairing_words(source.comparison)}
            line["notes"] = verdicts.notes(source.comparison)
            line["problem"] = next(iter(selection.problems), "")
            names += [name for name in found if name not in names]
        except Refusal as refusal:
            line |= {"found": {}, "problem": str(refusal)}
        lines.append({**line, "is_shown": run == runs[0]})
    means = {named.name: wording.estimate(summary, named.kind)[0] for named, summary in summaries(base)}
    own = {metric.name: means[metric.match.base.name] for metric in shown.comparison.metrics}
    is_whole = not (population.is_filtered or shown.comparison.base.where)
    return {
        "base_means": is_whole and list(map(own.get, names)),
        "metrics": names,
        "lines": [{**line, "cells": list(map(line["found"].get, names))} for line in lines],
    }


def _chart(request: ProjectRequest, source: ComparedRows, population: Selection) -> dict[str, Any] | None:
    return comparison_figures.change_panel(source, population, request.GET.get("metric", ""), request.GET.get("by", ""))
