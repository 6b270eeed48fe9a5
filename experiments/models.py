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


class Run(models.Model):
    """Evaluators applied to one output of one dataset version."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        COMPLETED = "completed"
        PAUSED = "paused"  # With no error, it waits for someone to accept its judges' cost.
        CANCELLED = "cancelled"
        FAILED = "failed"

    ACTIVE = (State.WAITING, State.RUNNING)
    RESUMABLE = (State.PAUSED, State.CANCELLED, State.FAILED)

    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    version = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="runs")
    uid = models.UUIDField(default=uuid4)  # Names its cached frame, which may outlive this database.
    name = models.CharField(max_length=LONGEST_NAME)
    output = models.TextField(blank=True)  # The logged column. Blank in a run of existing scores alone.
    status = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    error = models.TextField(default="")
    # Rows, counted once for each time that they have to be gone through.
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    # Raised by every write of scores, in its transaction. That update is also the lock on the run.
    revision = models.BigIntegerField(default=0)
    summarized_revision = models.BigIntegerField(default=0)
    # What its judges have spent, in US dollars and in calls, and may spend. A cached reply is free.
    cost = models.FloatField(default=0)
    calls = models.BigIntegerField(default=0)
    unpriced_calls = models.BigIntegerField(default=0)
    max_cost = models.FloatField(null=True)
    max_calls = models.BigIntegerField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)
    is_baseline = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project"], condition=models.Q(is_baseline=True), name="one_baseline")
        ]

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.project.slug, self.id])

    @property
    def name_parts(self) -> tuple[str, str]:
        """The runs of a file's outputs share the start of their names. This is that, if any, and the rest."""
        start = self.name.removesuffix(f": {self.output}")
        return ("", self.name) if start == self.name else (start, self.output)

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE

    @property
    def is_resumable(self) -> bool:
        return self.status in self.RESUMABLE


class Scorer(models.Model):
    """An evaluator as one run has pinned it, or a column of existing scores."""

    class Source(models.TextChoices):
        BUILT_IN = "built_in"
        COLUMN = "column"
        PYTHON = "python"
        JUDGE = "judge"

    run = models.ForeignKey(Run, models.CASCADE, related_name="scorers")
    source = models.CharField(max_length=10, choices=Source)
    name = models.TextField()
    version = models.CharField(max_length=40, default="")  # For a built-in, Hive's own.
    settings = JSONTextField(default=dict)
    direction = models.CharField(max_length=10, default="")  # What each of its metrics begins with.

    @property
    def is_users(self) -> bool:
        """Then `settings` holds its whole text, and the run does not depend on the saved evaluator."""
        return self.source in (self.Source.PYTHON, self.Source.JUDGE)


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
    then, and `experiments.frames` gives them the same error, or else counts them as skipped.
    """

    pk = models.CompositePrimaryKey("metric", "number", "trial", "rater")
    metric = models.ForeignKey(Metric, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    number = models.BigIntegerField()  # The row's position in the run's version, from 0.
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


class Batch(models.Model):
    """Work that remains: these scorers on the rows at positions `start` to `stop`."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="batches")
    scorer_ids = JSONTextField()
    start = models.BigIntegerField()  # Moves forward as scores are saved.
    stop = models.BigIntegerField()
    retry = models.BooleanField(default=False)  # Only the rows on which its one scorer has an error.
    provider_id = models.BigIntegerField(null=True)  # A judge's. No foreign key: without it, the run pauses.
    served_at = models.DateTimeField(default=timezone.now)  # A provider serves whoever has waited longest.


class Change(models.Model):
    """Which scores a revision wrote or deleted, so that a frame reads only those again."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="changes", db_index=False)
    revision = models.BigIntegerField()
    scorer = models.ForeignKey(Scorer, models.CASCADE, related_name="+")
    start = models.BigIntegerField()
    stop = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["run", "revision"], name="changes_since")]
