"""The agreement page, and what the editor and a comparison show of judges."""

import json
from typing import Any

import numpy as np
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from analysis import wording
from analysis.agreement import Agreement
from analysis.fields import Field, FieldKind, Origin
from analysis.filters import OneOf
from analysis.scatter import can_scatter, scatter
from core.errors import Refusal
from core.text import whole_number
from datasets.explorer import Explorer
from datasets.selection import Selection
from evaluators.drafts import usual_model
from evaluators.models import Language
from evaluators.views.editor import answering, posted_draft
from experiments import spending
from experiments.models import Scorer
from experiments.pinned import saved_evaluator
from experiments.progress import run_progress
from experiments.run_rows import RunRows
from experiments.views.comparison import comparison_address
from experiments.views.run_page import run_of
from projects.access import FORM, WRITE, ProjectRequest, project_view
from projects.models import Role
from reviews import duels, tuning
from reviews.checking import labels_for, set_yardstick
from reviews.models import Duel
from reviews.opinions import LABEL_SOURCES, agreement_between, figure_text, rows_of, sides_of, tuning_caveat
from reviews.trust import trust_in_words
from reviews.views.questions import any_run

SAID, TRUE = "first says", "second says"  # The fields that a cell of the matrix filters by.
AGREES = "both say the same"


@project_view(Role.VIEWER)
def page(request: ProjectRequest, run_id: int) -> HttpResponse:
    """The address names the `judge` and the `human`. A cell narrows only the rows, or it would empty the others."""
    source = rows_of(run := any_run(request, run_id))
    names, usual = list(sides_of(source)), _likeliest(source)
    judge, human = (request.GET.get(side) or its for side, its in zip(("judge", "human"), usual, strict=True))
    context: dict[str, Any] = {"run": run, "names": names, "judge": judge, "human": human}
    context["saved"] = next(
        (saved_evaluator(each.metric.scorer) for each in source.metrics if each.name == judge), None
    )
    conditions = [each for each in request.GET.getlist("f") if not each.startswith((SAID, TRUE))]
    population = Selection(source, conditions, request.GET.get("q", ""), request.GET.get("group", ""))
    try:
        found = agreement_between(source, judge, human, population)
        for key, name, values in zip((SAID, TRUE), (judge, human), found.classes or (), strict=False):
            source.fields.add(Field(key, FieldKind.CATEGORY, Origin.PAIRING, lambda values=values: values, name))  # type: ignore[misc]
        _list_disagreements_first(source, found, human)
        context |= _figures(source, found, population, judge, human)
    except Refusal as refusal:
        context["refusal"] = str(refusal)
    explorer = Explorer(request, source)
    if reply := explorer.own_reply():
        return reply
    template = "reviews/agreement_view.html" if explorer.part == "view" else "reviews/agreement.html"
    return render(request, template, context | explorer.context())


@project_view(Role.EDITOR, WRITE)
def keep_yardstick(request: ProjectRequest, run_id: int) -> HttpResponse:
    run, (judge, human) = any_run(request, run_id), (request.POST.get(side, "") for side in ("judge", "human"))
    if {judge, human} <= {each.name for each in rows_of(run).metrics}:
        set_yardstick(request.project, judge, human)
        messages.success(request, f"{judge} is now checked against {human}, in every run that has both.")
    return redirect(run)


@project_view(Role.EDITOR)
def labelled_sets(request: ProjectRequest) -> HttpResponse:
    evaluator = request.project.evaluators.filter(id=whole_number(request.GET.get("evaluator"))).first()
    usual = request.project.yardsticks.filter(judge=evaluator.name if evaluator else "").first()
    sets = sorted(
        tuning.labelled_sets(request.project)[: tuning.MOST_SETS],
        key=lambda each: not usual or each.scorer.name != usual.labels,
    )
    return render(request, "reviews/labelled_sets.html", {"sets": sets})


@answering
def tune(request: ProjectRequest) -> HttpResponse:
    draft, saved = posted_draft(request)
    if not (
        labels := tuning.labelled_sets(request.project).filter(id=whole_number(request.POST.get("labelled"))).first()
    ):
        raise Refusal("Those labels have been deleted.")
    return render(request, "reviews/tuned.html", tuning.tune(draft, saved, labels, fresh="fresh" in request.POST))


@project_view(Role.VIEWER)
def version_agreement(request: ProjectRequest, evaluator_id: int) -> HttpResponse:
    evaluator = get_object_or_404(request.project.evaluators, id=evaluator_id)
    lines = tuning.version_agreements(evaluator)
    is_shown = evaluator.language == Language.JUDGE or any("run" in each for each in lines)
    return render(request, "reviews/versions.html", {"lines": lines if is_shown else []})


