"""The scoring job for built-ins, existing scores and users' Python."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import cast

from core.jobs import stopping
from evaluators.sandbox.child import Rows
from evaluators.sandbox.policy import open_session
from evaluators.sandbox.session import Session
from experiments.live.arrivals import live_rows
from experiments.models import Batch, Run, Scorer
from experiments.queueing import share_out
from experiments.results import datapoints_at, slots_per_read, with_outputs
from experiments.saving import Outcomes, failed_slots, save_outcomes
from experiments.scorers import callable_of
from hive_sdk import Datapoint
from hive_sdk.outcomes import OWN, Failure, score_rows

SLICE_SECONDS = 2.0  # Then the job goes to the back of the queue, and other runs get their turn.
STEP_SECONDS = 1.0
FIRST_STEP = 8  # Rows, for an evaluator of unknown speed.
MOST_GROWTH = 32

# Scores the first of these rows, or all of them, and says how many.
ScoreRows = Callable[[Rows], tuple[Outcomes, int]]


def score_batch(batch_id: int) -> None:
    batch = Batch.objects.workable().select_related("run__version").filter(id=batch_id).first()
    if batch is None or not (scorers := list(Scorer.objects.filter(id__in=batch.scorer_ids).order_by("id"))):
        return
    most = slots_per_read(batch.run)
    is_quick = batch.retry or not any(scorer.is_users or scorer.settings.get("model") for scorer in scorers)
    step = most if is_quick else min(most, FIRST_STEP)
    with _scoring(batch.run, scorers) as score:
        deadline = time.monotonic() + SLICE_SECONDS
        while batch.start < batch.limit and (began := time.monotonic()) < deadline and not stopping.is_set():
            stop = min(batch.start + step, batch.limit)
            found = rows_to_score(batch, batch.start, stop, typed=scorers[0].is_users)
            rows = cast(Rows, [each for each in found if type(each[1]) is Datapoint] if batch.run.generates else found)
            outcomes, done = score(rows) if rows else ({}, 0)
            if done < len(rows):
                stop = rows[done][0]
            if len(rows) < len(found):
                failed = [(slot, row, None) for slot, row in found if isinstance(row, Failure) and slot < stop]
                for scorer in scorers:
                    outcomes.setdefault(scorer, {}).setdefault(OWN, []).extend(failed)
            rate = (stop - batch.start) / max(time.monotonic() - began, 1e-6)
            step = max(1, min(most, (stop - batch.start) * MOST_GROWTH, int(rate * STEP_SECONDS)))
            save_outcomes(batch, stop, outcomes)
            # The pace of a quick step is mostly that of starting up.
            is_slow = time.monotonic() - began > STEP_SECONDS / 4 and not batch.run.is_live
            if is_slow and (parts := int((batch.limit - batch.start) / rate / STEP_SECONDS)) > 1:
                share_out(batch, parts)


def rows_to_score(batch: Batch, start: int, stop: int, *, typed: bool) -> Sequence[tuple[int, Datapoint | Failure]]:
    if batch.run.is_live:
        return live_rows(batch, start, stop)
    rows = datapoints_at(
        batch.run, failed_slots(batch, start, stop) if batch.retry else range(start, stop), typed=typed
    )
    return rows if batch.generates else with_outputs(batch.run, rows)


@contextmanager
def _scoring(run: Run, scorers: list[Scorer]) -> Iterator[ScoreRows]:
    """A batch holds either the functions of one piece of a user's code, or only Hive's own."""
    if scorers[0].is_users:
        with open_session(scorers[0].settings["text"], scorers[0].settings["version_id"]) as session:
            yield lambda rows: _in_child(session, scorers, rows)
    else:
        calls = {scorer: callable_of(scorer, run.version.columns) for scorer in scorers}
        yield lambda rows: ({scorer: score_rows(call, rows) for scorer, call in calls.items()}, len(rows))


def _in_child(session: Session, scorers: list[Scorer], rows: Rows) -> tuple[Outcomes, int]:
    outcomes, asked = {}, len(rows)
    for scorer in scorers:
        scored = session.score(scorer.settings["function"], rows, SLICE_SECONDS)
        outcomes[scorer] = scored.outcomes
        rows = rows[: scored.rows] if scored.rows < len(rows) else rows
    if len(rows) < asked:  # A later function stopped short of an earlier one.
        for by_key in outcomes.values():
            for some in by_key.values():
                some[:] = [outcome for outcome in some if outcome[0] <= rows[-1][0]]
    return outcomes, len(rows)
