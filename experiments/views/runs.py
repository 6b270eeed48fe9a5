"""What can be done to a run."""

from functools import partial

from django import forms
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render

from core.dialogs import delete_dialog, name_dialog, page_behind, refusal_as_message
from core.errors import Refusal
from core.text import counted
from datasets.selection import Selection
from datasets.views.copying import copy_dialog
from evaluators.picker import picker_items, posted_choices
from experiments import actions, spending
from experiments.generated_rows import rows_of_run
from experiments.metrics import named_metrics
from experiments.models import Run
from experiments.results import columns_of
from experiments.run_rows import RunRows
from experiments.scorers import has_evaluator
from experiments.views.run_page import run_of
from projects.access import FORM, WRITE, ProjectRequest, project_view
from projects.models import Role


class SpendingForm(forms.Form):
    max_cost = forms.FloatField(required=False)
    max_calls = forms.IntegerField(required=False)
    fresh = forms.BooleanField(required=False)


def posted_spending(posted: QueryDict) -> spending.Spending:
    if not (form := SpendingForm(posted)).is_valid():
        raise Refusal(spending.BAD_CAP)
    return spending.Spending(**form.cleaned_data)


class ReadingForm(forms.Form):
    direction = forms.ChoiceField(choices=[(each, each) for each in ("higher", "lower")], required=False)
    low = forms.FloatField(required=False)
    high = forms.FloatField(required=False)


@project_view(Role.EDITOR, FORM)
def add_evaluators(request: ProjectRequest, run_id: int) -> HttpResponse:
    run, error = run_of(request, run_id), ""
    if request.method == "POST":
        try:
            actions.add_evaluators(run, posted_choices(request.project, request.POST))
            return redirect(run)
        except Refusal as refusal:
            error = str(refusal)
    picker = picker_items(
        request.project, columns_of(run), request.POST or request.GET, partial(has_evaluator, run.scorers.all())
    )
    context = {"title": "Add evaluators", "picker": picker, "error": error, "back": run.get_absolute_url()}
    return render(request, "runs/add_evaluators.html", context)


@project_view(Role.EDITOR, WRITE)
def cancel(request: ProjectRequest, run_id: int) -> HttpResponse:
    actions.cancel_run(run := run_of(request, run_id))
    return redirect(run)


@project_view(Role.EDITOR, WRITE)
def resume(request: ProjectRequest, run_id: int) -> HttpResponse:
    run = run_of(request, run_id)
    with refusal_as_message(request):
        actions.resume_run(run, posted_spending(request.POST) if "capped" in request.POST else None)
    return redirect(page_behind(request, run.get_absolute_url()))


@project_view(Role.EDITOR, WRITE)
def pin(request: ProjectRequest, run_id: int) -> HttpResponse:
    with refusal_as_message(request):
        actions.set_baseline(run := run_of(request, run_id), pinned="unpin" not in request.POST)
    return redirect(page_behind(request, run.get_absolute_url()))


@project_view(Role.EDITOR, FORM)
def metric_reading(request: ProjectRequest, run_id: int, metric_id: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.filter(project=request.project), id=run_id)  # A monitor's, too.
    form, error = ReadingForm(request.POST), ""
    if not (named := next((each for each in named_metrics(run) if each.metric.id == metric_id), None)):
        raise Http404
    if request.method == "POST":
        try:
            if not form.is_valid():
                raise Refusal("The ends of the passing range are numbers.")
            direction, low, high = form.cleaned_data.values()
            actions.set_reading(run, named.metric, direction or None, None if low is high is None else (low, high))
            return redirect(page_behind(request, run.get_absolute_url()))
        except Refusal as refusal:
            error = str(refusal)
    context = {"title": f"How to read {named.name}", "metric": named.metric, "error": error}
    return render(request, "runs/reading.html", {**context, "back": page_behind(request, run.get_absolute_url())})


@project_view(Role.EDITOR, WRITE)
def retry(request: ProjectRequest, run_id: int) -> HttpResponse:
    with refusal_as_message(request):
        actions.retry_errors(run := run_of(request, run_id))
    return redirect(run)


@project_view(Role.EDITOR, FORM)
def save_as_dataset(request: ProjectRequest, run_id: int) -> HttpResponse:
    """The rows that the address selects."""
    return copy_to_dataset(request, rows_of_run(run_of(request, run_id)))


def copy_to_dataset(request: ProjectRequest, source: RunRows) -> HttpResponse:
    run, selection = source.run, Selection.from_query(source, request.GET)
    label = run.output and f"Keep this run’s output, “{run.output}”"
    return copy_dialog(request, selection, run.get_absolute_url(), label, partial(actions.copy_rows, run, selection))


@project_view(Role.EDITOR, FORM)
def rename(request: ProjectRequest, run_id: int) -> HttpResponse:
    run = run_of(request, run_id)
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
    run = run_of(request, run_id)
    scores = f"its scores for {counted(len(named_metrics(run)), 'metric')} on {counted(run.version.rows, 'row')}"
    return delete_dialog(
        request,
        what=f"the run “{run.name}”",
        also=[f"{scores} (the dataset stays)", *actions.labels_at_stake(run)],
        instance=run,
        back=run.get_absolute_url(),
        then=request.project.get_absolute_url(),
    )
