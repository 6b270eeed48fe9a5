from functools import partial

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from core.dialogs import delete_dialog, name_dialog
from core.errors import Refusal
from core.text import counted, whole_number
from datasets.explorer import Explorer, row_details, table_columns
from datasets.uploads import unfinished_uploads
from evaluators.picker import picker_items, posted_choices
from evaluators.presenting import headline
from experiments import actions, presenting, spending
from experiments.metrics import named_metrics, summaries, with_metrics
from experiments.models import Run
from experiments.progress import run_progress
from experiments.scorers import has_evaluator
from projects.access import FORM, WRITE, ProjectRequest, project_view
from projects.models import Role

RUNS_PER_PAGE = 25
RUNS_IN_DATASET = 4
MOST_TABS = 8


class SpendingForm(forms.Form):
    max_cost = forms.FloatField(required=False, min_value=0, max_value=1e9)
    max_calls = forms.IntegerField(required=False, min_value=0, max_value=10**10)
    fresh = forms.BooleanField(required=False)


@project_view(Role.VIEWER)
def run_list(request: ProjectRequest) -> HttpResponse:
    runs, dataset_id = request.project.runs.order_by("-id"), whole_number(request.GET.get("dataset"))
    if dataset_id:
        runs = runs.filter(version__dataset_id=dataset_id)
    in_dataset = dataset_id and "HX-Request" in request.headers  # As a part of the dataset's page.
    page = Paginator(with_metrics(runs), RUNS_IN_DATASET if in_dataset else RUNS_PER_PAGE).get_page(
        request.GET.get("page")
    )
    listed = [
        (run, [headline(named.name, summary, named.kind, run.version.rows) for named, summary in summaries(run)])
        for run in page
    ]
    context = {"page": page, "runs": listed, "any_active": any(run.is_active for run in page)}
    if in_dataset:
        return render(request, "runs/table.html", {**context, "in_dataset": True})
    return render(request, "runs/list.html", {**context, "uploads": unfinished_uploads(request.project)})


@project_view(Role.VIEWER)
def detail(request: ProjectRequest, run_id: int) -> HttpResponse:
    run, part = _run(request, run_id), request.headers.get("HX-Target")
    columns = presenting.shown_columns(run)
    explorer = Explorer(request, run.version, presenting.score_columns(run) + table_columns(run.version, columns))
    context: dict[str, object] = {"run": run, "version": run.version}
    if opened := explorer.opened_row():
        context |= {"row": row_details(*opened, columns), "scores": presenting.score_details(run, *opened)}
    if part == "drawer":
        return render(request, "explorer/drawer.html", context)
    context["table"] = explorer.table()
    if part == "rows":
        return render(request, "explorer/table.html", context)
    context["cards"] = presenting.cards(run)
    if part == "cards":
        return render(request, "runs/refresh.html", context)
    context |= {
        "progress": run_progress(run),
        "tabs": _tabs(run),
        "notes": presenting.provider_notes(run),
        "spent": spending.spent(run),
    }
    context["can_retry"] = run.status == Run.State.COMPLETED and any(
        card["summary"]["errors"] for card in presenting.cards(run)
    )
    if run.is_resumable and (estimate := spending.estimate(run)):
        context |= {
            "estimate": estimate,
            "max_cost": estimate.suggested_cap(run.cost),
            "max_calls": run.calls + estimate.calls,
        }
    return render(request, "runs/detail.html", context)


@project_view(Role.EDITOR, FORM)
def add_evaluators(request: ProjectRequest, run_id: int) -> HttpResponse:
    run, error = _run(request, run_id), ""
    if request.method == "POST":
        try:
            actions.add_evaluators(run, posted_choices(request.project, request.POST))
            return redirect(run)
        except Refusal as refusal:
            error = str(refusal)
    picker = picker_items(request.project, run.version.columns, request.POST, partial(has_evaluator, run.scorers.all()))
    context = {"title": "Add evaluators", "picker": picker, "error": error, "back": run.get_absolute_url()}
    return render(request, "runs/add_evaluators.html", context)


@project_view(Role.EDITOR, WRITE)
def cancel(request: ProjectRequest, run_id: int) -> HttpResponse:
    actions.cancel_run(run := _run(request, run_id))
    return redirect(run)


@project_view(Role.EDITOR, WRITE)
def resume(request: ProjectRequest, run_id: int) -> HttpResponse:
    run, form = _run(request, run_id), SpendingForm(request.POST)
    if form.is_valid():
        actions.resume_run(run, spending.Spending(**form.cleaned_data) if "capped" in request.POST else None)
    else:
        messages.error(request, "A cap is a number from zero up.")
    return redirect(run)


@project_view(Role.EDITOR, WRITE)
def retry(request: ProjectRequest, run_id: int) -> HttpResponse:
    try:
        actions.retry_errors(run := _run(request, run_id))
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect(run)


@project_view(Role.EDITOR, FORM)
def rename(request: ProjectRequest, run_id: int) -> HttpResponse:
    run = _run(request, run_id)
    return name_dialog(
        request,
        title="Rename run",
        name=run.name,
        button="Rename",
        save=lambda name: actions.rename_run(run, name).get_absolute_url(),
        back=run.get_absolute_url(),
    )


@project_view(Role.EDITOR, FORM)
def delete(request: ProjectRequest, run_id: int) -> HttpResponse:
    run = _run(request, run_id)
    scores = f"its scores for {counted(len(named_metrics(run)), 'metric')} on {counted(run.version.rows, 'row')}"
    return delete_dialog(
        request,
        what=f"the run “{run.name}”",
        also=[f"{scores} (the dataset stays)"],
        instance=run,
        back=run.get_absolute_url(),
        then=request.project.get_absolute_url(),
    )


def _run(request: ProjectRequest, run_id: int) -> Run:
    return get_object_or_404(with_metrics(request.project.runs.all()), id=run_id)


def _tabs(run: Run) -> list[Run]:
    """This run, and for each other output of the same rows the run that was made nearest to it."""
    others = run.version.runs.exclude(output=run.output).select_related("project")
    nearest = {other.output: other for other in sorted(others, key=lambda other: -abs(other.id - run.id))}
    return sorted([run, *list(nearest.values())[: MOST_TABS - 1]], key=lambda each: each.id) if nearest else []
