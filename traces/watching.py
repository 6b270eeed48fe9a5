"""A monitor's job: looking at new spans, at late data and at the past, and passing its own on to be scored."""

import numpy as np
from django.db import transaction
from django.utils import timezone

from analysis.fields import Mask
from datasets.models import DatasetVersion
from datasets.open import BLOCK
from datasets.open.blocks import GROUP
from datasets.open.snapshots import Numbers, frozen_of, snapshot
from datasets.open.writing import amended_since
from datasets.row_sets import VersionRows
from datasets.selection import Selection
from experiments.actions import fail_runs
from experiments.live.arrivals import ask_for
from experiments.live.rosters import ROWS, mark, members
from experiments.models import Run
from traces.models import Monitor
from traces.windows import begun_since

MATCHED = "matched"  # The roster of the spans that met its conditions, sampled or not.
STEP = 5 * BLOCK
# A backfill adds only so many rows to an empty line, so that new spans never wait long behind it.
BACKFILL_ROWS, BACKFILL_ROWS_FOR_JUDGES = 10_000, 200


def watch(run_id: int) -> None:
    if monitor := Monitor.objects.filter(run=run_id, run__status__in=Run.ACTIVE).select_related("run__version").first():
        _look_ahead(monitor)
        if (
            monitor.backfill_start < monitor.backfill_stop
            and not monitor.run.batches.filter(start__lt=monitor.backfill_slot).exists()
        ):
            _look_back(monitor)


def fail(run_id: int, reason: str) -> None:
    fail_runs(Run.objects.filter(id=run_id), reason)


def is_sampled(traces: Numbers, share: float) -> Mask:
    """By the hash of the trace's id: all of a trace or none, the same each time, and a smaller share's among them."""
    return np.asarray(traces <= min(2**63 - 1, int(share * 2**63)))


def _look_ahead(monitor: Monitor) -> None:
    version = monitor.run.version
    start = max(monitor.latest, version.start)
    stop = min(version.stop, start + STEP)
    amended = [each for each in amended_since(version, monitor.traffic_revision) if monitor.earliest <= each < start]
    numbers = np.append(np.array(amended, np.int64), np.arange(start, stop))
    if (monitor.latest, monitor.traffic_revision) != (stop, version.revision):
        changes = {"latest": stop, "traffic_revision": version.revision}
        matched, sampled = _sorted_out(monitor, version, numbers)
        # Were late data to apply new settings, just the spans that have feedback would come or go.
        if len(earlier := numbers[numbers < monitor.settings_start]):
            for name, marks in ((MATCHED, matched), (ROWS, sampled)):
                marks[: len(earlier)] = np.isin(earlier, members(monitor.run, name, earlier))
        _record(monitor, numbers, matched, sampled, changes)


def _look_back(monitor: Monitor) -> None:
    version, stop = monitor.run.version, monitor.backfill_stop
    numbers = np.arange(max(monitor.backfill_start, version.start, stop - BLOCK), stop)
    lowest = int(numbers[0]) if len(numbers) else monitor.backfill_start
    numbers = frozen_of(begun_since(snapshot(version, numbers), monitor.backfill_since)).numbers
    matched, sampled = _sorted_out(monitor, version, numbers)
    most = BACKFILL_ROWS_FOR_JUDGES if monitor.run.batches.exclude(provider_id=None).exists() else BACKFILL_ROWS
    first = int(np.flatnonzero(sampled)[-most]) if np.count_nonzero(sampled) > most else 0
    reached = int(numbers[first]) if first else lowest
    changes = {"backfill_stop": reached, "earliest": min(monitor.earliest, reached)}
    _record(monitor, numbers[first:], matched[first:], sampled[first:], changes)


def _sorted_out(monitor: Monitor, version: DatasetVersion, numbers: Numbers) -> tuple[Mask, Mask]:
    """Which match, and which are also sampled. A condition on a field that no span has had matches none."""
    spans, matched = snapshot(version, numbers), np.zeros(len(numbers), bool)
    matched[Selection(VersionRows(spans, spans.columns), monitor.conditions).rows] = True
    return matched, matched & is_sampled(frozen_of(spans).column(GROUP), monitor.sampling)


@transaction.atomic
def _record(monitor: Monitor, numbers: Numbers, matched: Mask, sampled: Mask, changes: dict[str, int]) -> None:
    """Exactly once: only if nobody has moved the monitor on meanwhile."""
    run, is_backfill = Run.objects.select_for_update().filter(id=monitor.run_id).first(), "backfill_stop" in changes
    unmoved = Monitor.objects.filter(run=monitor.run_id, **{name: getattr(monitor, name) for name in changes})
    if run and is_backfill:
        changes["backfill_slot"] = run.ready + int(np.count_nonzero(sampled))
    if run and unmoved.update(**changes, **({} if is_backfill else {"looked_at": timezone.now()})):
        mark(run, MATCHED, numbers, matched)
        mark(run, ROWS, numbers, sampled)
        ask_for(run, numbers[sampled], fills_gaps=is_backfill)