@project_view(Role.VIEWER)
def duel(request: ProjectRequest, run_id: int, new_id: int) -> HttpResponse:
    """The latest between these runs, whichever was its base."""
    pair = {run_of(request, run_id), run_of(request, new_id)}
    found = Duel.objects.filter(base__in=pair, new__in=pair).select_related(
        "run__project", "run__version", "base", "new"
    )
    if not (latest := found.order_by("id").last()):
        return HttpResponse()
    report, run = duels.duel_report(latest), latest.run
    shares = {name: _worded(report[name]) for name in ("wins", "ties", "losses", "order_changed")}
    context = {"duel": latest, "run": run, "report": report, **shares, "progress": run_progress(run)}
    if net := report["net"]:
        context["net"] = wording.change(net["difference"], net["low"], net["high"], percent=True)
    context |= {
        "stopped": spending.restart_form(run),
        "next": comparison_address(request.project, [latest.base, latest.new]),
    }
    return render(request, "reviews/duel.html", context)


@project_view(Role.EDITOR, FORM)
def new_duel(request: ProjectRequest, run_id: int, new_id: int) -> HttpResponse:
    runs, posted, error = [run_of(request, run_id), run_of(request, new_id)], request.POST, ""
    back = comparison_address(request.project, runs)
    if request.method == "POST":
        try:
            duels.start_duel(
                runs[0],
                runs[1],
                posted.get("model", ""),
                posted.get("criterion", ""),
                whole_number(posted.get("pairs")),
            )
            return redirect(back)
        except Refusal as refusal:
            error = str(refusal)
    usual = {
        "criterion": duels.CRITERION,
        "pairs": duels.USUAL_PAIRS,
        "model": usual_model(request.project),
    }
    context = {"title": "Ask a judge which is better", "values": posted or usual, "error": error, "back": back}
    return render(request, "reviews/new_duel.html", context)


def _worded(share: dict[str, Any]) -> tuple[str, str]:
    return figure_text(None if share["share"] is None else (share["share"], share["low"], share["high"]), percent=True)


def _list_disagreements_first(source: RunRows, found: Agreement, human: str) -> None:
    """Rows that lack an opinion come last, as a sort puts blanks there."""
    if found.classes:
        first, second = (each.codes for each in found.classes)
        agrees = np.where((first < 0) | (second < 0), np.nan, first == second)
        source.fields.add(Field(AGREES, FieldKind.BOOLEAN, Origin.PAIRING, lambda: agrees))
        source.default_sort = AGREES
    elif human in source.fields:
        source.default_sort = human


def _likeliest(source: RunRows) -> tuple[str, str]:
    metrics = [each for each in source.metrics if each.measure.kind]
    for each in metrics:
        if people := labels_for(source, each):
            return each.name, people.name
    names = list(sides_of(source))
    humans = [each.name for each in metrics if each.metric.scorer.source in LABEL_SOURCES]
    human = next(iter([*humans[::-1], *names[1:], *names]), "")
    return next((name for name in names if name != human), human), human


def _figures(source: RunRows, found: Agreement, population: Selection, judge: str, human: str) -> dict[str, Any]:
    metrics, most = {each.name: each for each in source.metrics}, max(map(max, found.matrix), default=0)
    matrix = [
        (
            true,
            [
                (count, [OneOf(SAID, (said,)), OneOf(TRUE, (true,))], said == true, min(4, -(-4 * count // most)))
                for said, count in zip(found.names, line, strict=True)
            ],
        )
        for true, line in zip(found.names, found.matrix, strict=True)
    ]
    figures = {
        "found": found,
        "caveat": tuning_caveat(found),
        "matrix": matrix,
        "kappa": figure_text(found.kappa),
        "share": figure_text(found.share, percent=True),
        "by_class": [
            (each, [figure_text(figure) for figure in (each.precision, each.recall, each.f1)])
            for each in found.by_class
        ],
        "correlations": [(name.capitalize(), figure_text(figure)) for name, figure in found.correlations.items()],
    }
    if {judge, human} <= metrics.keys():
        is_judge = metrics[judge].metric.scorer.source == Scorer.Source.JUDGE
        is_kept = labels_for(source, metrics[judge]) is metrics[human]
        figures["can_keep"] = is_judge and judge != human and not is_kept
        if is_kept or metrics[human].metric.scorer.is_human:  # Any other may be no person's opinion.
            figures["trust"] = trust_in_words(source, population, metrics[judge], metrics[human], found)
        across, up = (metrics[name].measure.on(population.rows) for name in (human, judge))
        if found.correlations and can_scatter(across) and can_scatter(up) and (drawn := scatter(across, up)):
            figures["scatter"] = json.dumps(drawn.figure)
    return figures
