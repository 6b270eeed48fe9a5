from django.db import models
from django.utils import timezone

from core.fields import JSONTextField
from datasets.models import Dataset, DatasetVersion
from evaluators.models import Evaluator
from experiments.models import Run
from projects.models import Project
from traces.models import Monitor


class DatasetRecord(models.Model):
    """A Hive dataset has rows, so one that the SDK makes is only this until it gets its first."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    dataset = models.OneToOneField(Dataset, models.CASCADE, null=True, related_name="record")
    key = models.TextField()  # The id that the SDK knows it by.
    name = models.TextField()  # Until it has a dataset.
    description = models.TextField(default="")
    created_at = models.DateTimeField(default=timezone.now)


class Point(models.Model):
    """A datapoint that was made by itself. In each dataset that it joins, a row has its key."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    key = models.CharField(max_length=40, unique=True)
    datasets = models.ManyToManyField(Dataset, related_name="+")
    content = JSONTextField()
    created_at = models.DateTimeField(default=timezone.now)


class Experiment(models.Model):
    """What the SDK calls a run. Its rows are known only as its sessions arrive, so its Hive run is made at its end."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    key = models.CharField(max_length=200)
    fields = JSONTextField()  # As the SDK sent them.
    version = models.ForeignKey(DatasetVersion, models.CASCADE, null=True, related_name="+")  # If its rows are stored.
    run = models.OneToOneField(Run, models.CASCADE, null=True, related_name="+")
    rows = JSONTextField(default=list)  # For each of the run's, the ids of its session and its datapoint.
    has_ended = models.BooleanField(default=False)
    is_stale = models.BooleanField(default=False, db_index=True)  # Its sessions say more than its run does.
    heard_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_experiment_per_key")]


class Session(models.Model):
    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="sessions", db_index=False)
    trace_id = models.CharField(max_length=32, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["experiment", "trace_id"], name="one_session_per_trace")]


class MetricRecord(models.Model):
    """An evaluator's definition as the SDK gave it, which holds for as long as the evaluator has this `text`."""

    evaluator = models.OneToOneField(Evaluator, models.CASCADE, related_name="record")
    definition = JSONTextField()
    text = models.TextField()
    monitor = models.ForeignKey(Monitor, models.SET_NULL, null=True, related_name="+")


class MetricVersion(models.Model):
    """It becomes a version of the evaluator when it is deployed."""

    evaluator = models.ForeignKey(Evaluator, models.CASCADE, related_name="+")
    message = models.TextField()
    definition = JSONTextField()
    is_deployed = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
