"""The stretch of time that a page shows."""

from datetime import datetime, timedelta

import numpy as np
from django.http import QueryDict
from django.utils import timezone

from analysis.fields import Mask
from datasets.models import DatasetVersion
from datasets.open.snapshots import frozen_of, snapshot
from traces.spans import FACTS

WINDOWS = {"1h": "Last hour", "24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days"}


def start_of(window: str) -> datetime | None:
    """None for all time."""
    if window not in WINDOWS:
        return None
    return timezone.now() - timedelta(hours=int(window[:-1]) * (24 if window.endswith("d") else 1))


def window_start(query: QueryDict) -> datetime | None:
    return start_of(query.get("window", ""))


def during(spans: DatasetVersion, start: datetime, stop: datetime | None = None) -> Mask:
    """Which of a snapshot's spans began in that time."""
    times = frozen_of(spans).column(FACTS["time"].frame_key)
    inside: Mask = times >= np.datetime64(start.replace(tzinfo=None))
    return inside & (times < np.datetime64(stop.replace(tzinfo=None))) if stop else inside


def begun_since(spans: DatasetVersion, start: datetime | None) -> DatasetVersion:
    """A snapshot of them. None is all time."""
    if start is None or (inside := during(spans, start)).all():
        return spans
    return snapshot(spans, frozen_of(spans).numbers[inside])
