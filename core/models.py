from django.db import models


class Worker(models.Model):
    """A process that takes jobs. Its row is its heartbeat."""

    id = models.CharField(primary_key=True, max_length=100)
    seen_at = models.DateTimeField()
    busy = models.BooleanField(default=False)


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
