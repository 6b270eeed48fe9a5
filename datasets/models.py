from functools import cached_property
from typing import Any
from uuid import uuid4

import msgspec
from django.db import models
from django.urls import reverse
from django.utils import timezone

from core.fields import JSONTextField
from core.text import LONGEST_NAME
from datasets.columns import TEXT_FIELDS, Column, ColumnRole, dig
from projects.models import Project


class Dataset(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="datasets")
    # Both are null, and the dataset is hidden, until its first import is whole.
    name = models.CharField(max_length=LONGEST_NAME, null=True)  # noqa: DJ001
    current = models.OneToOneField("DatasetVersion", models.SET_NULL, null=True, related_name="+")
    next_number = models.BigIntegerField(default=0)
    synthetic = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_dataset_per_name")]

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.project.slug, self.id])


class DatasetVersion(models.Model):
    """The datapoints numbered `start` to `stop`, less those retired by this version. It copies nothing."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="versions")
    number = models.IntegerField()
    uid = models.UUIDField(default=uuid4)  # Names its cached frame, which may outlive this database.
    start = models.BigIntegerField()
    stop = models.BigIntegerField()
    rows = models.BigIntegerField(default=0)
    size = models.BigIntegerField(default=0)  # Characters in all its datapoints.
    schema = JSONTextField(default=list)
    notes = JSONTextField(default=list)
    source = models.CharField(max_length=255)
    published = models.BooleanField(default=False)
    written_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "number"], name="one_version_per_number")]

    def get_absolute_url(self) -> str:
        return f"{self.dataset.get_absolute_url()}?version={self.number}"

    @cached_property
    def columns(self) -> list[Column]:
        return msgspec.convert(self.schema, list[Column])

    def datapoints(self, start: int = 0, stop: int | None = None) -> models.QuerySet["Datapoint"]:
        numbered = Datapoint.objects.filter(
            dataset_id=self.dataset_id,
            number__gte=max(start, self.start),
            number__lt=self.stop if stop is None else min(stop, self.stop),
        )
        return numbered.filter(models.Q(retired_in=None) | models.Q(retired_in__gt=self.number))


class Datapoint(models.Model):
    """One row, which never changes. A bulk table: see `core.purging`."""

    pk = models.CompositePrimaryKey("dataset", "number")
    dataset = models.ForeignKey(Dataset, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    number = models.BigIntegerField()  # Given in order of arrival, and never twice in a dataset.
    retired_in = models.IntegerField(null=True)  # The first version that leaves it out.
    # Rows pair across datasets by one of these two, never by position.
    key = models.TextField()
    inputs_hash = models.BigIntegerField(null=True)
    metadata = JSONTextField()
    ground_truth = JSONTextField()
    outputs = JSONTextField()
    inputs = JSONTextField()

    class Meta:
        indexes = [
            models.Index(fields=["dataset", "retired_in"], condition=models.Q(retired_in__gt=0), name="retired_rows")
        ]

    def cell(self, column: Column) -> Any:
        if column.role in TEXT_FIELDS:
            return getattr(self, TEXT_FIELDS[column.role]).get(column.name)
        return self.key if column.role is ColumnRole.ID else dig(self.metadata, column.path)


class SavedView(models.Model):
    class Page(models.TextChoices):
        DATASET = "dataset"
        RUN = "run"
        COMPARISON = "comparison"

    project = models.ForeignKey(Project, models.CASCADE, related_name="views")
    page = models.CharField(max_length=10, choices=Page)
    name = models.CharField(max_length=LONGEST_NAME)
    settings = JSONTextField(default=dict)  # The address's parameters, each with a list of values.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "page", "name"], name="one_view_per_name")]


class Upload(models.Model):
    """A file on its way in. It waits in the database, so any worker on any machine can import it."""

    class State(models.TextChoices):
        DRAFT = "draft"
        QUEUED = "queued"
        FAILED = "failed"
        DONE = "done"

    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads")
    file_name = models.CharField(max_length=255)
    size = models.BigIntegerField()
    received = models.BigIntegerField(default=0)
    synthetic = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT, db_index=True)
    options = JSONTextField(default=dict)
    mapping = JSONTextField(default=list)
    dataset_name = models.CharField(max_length=LONGEST_NAME)
    follow_up = JSONTextField(default=dict)  # For the receivers of `upload_imported`.
    version = models.ForeignKey(DatasetVersion, models.SET_NULL, null=True, related_name="+")
    bytes_read = models.BigIntegerField(default=0)
    error = models.TextField(default="")
    changed_at = models.DateTimeField(default=timezone.now)

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.project.slug, self.id])


class UploadChunk(models.Model):
    """A bulk table: see `core.purging`."""

    pk = models.CompositePrimaryKey("upload", "number")
    upload = models.ForeignKey(Upload, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    number = models.BigIntegerField()
    content = models.BinaryField()
