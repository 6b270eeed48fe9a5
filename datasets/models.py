from functools import cached_property
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import msgspec
from django.db import models
from django.urls import reverse
from django.utils import timezone

from core.fields import JSONTextField
from core.text import LONGEST_NAME
from datasets.columns import TEXT_FIELDS, Column, ColumnRole, dig
from projects.models import Project

if TYPE_CHECKING:
    from datasets.open.snapshots import Frozen


class Dataset(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="datasets")
    # Both are null, and the dataset is hidden, until its first import is whole.
    name = models.CharField(max_length=LONGEST_NAME, null=True)  # noqa: DJ001
    current = models.OneToOneField("DatasetVersion", models.SET_NULL, null=True, related_name="+")
    next_number = models.BigIntegerField(default=0)
    synthetic = models.BooleanField(default=False)
    ignored = JSONTextField(default=list)  # The names of the columns that its uploads left out.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_dataset_per_name")]

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.project.slug, self.id])


class DatasetVersion(models.Model):
    """A list of datapoints, which it shares with other versions. It never changes, unless it is open."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="versions")
    number = models.IntegerField()
    # If it is only a part of that version, made for a run. It then has that version's number.
    whole = models.ForeignKey("self", models.CASCADE, null=True, related_name="parts")
    is_chosen = models.BooleanField(default=False)  # A part that someone asked for, and not just what arrived.
    uid = models.UUIDField(default=uuid4)  # Names its cached frame, which may outlive this database.
    # The numbers of the datapoints that it wrote. Those are its rows, unless it has a `RowList`.
    start = models.BigIntegerField()
    stop = models.BigIntegerField()
    is_listed = models.BooleanField(default=False)
    rows = models.BigIntegerField(default=0)
    size = models.BigIntegerField(default=0)  # About the characters in all its datapoints.
    schema = JSONTextField(default=list)
    notes = JSONTextField(default=list)
    source = models.CharField(max_length=255)  # A file's name, or what was done.
    fingerprint = models.CharField(max_length=64, default="")  # Its sender's hash of its rows.
    origin = JSONTextField(null=True)  # If its rows came from a connection: what is needed to fetch them again.
    published = models.BooleanField(default=False)
    written_at = models.DateTimeField(default=timezone.now)
    # See `datasets.open`.
    is_open = models.BooleanField(default=False)
    revision = models.BigIntegerField(default=0)
    block_revisions = JSONTextField(default=dict)

    frozen: Frozen | None = None

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["dataset", "number"], condition=models.Q(whole=None), name="one_version_per_number"
            )
        ]

    def get_absolute_url(self) -> str:
        return f"{self.dataset.get_absolute_url()}?version={self.number}"

    @cached_property
    def columns(self) -> list[Column]:
        return msgspec.convert(self.schema, list[Column])


class Growth(models.Model):
    """One write to an open version."""

    version = models.ForeignKey(
        DatasetVersion, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    number = models.BigIntegerField()  # The revision that it made.
    pk = models.CompositePrimaryKey("version", "number")
    stop = models.BigIntegerField()  # The version's, afterwards.
    amended = JSONTextField(null=True)  # The numbers of the datapoints that it superseded.
    at = models.DateTimeField(default=timezone.now)


class RowList(models.Model):
    version = models.OneToOneField(DatasetVersion, models.CASCADE, primary_key=True, related_name="+")
    numbers = models.BinaryField()  # See `datasets.stored.packed`.


class NotedRow(models.Model):
    """One that an import left out or changed."""

    version = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="noted_rows")
    place = models.TextField()
    reason = models.TextField()  # With {} for a count of rows.
    text = models.TextField()


class Datapoint(models.Model):
    """One row, which never changes in a closed version. A bulk table: see `core.purging`."""

    pk = models.CompositePrimaryKey("dataset", "number")
    dataset = models.ForeignKey(Dataset, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    number = models.BigIntegerField()  # Given in order of arrival, and never twice in a dataset.
    key = models.TextField()  # Its id, which an edit passes on.
    metadata = JSONTextField()
    ground_truth = JSONTextField()
    outputs = JSONTextField()
    inputs = JSONTextField()

    def cell(self, column: Column) -> Any:
        if column.role in TEXT_FIELDS:
            return getattr(self, TEXT_FIELDS[column.role]).get(column.name)
        return self.key if column.role is ColumnRole.ID else dig(self.metadata, column.path)


class SavedView(models.Model):
    class Page(models.TextChoices):
        DATASET = "dataset"
        RUN = "run"
        COMPARISON = "comparison"
        TRACES = "traces"

    project = models.ForeignKey(Project, models.CASCADE, related_name="views")
    page = models.CharField(max_length=10, choices=Page)
    name = models.CharField(max_length=LONGEST_NAME)
    settings = JSONTextField(default=dict)  # The address's parameters, each with a list of values.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "page", "name"], name="one_view_per_name")]


class Connection(models.Model):
    """Another database, which one project's editors may read."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="connections")
    name = models.CharField(max_length=LONGEST_NAME)
    shown_address = models.TextField()
    encrypted_address = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_connection_per_name")]


class Upload(models.Model):
    """Rows on their way in. A file waits in the database, so any worker on any machine can import it."""

    class Mode(models.TextChoices):
        REPLACE = "replace"
        APPEND = "append"
        JOIN = "join"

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
    # In place of a file: a connection's query, or a stored version with what to do to it.
    connection = models.ForeignKey(Connection, models.CASCADE, null=True, related_name="+")
    query = models.TextField(default="")
    from_version = models.ForeignKey(DatasetVersion, models.CASCADE, null=True, related_name="+")
    rewrite = JSONTextField(null=True)
    # What it changes. With no dataset, it goes by the name.
    dataset = models.ForeignKey(Dataset, models.CASCADE, null=True, related_name="+")
    mode = models.CharField(max_length=10, choices=Mode, default=Mode.REPLACE)
    dataset_name = models.CharField(max_length=LONGEST_NAME)
    is_own = models.BooleanField(default=False)  # See `Import`.
    holds_datapoints = models.BooleanField(default=False)  # See `datasets.sent_rows`.
    fingerprint = models.CharField(max_length=64, default="")
    follow_up = JSONTextField(default=dict)  # For the receivers of `upload_imported`.
    version = models.ForeignKey(DatasetVersion, models.SET_NULL, null=True, related_name="+")
    share_read = models.FloatField(default=0)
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
