from django.db import models
from django.urls import reverse
from django.utils import timezone

from core.fields import JSONTextField
from evaluators.models import LONGEST_EVALUATOR_NAME, Evaluator
from experiments.models import Metric, Run
from projects.models import Project, User


class Question(models.Model):
    """A human evaluator. In each run that it is asked of, it has a scorer, whose scores are the answers."""

    class Answer(models.TextChoices):
        BOOLEAN = "boolean", "Yes or no"
        NUMBER = "number", "A scale"
        LABEL = "label", "One of some labels"

    project = models.ForeignKey(Project, models.CASCADE, related_name="questions")
    name = models.CharField(max_length=LONGEST_EVALUATOR_NAME)
    instructions = models.TextField()
    returns = models.CharField(max_length=10, choices=Answer, default=Answer.BOOLEAN)
    options = JSONTextField(default=list)  # The labels, or each point of the scale.
    direction = models.CharField(max_length=10, default="higher", blank=True)
    is_retired = models.BooleanField(default=False)  # Deleted, and kept only for the runs that have asked it.

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "name"], condition=models.Q(is_retired=False), name="one_question_per_name"
            )
        ]


class Chosen(models.TextChoices):
    """How a row came to be labelled."""

    RANDOM = "random", "from a random sample"
    FILTER = "filter", "from a filter"
    HAND = "hand", "picked by hand"


class Label(models.Model):
    """Beside each score that a person gave."""

    metric = models.ForeignKey(Metric, models.CASCADE, related_name="+", db_index=False)
    number = models.BigIntegerField()  # The score's.
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    chosen = models.CharField(max_length=10, choices=Chosen)
    queue_id = models.BigIntegerField(null=True)  # Where it was given. A label outlives its queue.
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["metric", "number", "user"], name="one_label_per_person")]


class Queue(models.Model):
    question = models.ForeignKey(Question, models.CASCADE, related_name="queues")
    metric = models.ForeignKey(Metric, models.CASCADE, related_name="queues")
    run = models.ForeignKey(Run, models.CASCADE, related_name="queues")
    chosen = models.CharField(max_length=10, choices=Chosen)
    description = models.TextField()
    numbers = JSONTextField()  # Of its rows' scores, in random order, so that the first few are a random sample too.
    population = models.BinaryField(null=True)  # In a monitor, the rows that it was drawn from, packed.
    labels_per_row = models.IntegerField(default=1)
    created_at = models.DateTimeField(auto_now_add=True)

    def get_absolute_url(self) -> str:
        return reverse("queue", args=[self.question.project.slug, self.id])


class Turn(models.Model):
    """One person at one row of a queue, with the answer that they left there."""

    class State(models.TextChoices):
        HELD = "held"
        DONE = "done"
        SKIPPED = "skipped"

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="turns", db_index=False)
    number = models.BigIntegerField()
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.HELD)
    answer = JSONTextField(null=True)
    replaced = JSONTextField(null=True)  # This person's earlier label of the row, for an undo to put back.
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "number", "user"], name="one_turn_per_person")]


class FirstAnswer(models.Model):
    """What someone said of a queue's row before they were shown what the judges had. No undo takes it back."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="first_answers", db_index=False)
    number = models.BigIntegerField()
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    answer = JSONTextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "number", "user"], name="one_first_answer_per_person")]


class Yardstick(models.Model):
    """Labels that a judge is meant to agree with, each by its metric's name. A run uses the latest that it has."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="yardsticks")
    judge = models.TextField()
    labels = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-at"]
        constraints = [models.UniqueConstraint(fields=["project", "judge", "labels"], name="each_yardstick_once")]


class Tuning(models.Model):
    """A text was tried in the editor against these labels, which from then on may have shaped its evaluator."""

    metric = models.ForeignKey(Metric, models.CASCADE, related_name="+")
    evaluator = models.ForeignKey(Evaluator, models.SET_NULL, null=True, related_name="+")  # None if unsaved or gone.
    digest = models.CharField(max_length=64)  # Of the text.
    numbers = models.BinaryField()  # Of the datapoints that it was tried on. See `datasets.stored.packed`.
    figures = JSONTextField()  # See `reviews.opinions.main_figure`.
    at = models.DateTimeField(default=timezone.now)


class Duel(models.Model):
    """A judge's choice between two runs' outputs. Its own run has a row for each pair, and a metric for each order."""

    base = models.ForeignKey(Run, models.CASCADE, related_name="+")
    new = models.ForeignKey(Run, models.CASCADE, related_name="+")
    run = models.OneToOneField(Run, models.CASCADE, related_name="duel")
    criterion = models.TextField()
    identical = models.IntegerField()  # Pairs with the same output, which tie without a call.
    left_out = models.IntegerField()  # Pairs that lack an output.
    paired = models.IntegerField()  # All that it sampled from.
