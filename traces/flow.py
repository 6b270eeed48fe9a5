"""What has become of the spans that a monitor has seen, and how far behind it is."""

from datetime import datetime
from typing import Any

import numpy as np
from django.utils import timezone

from analysis.status import Status
from analysis.wording import dollars
from core.heartbeats import NO_WORKER, live_workers
from core.text import counted
from datasets.models import Growth
from datasets.open.snapshots import frozen_of, snapshot
from datasets.row_sets import VersionRows
from datasets.selection import chip_of
from experiments.live.rosters import members
from experiments.models import Run
from experiments.run_rows import RunRows
from experiments.spending import spent
from traces.models import Monitor
from traces.watching import MATCHED
from traces.windows import begun_since

RECENT_SPANS = 20_000  # Among which each condition is counted by itself, when nothing has matched.


def flow_of(monitor: Monitor, source: RunRows, since: datetime | None) -> dict[str, Any]:
    """In the window. A row has failed if any current evaluator did, and is skipped only if all skipped it."""
    version = frozen_of(source.version).version
    seen = begun_since(snapshot(version, np.arange(monitor.earliest, monitor.latest)), since)
    matched = begun_since(snapshot(version, members(monitor.run, MATCHED)), since).rows
    anywhere = {status: np.zeros(source.size, bool) for status in (Status.ERROR, Status.PENDING, Status.SCORED)}
    for each in (each for each in source.metrics if not each.metric.scorer.leaves_gaps):
        for status, found in anywhere.items():
            found |= each.measure.statuses == int(status)
    failed, waiting, scored = anywhere.values()
    counts = {"failed": failed, "waiting": waiting & ~failed, "scored": scored & ~failed & ~waiting}
    figures = {name: int(np.count_nonzero(rows)) for name, rows in counts.items()}
    return {
        "seen": seen.rows,
        "matched": matched,
        "sampled": source.size,
        **figures,
        "skipped": source.size - sum(figures.values()),
        "earlier": max(0, monitor.earliest - version.start),
        "conditions": [] if matched else _each_condition(monitor, source),
        **lag_of(monitor),
    }


def lag_of(monitor: Monitor) -> dict[str, Any]:
    run = monitor.run
    version = run.version.frozen.version if run.version.frozen else run.version
    slot = monitor.first_waiting
    unseen = Growth.objects.filter(version=version, number__gt=monitor.traffic_revision).order_by("number")
    waits = [each.at for each in (run.arrivals.filter(stop__gt=slot).order_by("stop").first(), unseen.first()) if each]
    return {
        "behind_spans": max(0, run.ready - slot) + max(0, version.stop - monitor.latest),
        "behind_seconds": (timezone.now() - min(waits)).total_seconds() if waits else 0,
        "behind_since": min(waits, default=None),
        "to_backfill": max(0, monitor.backfill_stop - max(monitor.backfill_start, version.start)),
        "trouble": "" if live_workers().exists() else NO_WORKER,
    }


def awaits_backfill(unscored: int, lag: dict[str, Any]) -> bool:
    """Whether more spans lack a score than are on their way to one, as when an evaluator was added after them."""
    return bool(unscored > lag["behind_spans"] and not lag["to_backfill"])


def spent_today(run: Run) -> dict[str, Any] | None:
    """None for a monitor without a judge."""
    if not run.batches.exclude(provider_id=None).exists():
        return None
    if run.spending_day != timezone.now().date():
        run.cost = run.calls = run.unpriced_calls = 0
    caps, is_capped = [], False
    if run.max_cost is not None:
        caps.append(dollars(run.max_cost))
        is_capped |= run.cost >= 0.99 * run.max_cost  # Judges stop before the call that might pass it.
    if run.max_calls is not None:
        caps.append(counted(run.max_calls, "call"))
        is_capped |= run.calls >= run.max_calls
    return {"text": spent(run), "caps": " or ".join(caps), "is_capped": is_capped}


def _each_condition(monitor: Monitor, source: RunRows) -> list[dict[str, Any]]:
    version = frozen_of(source.version).version
    spans = snapshot(version, np.arange(max(0, version.stop - RECENT_SPANS), version.stop))
    chips = [chip_of(text, VersionRows(spans, spans.columns)) for text in monitor.conditions if spans.rows]
    return [
        {"text": chip.text, "problem": chip.problem, "spans": int(np.count_nonzero(chip.mask)), "of": spans.rows}
        for chip in chips
    ]
