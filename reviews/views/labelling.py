"""A queue's page, its results, and the label box in a row's drawer."""

from collections import Counter, defaultdict
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from analysis.agreement import agreement
from core.dialogs import delete_dialog, page_behind
from core.errors import Refusal
from core.text import whole_number
from experiments.models import Metric
from hive_sdk.outcomes import Kind
from projects.access import FORM, ProjectRequest, authorize, project_view
from projects.models import Role, User
from reviews import labels, questions, queues, rows
from reviews.cards import judges_checked_by
from reviews.models import Question, Queue, Turn
from reviews.opinions import headline_of, opinions_from
from reviews.views.questions import any_run


@project_view(Role.REVIEWER, FORM)
def queue_page(request: ProjectRequest, queue_id: int) -> HttpResponse:
    queue, posted, user = _queue(request, queue_id), request.POST, request.user
    context: dict[str, Any] = {"queue": queue, "run": queue.run, "choices": questions.choices_of(queue.question)}
    number = whole_number(posted.get("number"))
    try:
        if "undo" in posted:
            context["taken_back"] = queues.undo(queue, user)
        elif "skip" in posted:
            queues.finish_turn(queue, user, number, None)
        elif "unskip" in posted:
            queues.unskip(queue, user)
        elif "answer" in posted:
            answer = questions.read_answer(queue.question, posted["answer"])
            queues.finish_turn(queue, user, number, answer, posted.get("comment", ""))
            context["last"] = {
                "place": number + 1,
                "answer": posted["answer"],
                "judges": rows.judges_say(queue.run, number),
            }
    except Refusal as refusal:
        context |= {"error": str(refusal), "taken_back": labels.Given("", posted.get("comment", ""), "")}
    if turn := queues.next_turn(queue, user):
        context |= {"turn": turn, "row": rows.row_texts(queue.run, turn.number)}
        context["corrections"] = rows.corrections(queue.run, turn.number)
    else:
        context["skipped"] = queue.turns.filter(user=user, state=Turn.State.SKIPPED).count()
    context["done"], context["wanted"] = queues.progress(queue)
    context["can_undo"] = "last" in context or queue.turns.filter(user=user).exclude(state=Turn.State.HELD).exists()
    return render(
        request, "reviews/turn.html" if request.headers.get("HX-Target") == "turn" else "reviews/queue.html", context
    )


@project_view(Role.VIEWER)
def results(request: ProjectRequest, queue_id: int) -> HttpResponse:
    """Each reviewer's answers as they were given in the queue."""
    queue = _queue(request, queue_id)
    comments = {(label.number, label.user_id): given.comment for label, given in labels.labels_of(queue.metric)}
    by_row, by_person = defaultdict[int, list[Turn]](list), defaultdict[str, Counter[str]](Counter)
    for turn in queue.turns.exclude(state=Turn.State.HELD).select_related("user").order_by("user_id"):
        by_person[turn.user.email][turn.state] += 1
        if turn.state == Turn.State.DONE:
            by_row[turn.number].append(turn)
    twice = [turns[:2] for _, turns in sorted(by_row.items()) if len(turns) > 1]

    def side(turn: Turn) -> tuple[str, str, str | None]:
        assert turn.answer is not None
        return turn.user.email, questions.answer_text(turn.answer), comments.get((turn.number, turn.user_id))

    disputes = [(one.number + 1, [side(one), side(other)]) for one, other in twice if one.answer != other.answer]
    first, second = (opinions_from([pair[at].answer for pair in twice], Kind(queue.question.returns)) for at in (0, 1))
    context = {"queue": queue, "run": queue.run, "people": sorted(by_person.items()), "disputes": disputes}
    context |= {"agreement": twice and headline_of(agreement(first, second))}
    context |= dict(zip(("done", "wanted"), queues.progress(queue), strict=True))
    context |= {"judges": judges_checked_by(queue), "has_others": queue.metric.queues.count() > 1}
    return render(request, "reviews/results.html", context)


@project_view(Role.EDITOR, FORM)
def delete(request: ProjectRequest, queue_id: int) -> HttpResponse:
    queue, back = _queue(request, queue_id), reverse("review", args=[request.project.slug])
    also = ["its part in any corrected figure. The labels stay in their run"]
    return delete_dialog(request, what="this queue", also=also, instance=queue, back=back, then=back)


@project_view(Role.VIEWER, FORM)
def row_labels(request: ProjectRequest, run_id: int, place: int) -> HttpResponse:
    run, number, posted, error = any_run(request, run_id), place - 1, request.POST, ""
    rows.require_row(run, number)
    offered = questions.questions_for(run)
    if request.method == "POST":
        authorize(request.user, request.project.slug, Role.REVIEWER)
        question = get_object_or_404(offered, id=whole_number(posted.get("question")))
        try:
            answer = questions.read_answer(question, posted["answer"]) if posted.get("answer") else None
            with transaction.atomic():
                metric = questions.ask(run, question)
                labels.label_by_hand(metric, number, request.user, answer, posted.get("comment", ""))
        except Refusal as refusal:
            error = str(refusal)
    asked = questions.asked_in(run)
    boxes = [_box(question, asked.get(question.id), number, request.user) for question in offered]
    reply = render(request, "reviews/row_labels.html", {"boxes": boxes, "run": run, "place": place, "error": error})
    if request.method == "POST":
        reply["HX-Trigger"] = "hive:labelled"
    return reply


@project_view(Role.REVIEWER, FORM)
def ground_truth(request: ProjectRequest, run_id: int, place: int) -> HttpResponse:
    run, error, fields = any_run(request, run_id), "", list[dict[str, str]]()
    back = page_behind(request, f"{run.get_absolute_url()}?row={place}")
    try:
        fields = rows.truth_fields(run, place - 1)
        if request.method == "POST":
            fields = [
                field | {"text": text} for field, text in zip(fields, request.POST.getlist("truth"), strict=False)
            ]
            messages.success(request, rows.correct_truth(run, place - 1, request.POST.getlist("truth")))
            return redirect(back)
    except Refusal as refusal:
        error = str(refusal)
    context = {"title": "Correct the ground truth", "fields": fields, "error": error, "back": back, "run": run}
    return render(request, "reviews/ground_truth.html", context)


def _box(question: Question, metric: Metric | None, number: int, user: User) -> dict[str, Any]:
    shown = {
        label.user_id: {"label": label, "text": questions.answer_text(given.answer), "comment": given.comment}
        for label, given in (labels.labels_of(metric, number) if metric else ())
    }
    choices = questions.choices_of(question)
    return {"question": question, "choices": choices, "labels": shown.values(), "mine": shown.get(user.id)}


def _queue(request: ProjectRequest, queue_id: int) -> Queue:
    found = Queue.objects.filter(run__project=request.project).defer("population")
    queue = get_object_or_404(found.select_related("run__version", "question", "metric__scorer"), id=queue_id)
    queue.run.project = queue.question.project = request.project
    return queue
