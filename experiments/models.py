from datetime import timedelta
from typing import Self
from uuid import uuid4

from django.db import models
from django.urls import reverse
from django.utils import timezone

from analysis.status import Status
from core.fields import JSONTextField
from core.text import LONGEST_NAME
from datasets.models import DatasetVersion
from evaluators.models import Reply
from projects.models import Project

SILENCE = timedelta(minutes=3)  # Then a program is taken to have stopped. The SDK calls in every few seconds.


class FiniteRuns(models.Manager["Run"]):
    def get_queryset(self) -> models.QuerySet[Run]:
        return super().get_queryset().exclude(source=Run.Source.TRAFFIC)


class Run(models.Model):
    """Evaluators applied to one output of one dataset version.

    Work is counted in slots: a row's position, times the run's trials, plus the trial, all from 0.
    A run of traffic never ends, and counts otherwise: see `experiments.live`.
    """

    class Source(models.TextChoices):
        """Of its outputs."""

        LOG = "log"
        PROMPT = "prompt"
        FUNCTION = "function"
        TRAFFIC = "traffic"

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        COMPLETED = "completed"
        PAUSED = "paused"  # With no error, it waits for someone to accept the cost of its calls.
        CANCELLED = "cancelled"  # With an error, it was its program that stopped, and may come back.
        FAILED = "failed"

    ACTIVE = (State.WAITING, State.RUNNING)
    RESUMABLE = (State.PAUSED, State.CANCELLED, State.FAILED)

    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    version = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="runs")
    uid = models.UUIDField(default=uuid4)  # Names its cached frame, which may outlive this database.
    name = models.CharField(max_length=LONGEST_NAME)
    source = models.CharField(max_length=10, choices=Source, default=Source.LOG)
    output = models.TextField(blank=True)  # Its column's name. Blank in a run of existing scores alone.
    prompt = JSONTextField(null=True)
    metadata = JSONTextField(default=dict)
    request_id = models.UUIDField(null=True, db_index=True)  # So that asking for it again makes no second run.
    heard_at = models.DateTimeField(null=True)  # From the program that sends its results, if one does.
    program_version = models.CharField(max_length=40, default="")  # Only the same program may resume it.
    trials = models.IntegerField(default=1)
    slots = models.BigIntegerField()
    received = models.BigIntegerField()  # The slots that have their result, or need none.
    ready = models.BigIntegerField()  # The first slot that has not. Scoring follows it.
    output_size = models.BigIntegerField(default=0)  # Characters in its results.
    cut_off = models.BigIntegerField(default=0)  # Outputs that reached their limit of tokens.
    status = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    error = models.TextField(default="")
    # Slots, counted once for each time that they have to be gone through.
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    # Raised by every write of scores, in its transaction. That update is also the lock on the run.
    revision = models.BigIntegerField(default=0)
    summarized_revision = models.BigIntegerField(default=0)
    # What its prompt and judges have spent, in US dollars and in calls, and may spend. A cached reply is free.
    cost = models.FloatField(default=0)
    calls = models.BigIntegerField(default=0)
    unpriced_calls = models.BigIntegerField(default=0)
    max_cost = models.FloatField(null=True)
    max_calls = models.BigIntegerField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)
    is_baseline = models.BooleanField(default=False)
    spending_day = models.DateField(null=True)  # A live run's spending and caps are those of this day, in UTC.

    objects = models.Manager["Run"]()
    finite = FiniteRuns()

    class Meta:
        default_manager_name = "finite"  # So `project.runs` are those that can be listed, compared and finished.
        constraints = [
            models.UniqueConstraint(fields=["project"], condition=models.Q(is_baseline=True), name="one_baseline")
        ]

    def get_absolute_url(self) -> str:
        return reverse("monitor" if self.is_live else "run", args=[self.project.slug, self.id])

    @property
    def name_parts(self) -> tuple[str, str]:
        """Runs that were made together share the start of their names. This is that, if any, and the rest."""
        part = self.prompt["name"] if self.prompt else self.output
        start = self.name.removesuffix(f": {part}")
        return ("", self.name) if start == self.name else (start, part)

    @property
    def generates(self) -> bool:
        return self.source in (self.Source.PROMPT, self.Source.FUNCTION)

    @property
    def is_live(self) -> bool:
        return self.source == self.Source.TRAFFIC

    @property
    def awaits_program(self) -> bool:
        return self.heard_at is not None and self.received < self.slots

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE

    @property
    def is_resumable(self) -> bool:
        return self.status in self.RESUMABLE


