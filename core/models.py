import secrets

from django.db import models
from django.utils import timezone

from core.fields import JSONTextField


def _new_seed() -> int:
    return secrets.randbits(62)


class Site(models.Model):
    """The one row about this database itself. A backup leaves it out, so a restored Hive has a new one."""

    cache_seed = models.BigIntegerField(default=_new_seed)  # Files cached under another are from another history.
    key_check = models.CharField(max_length=64, default="")  # See `core.secret_key`.
    wrapped_key = models.TextField(default="")


def this_site() -> Site:
    return Site.objects.get_or_create(id=1)[0]


class Worker(models.Model):
    """One life of a process that takes jobs. Its row is its heartbeat, and its right to those jobs."""

    id = models.CharField(primary_key=True, max_length=100)
    started_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField()
    jobs = JSONTextField(default=list)  # The names of those that it is doing.
    trouble = models.TextField(default="")  # Why a job has just had to be put off.
    confinement_fault = models.TextField(null=True)  # noqa: DJ001 - blank for none, and null until it has been tried.


class Purge(models.Model):
    """Rows of a bulk table, numbered `start` to `stop`, that have lost their owner and wait to be deleted."""

    model = models.CharField(max_length=100)
    owner_field = models.CharField(max_length=100)
    owner_id = models.BigIntegerField()
    start = models.BigIntegerField()
    stop = models.BigIntegerField()
    step = models.IntegerField()
    order_field = models.CharField(max_length=100, default="")  # For rows that have a key in place of a number.


class Listener(models.Model):
    """A running web server, by machine and port."""

    id = models.CharField(primary_key=True, max_length=100)
    public = models.BooleanField()  # Bound beyond loopback, or given other host names, as behind a proxy.
    address = models.TextField()


class AuditEntry(models.Model):
    """It names people and projects in words, so that it outlives them."""

    at = models.DateTimeField(default=timezone.now)
    actor = models.TextField()
    project_id = models.BigIntegerField(null=True, db_index=True)
    project_name = models.TextField(default="")
    action = models.TextField()
