"""Making questions, and asking one of a run."""

from string import ascii_lowercase
from typing import Any, cast

from django.db import transaction
from django.db.models import Q, QuerySet

from core import audit
from core.errors import Refusal
from core.text import clean_name, counted, listed, quoted, storable
from evaluators.judges.definition import Judge, parse_judge
from evaluators.models import LONGEST_EVALUATOR_NAME
from evaluators.traits import Traits
from experiments.actions import locked, set_reading
from experiments.models import Metric, Run, Scorer
from experiments.saving import record_changes
from experiments.scorers import add_question
from hive_sdk.contract import Direction
from projects.models import Project
from reviews.models import Question

MOST_OPTIONS = 30
LONGEST_INSTRUCTIONS = 20_000
RESERVED_KEYS = "cgsu"  # Comment, ground truth, skip and undo.

Answer = bool | float | str


def questions_of(project: Project) -> QuerySet[Question]:
    return project.questions.filter(is_retired=False).order_by("name")


def save_question(question: Question) -> Question:
    question.name, question.instructions = clean_name(question.name), storable(question.instructions).strip()
    if len(question.name) > LONGEST_EVALUATOR_NAME:
        raise Refusal(f"The name can have at most {LONGEST_EVALUATOR_NAME} characters.")
    if not question.instructions:
        raise Refusal("Fill in “What reviewers are asked”.")
    if len(question.instructions) > LONGEST_INSTRUCTIONS:
        raise Refusal(f"“What reviewers are asked” can have at most {LONGEST_INSTRUCTIONS:,} characters.")
    if questions_of(question.project).filter(name=question.name).exclude(id=question.id).exists():
        raise Refusal(f"There is already a question named {quoted(question.name)}.")
    if question.returns == Question.Answer.LABEL:
        question.options, question.direction = [clean_name(each) for each in question.options if each.strip()], ""
    if question.returns == Question.Answer.BOOLEAN:
        question.options = []
    elif not 2 <= len({str(each).casefold() for each in question.options}) == len(question.options) <= MOST_OPTIONS:
        if question.returns == Question.Answer.NUMBER:
            raise Refusal("The scale must end higher than it starts.")
        raise Refusal(f"Give from 2 to {MOST_OPTIONS} labels, all different.")
    before = Question.objects.filter(id=question.id).first()
    is_recast = before and (
        (before.name, before.returns) != (question.name, question.returns)
        or set(before.options) - set(question.options)
        or (question.returns == Question.Answer.NUMBER and before.options != question.options)
    )
    if is_recast and (runs := scorers_of(question).count()):
        raise Refusal(
            f"It is asked in {counted(runs, 'run')}, so its name and its answers stay. More labels can be added."
        )
    with transaction.atomic():
        question.save()
        if before and before.direction != question.direction:
            _turn_round(question, before.direction)
        audit.record(f"{'Changed' if before else 'Made'} the human evaluator {quoted(question.name)}", question.project)
    return question


def _turn_round(question: Question, earlier: str) -> None:
    """In the runs that have asked it, unless one has been given a direction of its own."""
    for metric in Metric.objects.filter(scorer__in=scorers_of(question), direction=earlier).select_related(
        "scorer__run"
    ):
        set_reading(metric.scorer.run, metric, cast(Direction, question.direction or None), metric.passing)


@transaction.atomic
def delete_question(question: Question) -> None:
    """Its labels stay in their runs, where they can still be changed."""
    if scorers_of(question).exists():
        question.queues.all().delete()
        Question.objects.filter(id=question.id).update(is_retired=True)
    else:
        question.delete()
    audit.record(f"Deleted the question {quoted(question.name)}", question.project)


def scorers_of(question: Question) -> QuerySet[Scorer]:
    asked = Scorer.objects.filter(run__project=question.project_id, source=Scorer.Source.HUMAN)
    return asked.filter(id__in=[each.id for each in asked if each.settings["question_id"] == question.id])


def like_judge(scorer: Scorer, name: str) -> Question:
    """With the answers that the judge can give."""
    judge = parse_judge(scorer.settings["text"])
    low, high = judge.scale or (1, 5)
    options = judge.labels or (scale(int(low), int(high)) if judge.returns == "number" else ())
    return Question(
        name=name[:LONGEST_EVALUATOR_NAME],
        instructions=judge.description or _question_in(judge, scorer.name),
        returns=judge.returns,
        options=list(options),
        direction=scorer.direction,
    )


def _question_in(judge: Judge, name: str) -> str:
    """The first line of its prompt that asks something and inserts no data, or else one made of its name."""
    asked = (line.strip() for line in judge.prompt.splitlines() if "?" in line and "{{" not in line)
    return next(asked, f"How would you rate this output for {quoted(name)}?")[:LONGEST_INSTRUCTIONS]


def scale(low: int, high: int) -> list[int]:
    """Every whole number, or on a long scale eleven of them."""
    if high - low < MOST_OPTIONS:
        return list(range(low, high + 1))
    return [low + round(step * (high - low) / 10) for step in range(11)]


def choices_of(question: Question) -> list[tuple[str, str]]:
    """Each answer as a form sends it, with its key."""
    if question.returns == Question.Answer.BOOLEAN:
        return [("yes", "y"), ("no", "n")]
    texts = list(map(str, question.options))
    if (
        question.returns == Question.Answer.NUMBER
        and min(question.options) >= 0
        and len({text[-1] for text in texts}) == len(texts)
    ):
        return [(text, text[-1]) for text in texts]
    letters = [each for each in ascii_lowercase if each not in RESERVED_KEYS]
    keys = [*letters, *"123456789"] if question.returns == Question.Answer.NUMBER else [*"123456789", *letters]
    return list(zip(texts, keys, strict=False))


def read_answer(question: Question, text: str) -> Answer:
    if text not in (texts := [each for each, _ in choices_of(question)]):
        raise Refusal(f"{quoted(text)} is no answer to {question.name}. Choose from: {listed(texts)}.")
    if question.returns == Question.Answer.BOOLEAN:
        return text == "yes"
    return float(text) if question.returns == Question.Answer.NUMBER else text


def answer_text(answer: Answer) -> str:
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    return answer if isinstance(answer, str) else f"{answer:.15g}"


def asked_in(run: Run) -> dict[int, Metric]:
    """By the question's id."""
    metrics = Metric.objects.filter(scorer__run=run, scorer__source=Scorer.Source.HUMAN).select_related("scorer")
    return {each.scorer.settings["question_id"]: each for each in metrics}


def questions_for(run: Run) -> QuerySet[Question]:
    """Those that its rows can be labelled with."""
    return run.project.questions.filter(Q(is_retired=False) | Q(id__in=asked_in(run))).order_by("name", "id")


@transaction.atomic
def ask(run: Run, question: Question) -> Metric:
    run = locked(run)
    if metric := asked_in(run).get(question.id):
        return metric
    fields: Any = {"direction": question.direction or None, "returns": question.returns}
    ends = (min(question.options), max(question.options)) if question.returns == Question.Answer.NUMBER else None
    scorer = add_question(run, question.id, Traits(question.name, **fields), ends)
    Run.objects.filter(id=run.id).update(revision=run.revision + 1)
    record_changes(run.id, run.revision + 1, {scorer: [(0, 0)]})
    return scorer.metrics.get()
