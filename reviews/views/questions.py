"""The review page, and the forms that make a question and a queue."""

import re
from typing import Any

import numpy as np
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from analysis.fields import Mask
from core.dialogs import delete_dialog, page_behind
from core.errors import Refusal
from core.text import unused_name, whole_number, without_count
from datasets.selection import Selection
from datasets.stored import row_numbers, unpacked
from experiments.models import Run, Scorer
from experiments.run_rows import RunRows, ScoredMetric
from projects.access import FORM, ProjectRequest, project_view
from projects.models import Role
from reviews import questions, queues
from reviews.checking import judged_spans, set_yardstick
from reviews.models import Question, Queue
from reviews.opinions import labellable_runs, rows_of
from reviews.questions import questions_of
from traces.windows import window_start

MOST_QUEUES = 100


def any_run(request: ProjectRequest, run_id: int) -> Run:
    return get_object_or_404(labellable_runs(request.project), id=run_id)


@project_view(Role.VIEWER)
def overview(request: ProjectRequest) -> HttpResponse:
    found = Queue.objects.filter(run__project=request.project).select_related(
        "run__project", "run__version", "question__project"
    )
    lines = [(each, *queues.progress(each)) for each in found.defer("population").order_by("-id")[:MOST_QUEUES]]
    asked = [(each, [text for text, _ in questions.choices_of(each)]) for each in questions_of(request.project)]
    return render(request, "reviews/overview.html", {"lines": lines, "questions": asked})


@project_view(Role.EDITOR, FORM)
def edit(request: ProjectRequest, question_id: int | None = None) -> HttpResponse:
    question = _question(request, question_id) if question_id else Question(project=request.project)
    back, error = page_behind(request, reverse("review", args=[request.project.slug])), ""
    if request.method == "POST":
        try:
            questions.save_question(_filled(question, request.POST))
            return redirect(back)
        except Refusal as refusal:
            error = str(refusal)
    context = {"title": "Change question" if question_id else "New human evaluator", "error": error, "back": back}
    return render(request, "reviews/question.html", context | {"values": request.POST or _values(question)})


@project_view(Role.EDITOR, FORM)
def delete(request: ProjectRequest, question_id: int) -> HttpResponse:
    question, back = _question(request, question_id), reverse("review", args=[request.project.slug])
    what = f"the question “{question.name}”"
    if request.method == "POST":
        questions.delete_question(question)
        messages.success(request, f"Deleted {what}.")
        return redirect(back)
    also = ["its queues, and with them any corrected figure. The labels stay in their runs"]
    return delete_dialog(request, what=what, also=also, instance=question, back=back, then=back)


@project_view(Role.EDITOR, FORM)
def new_queue(request: ProjectRequest, run_id: int) -> HttpResponse:
    """Of the rows that the address selects, or of all. From a judge's card, it names the `judge`."""
    run, project, posted, error = any_run(request, run_id), request.project, request.POST, ""
    goes_on = posted.get("rows") == "last"
    source = rows_of(run, None if goes_on else window_start(request.GET))
    selection = Selection.from_query(source, request.GET)
    judging = [
        each
        for each in source.metrics
        if each.metric.scorer.source == Scorer.Source.JUDGE and not each.metric.scorer.is_retired
    ]
    judges = {each.name: each.metric.scorer for each in judging}
    judged = _judged(source, [each for each in judging if each.name == request.GET.get("judge")] or judging)
    if request.method == "POST":
        try:
            rows = selection if posted.get("rows") == "filter" else Selection(source)
            if rows.is_filtered:
                rows.positions()  # A search must not run under the lock.
            with transaction.atomic():
                chosen = questions_of(project).filter(id=whole_number(posted.get("question"))).first()
                question = chosen or questions.save_question(_filled(Question(project=project), posted))
                queue = queues.create_queue(
                    run,
                    question,
                    rows,
                    whole_number(posted.get("size")),
                    1 + ("twice" in posted),
                    goes_on=goes_on,
                    among=judged if posted.get("rows") == "judged" else None,
                )
                if posted.get("judge") in judges:
                    set_yardstick(project, posted["judge"], queue.metric.scorer.name)
            return redirect(queue)
        except Refusal as refusal:
            error = str(refusal)
    asked = {each.name: each for each in questions_of(project)}
    last = run.queues.exclude(population=None).order_by("id").last()
    values: Any = posted or _suggested(request, judges, asked) | {
        "size": 100,
        "rows": _usual_rows(
            source, selection, judged, last if "judge" in request.GET and "anew" not in request.GET else None
        ),
    }
    context = {"title": "Start a labelling queue", "values": values, "questions": asked.values(), "judges": judges}
    context["judged"] = None if judged is None else int(np.count_nonzero(judged))
    context |= {"selection": selection, "has_sample": bool(last), "error": error, "back": run.get_absolute_url()}
    return render(request, "reviews/new_queue.html", context)


def _judged(source: RunRows, judges: list[ScoredMetric]) -> Mask | None:
    """A monitor's spans that all of these have judged, unless that is every one."""
    if not (source.run.is_live and judges):
        return None
    judged: Mask = np.logical_and.reduce([judged_spans(each) for each in judges])
    return None if judged.all() else judged


def _usual_rows(source: RunRows, selection: Selection, judged: Mask | None, last: Queue | None) -> str:
    """Labels check a judge only where it has scored, so the last sample goes on only if it scored most of that."""
    if selection.is_filtered:
        return "filter"
    if judged is None or not judged.any():
        return "last" if last else "all"
    if last and (population := queues.drawn_from(last)):
        was_drawn_from = np.isin(row_numbers(source.version), unpacked(population))
        if 2 * np.count_nonzero(judged & was_drawn_from) > np.count_nonzero(was_drawn_from):
            return "last"
    return "judged"


def _question(request: ProjectRequest, question_id: int) -> Question:
    return get_object_or_404(questions_of(request.project), id=question_id)


def _suggested(request: ProjectRequest, judges: dict[str, Scorer], asked: dict[str, Question]) -> dict[str, Any]:
    if (judge := request.GET.get("judge", "")) not in judges:
        return _values(Question())
    name = without_count(judge)
    known = asked.get(request.project.yardsticks.filter(judge=name).values_list("labels", flat=True).first() or "")
    like = questions.like_judge(judges[judge], unused_name(f"{name} by people", asked))
    return _values(like) | {"judge": judge, "question": str(known.id) if known else ""}


def _values(question: Question) -> dict[str, Any]:
    is_scale = question.returns == Question.Answer.NUMBER
    low, high = (question.options[0], question.options[-1]) if is_scale and question.options else (1, 5)
    fields = {name: getattr(question, name) for name in ("name", "instructions", "returns", "direction")}
    return {**fields, "low": low, "high": high, "labels": "" if is_scale else "\n".join(question.options)}


def _filled(question: Question, posted: QueryDict) -> Question:
    question.name, question.instructions = posted.get("name", ""), posted.get("instructions", "")
    question.returns, question.direction = posted.get("returns", ""), posted.get("direction", "")
    if question.returns not in Question.Answer.values:
        raise Refusal("Choose a kind of answer.")
    if question.direction not in ("higher", "lower", ""):
        raise Refusal("Choose which end of the answer is better.")
    question.options = posted.get("labels", "").splitlines()
    if question.returns == Question.Answer.NUMBER:
        low, high = (posted.get(end, "").strip() for end in ("low", "high"))
        if not all(re.fullmatch(r"-?[0-9]{1,6}", end) for end in (low, high)):
            raise Refusal("The ends of a scale are whole numbers.")
        question.options = questions.scale(int(low), int(high))
    return question
