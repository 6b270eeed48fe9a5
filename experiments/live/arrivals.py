"""A live run's log of datapoints to score, and the way from its slots to their numbers and back."""

from collections.abc import Mapping
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from django.db.models import F

from analysis.fields import Mask
from analysis.status import Status
from core.bulk import select_tuples
from datasets.evaluated_rows import evaluated_rows
from datasets.open.snapshots import Numbers, frozen_of, snapshot
from datasets.stored import packed, unpacked
from experiments.models import Batch, Metric, Run, Score
from hive_sdk import Datapoint

if TYPE_CHECKING:
    from experiments.saving import Outcomes


def ask_for(run: Run, numbers: Numbers, *, fills_gaps: bool = False) -> None:
    """The run is locked."""
    if len(numbers):
        start, run.ready = run.ready, run.ready + len(numbers)
        run.arrivals.create(start=start, stop=run.ready, numbers=packed(numbers), fills_gaps=fills_gaps)
        Run.objects.filter(id=run.id).update(ready=run.ready, revision=F("revision") + 1)


def live_rows(batch: Batch, start: int, stop: int) -> list[tuple[int, Datapoint]]:
    """By slot, without those that have expired or need no score."""
    numbers, fills_gaps = _numbers(batch.run, start, stop)
    wanted = numbers >= batch.run.version.start
    if fills_gaps.any():
        metrics = list(Metric.objects.filter(scorer__in=batch.scorer_ids).values_list("id", flat=True))
        scored = Score.objects.filter(metric__in=metrics, number__in=numbers[fills_gaps].tolist(), status=Status.SCORED)
        wanted &= ~(fills_gaps & np.isin(numbers, [number for (number,) in select_tuples(scored, ["number"])]))
    version = snapshot(batch.run.version, np.unique(numbers[wanted]))
    positions = frozen_of(version).numbers.searchsorted(numbers[wanted]).tolist()
    rows = evaluated_rows(version, positions, batch.run.output, typed=False)
    return [(slot, row) for slot, (_, row) in zip((start + np.flatnonzero(wanted)).tolist(), rows, strict=True)]


def by_number(
    run: Run, start: int, stop: int, outcomes: Outcomes, reply_ids: Mapping[int, int]
) -> tuple[Outcomes, dict[int, int], list[int]]:
    """With all these slots' numbers, ascending. Of a datapoint that came twice, the later outcome stands."""
    numbers = _numbers(run, start, stop)[0].tolist()
    slots = {slot for by_key in outcomes.values() for slot, _, _ in chain.from_iterable(by_key.values())}
    latest = {slot: number for number, slot in {numbers[slot - start]: slot for slot in sorted(slots)}.items()}
    renumbered = {
        scorer: {
            key: [(latest[slot], value, explanation) for slot, value, explanation in some if slot in latest]
            for key, some in by_key.items()
        }
        for scorer, by_key in outcomes.items()
    }
    replies = {latest[slot]: reply_id for slot, reply_id in reply_ids.items() if slot in latest}
    return renumbered, replies, sorted(set(numbers) - {-1})


def _numbers(run: Run, start: int, stop: int) -> tuple[Numbers, Mask]:
    numbers, fills_gaps = np.full(stop - start, -1), np.zeros(stop - start, bool)
    for arrival in run.arrivals.filter(stop__gt=start, start__lt=stop):
        low, high = max(start, arrival.start), min(stop, arrival.stop)
        here, there = slice(low - start, high - start), slice(low - arrival.start, high - arrival.start)
        numbers[here] = unpacked(bytes(arrival.numbers))[there]
        fills_gaps[here] = arrival.fills_gaps
    return numbers, fills_gaps
