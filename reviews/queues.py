"""Making a queue, and taking people through it without two of them spending time on one row."""

from collections import Counter
from dataclasses import asdict
from datetime import timedelta

import numpy as np
from django.db import transaction
from django.utils import timezone

from analysis.fields import Mask
from core.errors import Refusal
from core.text import counted
from datasets.selection import Selection
from datasets.stored import packed, unpacked
from experiments.frames import score_numbers
from experiments.models import Run
from projects.models import User
from reviews.labels import Given, label_by, put_label
from reviews.models import Chosen, FirstAnswer, Question, Queue, Turn
from reviews.questions import Answer, ask

MOST_ROWS = 5000
HELD_FOR = timedelta(minutes=10)  # Then a row that someone has open is offered to others.


def create_queue(
    run: Run,
    question: Question,
    selection: Selection,
    size: int,
    labels_per_row: int,
    *,
    goes_on: bool = False,
    among: Mask | None = None,
) -> Queue:
    """Of rows drawn at random from the selection. Only an unfiltered one is a sample of the run.

    If it `goes_on`, it draws from the spans that a monitor had for its last sample, and so adds to that.
    A monitor's sample may keep `among` some of its spans, which are then what its figures are of.
    """
    if not 1 <= size <= MOST_ROWS:
        raise Refusal(f"Draw from 1 to {MOST_ROWS:,} rows.")
    if labels_per_row not in (1, 2):
        raise Refusal("A queue asks for one or two labels a row.")
    if not selection.source.size:
        raise Refusal("There are no rows to label yet.")
    positions = selection.positions() if among is None else np.flatnonzero(among)
    numbers, is_random = score_numbers(run, positions), not selection.is_filtered
    population = packed(numbers) if run.is_live and is_random else None
    with transaction.atomic():
        metric = ask(run, question)
        last = metric.queues.exclude(population=None).order_by("id").last() if goes_on else None
        if last and (population := drawn_from(last)):
            numbers = np.intersect1d(numbers, unpacked(population), assume_unique=True)
        # A later sample of the same rows goes on from the earlier ones, and together they are one.
        earlier = [
            each for each in metric.queues.filter(chosen=Chosen.RANDOM) if is_random and drawn_from(each) == population
        ]
        left = np.setdiff1d(numbers, [number for each in earlier for number in each.numbers], assume_unique=True)
        if not len(left):
            raise Refusal("Every row is already in a queue for this question.")
        drawn = np.random.default_rng().choice(left, min(size, len(left)), replace=False)
        return Queue.objects.create(
            question=question,
            metric=metric,
            run=run,
            chosen=Chosen.RANDOM if is_random else Chosen.FILTER,
            description=f"Drawn at random from {counted(len(numbers), 'row')}"
            if is_random
            else f"Rows where {selection.words}",
            numbers=drawn.tolist(),
            population=population,
            labels_per_row=labels_per_row,
        )


def drawn_from(queue: Queue) -> bytes | None:
    return None if queue.population is None else bytes(queue.population)


@transaction.atomic
def next_turn(queue: Queue, user: User) -> Turn | None:
    """The row that this person has open, or else the first that still needs someone."""
    _lock(queue)
    now, mine, held, taken = timezone.now(), set(), [], Counter[int]()
    for number, user_id, state, at in queue.turns.values_list("number", "user", "state", "at"):
        if user_id != user.id:
            taken[number] += state == Turn.State.DONE or (state == Turn.State.HELD and now - at < HELD_FOR)
        elif state == Turn.State.HELD:
            held.append(number)
        else:
            mine.add(number)
    if held:
        queue.turns.filter(user=user, state=Turn.State.HELD).delete()
    first_kept = _first_kept(queue)
    for number in (*held, *queue.numbers):
        if number not in mine and taken[number] < queue.labels_per_row and number >= first_kept:
            return queue.turns.create(number=number, user=user, at=now)
    return None


@transaction.atomic
def finish_turn(queue: Queue, user: User, number: int, answer: Answer | None, comment: str = "") -> None:
    """With no answer it is skipped, and left to the others. The same row sent twice counts once."""
    _lock(queue)
    if number not in queue.numbers:
        raise Refusal("That row is not in this queue.")
    turn, _ = queue.turns.get_or_create(number=number, user=user)
    if turn.state != Turn.State.HELD:
        return
    turn.state = Turn.State.SKIPPED if answer is None else Turn.State.DONE
    turn.answer, turn.at = answer, timezone.now()
    if answer is not None:
        if earlier := label_by(user, queue.metric, number):
            turn.replaced = asdict(earlier)
        put_label(queue.metric, number, user, Given(answer, comment, queue.chosen, queue.id))
        first = FirstAnswer(queue=queue, number=number, user=user, answer=answer)
        FirstAnswer.objects.bulk_create([first], ignore_conflicts=True)
    turn.save()


@transaction.atomic
def undo(queue: Queue, user: User) -> Given | None:
    """Take back this person's last answer or skip, and hold its row for them again. Returns the answer."""
    _lock(queue)
    if not (last := queue.turns.filter(user=user).exclude(state=Turn.State.HELD).order_by("at").last()):
        return None
    taken_back = label_by(user, queue.metric, last.number) if last.state == Turn.State.DONE else None
    if taken_back and taken_back.queue_id == queue.id:  # One that was given elsewhere since then stays.
        put_label(queue.metric, last.number, user, last.replaced and Given(**last.replaced))
    queue.turns.filter(user=user, state=Turn.State.HELD).delete()
    queue.turns.filter(id=last.id).update(state=Turn.State.HELD, answer=None, replaced=None, at=timezone.now())
    return taken_back


def unskip(queue: Queue, user: User) -> None:
    """Offer this person the rows that they skipped again."""
    queue.turns.filter(user=user, state=Turn.State.SKIPPED).delete()


def progress(queue: Queue) -> tuple[int, int]:
    """The labels that it has, and that it asks for."""
    done = Counter(queue.turns.filter(state=Turn.State.DONE).values_list("number", flat=True))
    had, first_kept = {number: min(each, queue.labels_per_row) for number, each in done.items()}, _first_kept(queue)
    wanted = (queue.labels_per_row if number >= first_kept else had.get(number, 0) for number in queue.numbers)
    return sum(had.values()), sum(wanted)


def _first_kept(queue: Queue) -> int:
    """A monitor's spans before this one have expired, and nobody can label them."""
    return queue.run.version.start if queue.run.is_live else 0


def _lock(queue: Queue) -> None:
    if not Queue.objects.select_for_update(no_key=True).filter(id=queue.id).values_list("id"):
        raise Refusal("This queue has been deleted.")