class Scorer(models.Model):
    """An evaluator as one run has pinned it, a column of existing scores, or the calls that make its outputs."""

    class Source(models.TextChoices):
        BUILT_IN = "built_in"
        COLUMN = "column"
        PYTHON = "python"
        JUDGE = "judge"
        PROGRAM = "program"  # It runs elsewhere, and sends its scores.
        HUMAN = "human"  # A question that people answer, on some of the rows.
        GENERATION = "generation"  # Its metrics are the calls' latency, tokens and cost.

    PORTABLE = (Source.BUILT_IN, Source.PYTHON, Source.JUDGE)

    run = models.ForeignKey(Run, models.CASCADE, related_name="scorers")
    source = models.CharField(max_length=10, choices=Source)
    name = models.TextField()
    version = models.CharField(max_length=40, default="")  # For a built-in, Hive's own.
    settings = JSONTextField(default=dict)
    direction = models.CharField(max_length=10, default="")  # What each of its metrics begins with.
    is_retired = models.BooleanField(default=False)  # In a live run, it keeps its scores and gets no more rows.

    @property
    def is_users(self) -> bool:
        """Then `settings` holds its whole text, and the run does not depend on the saved evaluator."""
        return self.source in (self.Source.PYTHON, self.Source.JUDGE)

    @property
    def can_explain(self) -> bool:
        return self.is_users or self.source in (self.Source.PROGRAM, self.Source.HUMAN)

    @property
    def is_human(self) -> bool:
        return self.source == self.Source.HUMAN

    @property
    def leaves_gaps(self) -> bool:
        """Whether nothing is on its way to the rows that it has not scored."""
        return self.is_human or self.is_retired

    @property
    def is_portable(self) -> bool:
        """Whether Hive could score another run with it."""
        return self.source in self.PORTABLE


class Metric(models.Model):
    """One of a scorer's results. See `hive_sdk.outcomes` for keys and kinds."""

    scorer = models.ForeignKey(Scorer, models.CASCADE, related_name="metrics")
    key = models.TextField()
    kind = models.CharField(max_length=10, default="")  # Blank until its first score.
    direction = models.CharField(max_length=10, default="")  # higher, lower or blank
    passing = JSONTextField(null=True)
    summary = JSONTextField(null=True)  # As of the run's `summarized_revision`.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scorer", "key"], name="one_metric_per_key")]


class Score(models.Model):
    """A bulk table: see `core.purging`.

    What befalls a whole call is stored once, under the scorer's own metric. Its other metrics have no row
    then, and `experiments.frame_updates` gives them the same error, or else counts them as skipped.
    """

    pk = models.CompositePrimaryKey("metric", "number", "trial", "rater")
    metric = models.ForeignKey(Metric, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    number = models.BigIntegerField()  # The row's position in the run's version from 0, or in a live run its number.
    trial = models.IntegerField(db_default=0)
    rater = models.BigIntegerField(db_default=0)  # A user's id, or 0 for an evaluator.
    status = models.SmallIntegerField(db_default=int(Status.SCORED))
    whole_call = models.BooleanField(db_default=False)  # Whether an error is shared by the scorer's metrics.
    value = models.FloatField(null=True)  # A yes is 1 and a no is 0.
    text = models.TextField(null=True)  # noqa: DJ001 - the label, or the cause of the error.
    explanation = models.TextField(null=True)  # noqa: DJ001
    reply = models.ForeignKey(
        Reply, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )


class Result(models.Model):
    """What a prompt or a program gave for one slot. A bulk table: see `core.purging`."""

    pk = models.CompositePrimaryKey("run", "number")
    run = models.ForeignKey(Run, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    number = models.BigIntegerField()  # The slot.
    length = models.IntegerField()
    reply = models.ForeignKey(
        Reply, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )
    trace_id = models.TextField(null=True)  # noqa: DJ001
    error = models.TextField(null=True)  # noqa: DJ001
    output = JSONTextField(null=True)  # A logged one is not copied.


class BatchQuerySet(models.QuerySet["Batch"]):
    def workable(self) -> Self:
        """Those of active runs that do not wait for an output."""
        has_rows = models.Q(generates=True) | models.Q(start__lt=models.F("run__ready"))
        return self.filter(has_rows, run__status__in=Run.ACTIVE)


class Batch(models.Model):
    """Work that remains: these scorers on the slots `start` to `stop`."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="batches")
    scorer_ids = JSONTextField()
    start = models.BigIntegerField()  # Moves forward as scores are saved.
    stop = models.BigIntegerField()
    retry = models.BooleanField(default=False)  # Only the rows on which its one scorer has an error.
    generates = models.BooleanField(default=False)
    provider_id = models.BigIntegerField(null=True)  # No foreign key: without it, the run pauses.
    served_at = models.DateTimeField(default=timezone.now)  # A provider serves whoever has waited longest.

    objects = BatchQuerySet.as_manager()

    @property
    def limit(self) -> int:
        """The slot up to which it can go for now."""
        return self.stop if self.generates else min(self.stop, self.run.ready)


class Change(models.Model):
    """Which scores a revision wrote or deleted, so that a frame reads only those again."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="changes", db_index=False)
    revision = models.BigIntegerField()
    scorer = models.ForeignKey(Scorer, models.CASCADE, related_name="+")
    start = models.BigIntegerField()
    stop = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["run", "revision"], name="changes_since")]


class Roster(models.Model):
    """Which of one block's datapoints are in one of a live run's sets, as bits."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=10)
    block = models.BigIntegerField()
    bits = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "name", "block"], name="one_roster_per_block")]


class Arrival(models.Model):
    """Datapoints that a live run has been asked to score, in the slots `start` to `stop`."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="arrivals", db_index=False)
    start = models.BigIntegerField()
    stop = models.BigIntegerField()
    numbers = models.BinaryField()  # See `datasets.stored.packed`.
    fills_gaps = models.BooleanField()  # Then a row that already has its score is passed over.
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["run", "stop"], name="arrivals_since")]
