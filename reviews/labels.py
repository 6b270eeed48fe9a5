"""A person's label of a row: a score, with how the row was chosen."""

from dataclasses import dataclass, replace

from django.db import transaction
from django.db.models import F

from core.errors import Refusal
from core.text import storable
from experiments.models import Metric, Run, Score
from experiments.run_rows import stored_cell
from experiments.saving import record_changes
from projects.models import User
from reviews.models import Chosen, Label
from reviews.questions import Answer

LONGEST_COMMENT = 20_000


@dataclass
class Given:
    answer: Answer
    comment: str
    chosen: str
    queue_id: int | None = None


def labels_of(metric: Metric, number: int | None = None) -> list[tuple[Label, Given]]:
    """Of one row, or of all."""
    which = {} if number is None else {"number": number}
    scores = {(each.number, each.rater): each for each in Score.objects.filter(metric=metric, **which)}
    found: list[tuple[Label, Given]] = []
    if not scores:
        return found
    for label in Label.objects.filter(metric=metric, **which).select_related("user").order_by("id"):
        if score := scores.get((label.number, label.user_id)):  # Or else its span has expired.
            score.metric = metric
            found.append((label, Given(stored_cell(score)[1], score.explanation or "", label.chosen, label.queue_id)))
    return found


def label_by(user: User, metric: Metric, number: int) -> Given | None:
    return next((each for label, each in labels_of(metric, number) if label.user_id == user.id), None)


@transaction.atomic
def label_by_hand(metric: Metric, number: int, user: User, answer: Answer | None, comment: str) -> None:
    """A new comment on the same answer leaves how its row was chosen."""
    given = None if answer is None else Given(answer, comment, Chosen.HAND)
    if (earlier := label_by(user, metric, number)) and earlier.answer == answer:
        given = replace(earlier, comment=comment)
    put_label(metric, number, user, given)


@transaction.atomic(savepoint=False)
def put_label(metric: Metric, number: int, user: User, given: Given | None) -> None:
    """In place of this person's earlier one. None takes that back."""
    if given and len(given.comment) > LONGEST_COMMENT:
        raise Refusal(f"A comment can have at most {LONGEST_COMMENT:,} characters.")
    run = Run.objects.filter(id=metric.scorer.run_id)
    if not run.update(revision=F("revision") + 1):
        raise Refusal("This run has been deleted.")
    Score.objects.filter(metric=metric, number=number, rater=user.id).delete()
    Label.objects.filter(metric=metric, number=number, user=user).delete()
    if given:
        value = {"text": given.answer} if isinstance(given.answer, str) else {"value": float(given.answer)}
        comment = storable(given.comment).strip() or None
        Score.objects.create(metric=metric, number=number, trial=0, rater=user.id, explanation=comment, **value)
        Label.objects.create(metric=metric, number=number, user=user, chosen=given.chosen, queue_id=given.queue_id)
    record_changes(
        metric.scorer.run_id, run.values_list("revision", flat=True).get(), {metric.scorer: [(number, number + 1)]}
    )
