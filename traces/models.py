from typing import Self
from uuid import uuid4

from django.db import models
from django.db.models.functions import Coalesce
from django.utils import timezone

from core.fields import JSONTextField
from core.text import LONGEST_NAME
from datasets.models import DatasetVersion
from experiments.models import Batch, Run
from projects.models import Project


class Traffic(models.Model):
    """A project's spans, which are the datapoints of one open dataset."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="traffic")
    version = models.OneToOneField(DatasetVersion, models.CASCADE, related_name="+")
    keep_days = models.IntegerField(null=True)  # Null keeps everything.
    swept_at = models.DateTimeField(default=timezone.now)
    deleted_until = models.BigIntegerField(default=0)  # It trails the version's start, for readers that are under way.
    framed_until = models.BigIntegerField(default=0)


class SpanKey(models.Model):
    """Finds a span's datapoint. A bulk table: see `core.purging`."""

    pk = models.CompositePrimaryKey("version", "key")
    version = models.ForeignKey(
        DatasetVersion, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    key = models.TextField()  # TRACE:SPAN, or :EVENT for an id that the sender chose.
    number = models.BigIntegerField()


class MonitorQuerySet(models.QuerySet["Monitor"]):
    def with_progress(self) -> Self:
        """Read at one moment with its run, or spans that were scored in between would seem to have been left out."""
        starts = Batch.objects.filter(run=models.OuterRef("run")).order_by("start").values("start")
        return self.select_related("run__version").annotate(first_waiting=Coalesce(starts[:1], "run__ready"))


class Monitor(models.Model):
    """Feeds a live run with the spans that meet its conditions. Its name and its state are the run's."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="monitor")
    conditions = JSONTextField(default=list)
    sampling = models.FloatField(default=1)  # The share of traces.
    # It has looked at the spans from `earliest` to `latest`, and at late data up to this revision of the traffic.
    earliest = models.BigIntegerField()
    latest = models.BigIntegerField()
    settings_start = models.BigIntegerField(default=0)  # Spans before this one were chosen by earlier settings.
    traffic_revision = models.BigIntegerField()
    looked_at = models.DateTimeField(default=timezone.now)
    # What remains of a backfill, which goes from the newest span to the oldest.
    backfill_start = models.BigIntegerField(default=0)
    backfill_stop = models.BigIntegerField(default=0)
    backfill_since = models.DateTimeField(null=True)
    backfill_slot = models.BigIntegerField(default=0)  # It goes on when every evaluator has got this far.
    checked_at = models.DateTimeField(default=timezone.now)
    checked_revision = models.BigIntegerField(default=0)
    framed_at = models.DateTimeField(default=timezone.now)
    framed_revision = models.BigIntegerField(default=0)
    headlines = JSONTextField(default=list)  # Of the last day, for the list of monitors.

    first_waiting: int  # The first slot that some evaluator has not been through. Only from `with_progress`.

    objects = MonitorQuerySet.as_manager()

    def get_absolute_url(self) -> str:
        return self.run.get_absolute_url()

    @property
    def percent(self) -> str:
        return f"{100 * self.sampling:g}"


class Webhook(models.Model):
    """Somewhere to send alerts, for every project. The address is a secret too, as Slack's is."""

    name = models.CharField(max_length=LONGEST_NAME, unique=True)
    host = models.TextField()
    encrypted_address = models.TextField()
    encrypted_secret = models.TextField()
    own_address = models.TextField()  # Hive's, as the site admin reached it, for the links in messages.


class Alert(models.Model):
    UNCHECKED = "Not checked yet."

    class Statistic(models.TextChoices):
        MEAN = "mean", "mean"
        PASS_RATE = "pass_rate", "pass rate"
        ERROR_RATE = "error_rate", "error rate"

    class Rule(models.TextChoices):
        BELOW = "below", "falls below"
        ABOVE = "above", "rises above"
        WORSE = "worse", "is clearly worse than in the window before"

    monitor = models.ForeignKey(Monitor, models.CASCADE, related_name="alerts")
    metric = models.TextField()  # By name, so that it follows an evaluator to its next version.
    statistic = models.CharField(max_length=10, choices=Statistic)
    rule = models.CharField(max_length=10, choices=Rule)
    threshold = models.FloatField(null=True)
    minutes = models.IntegerField()
    fewest_rows = models.IntegerField()
    webhook = models.ForeignKey(Webhook, models.SET_NULL, null=True, related_name="alerts")
    is_firing = models.BooleanField(default=False)
    changed_at = models.DateTimeField(null=True)
    finding = models.TextField(default=UNCHECKED)  # What the last check saw.


class Notice(models.Model):
    """That an alert fired or resolved, and how far its message has got."""

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="notices")
    webhook = models.ForeignKey(Webhook, models.SET_NULL, null=True, related_name="+")  # Its alert's, at the time.
    uid = models.UUIDField(default=uuid4)
    is_firing = models.BooleanField()
    text = models.TextField()
    figures = JSONTextField(default=dict)
    at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, db_index=True)  # Of its next attempt, if one is to come.
    attempts = models.IntegerField(default=0)
    delivery = models.TextField(default="")
