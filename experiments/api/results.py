"""What passes between a run and the program that fills it."""

from collections.abc import Iterator
from typing import Annotated, TypedDict

from django.http import HttpResponseBase
from msgspec import Meta

from core.bulk import select_tuples
from core.downloads import streaming
from datasets.stored import rows_per_read
from experiments import actions
from experiments.api.runs import RunApi
from experiments.models import Run
from experiments.receiving import SentResult, receive, reopen_failures
from experiments.results import datapoints_at, results_at
from hive_sdk.encoding import encode
from hive_sdk.replies import RunDetails
from projects.api import Strict, endpoint

MOST_RESULTS = 20_000


class SentResults(Strict):
    results: Annotated[list[SentResult], Meta(max_length=MOST_RESULTS)] = []
    is_last: Annotated[bool, Meta(description="No more will come for now, even if some are missing.")] = False


class Receipt(TypedDict):
    stored: int
    missing: int
    is_cancelled: bool


class Results(RunApi):
    @endpoint("send_results", example={"results": [{"row": 1, "output": "Paris", "scores": {"mine": True}}]})
    def post(self, run_id: int, body: SentResults) -> Receipt:
        """They may come in any order. One that the run already has is passed over, so a request can be sent again.

        The run completes with its last result. It is cancelled after three minutes without a request, which may be
        an empty one, and goes on with the next.
        """
        runs = self.project.runs.filter(id=run_id)
        stored = receive(runs.get(), body.results, is_last=body.is_last)
        actions.finish_run(run_id)
        run = runs.get()
        is_cancelled = run.status == Run.State.CANCELLED and not run.error
        return {"stored": stored, "missing": run.slots - run.received, "is_cancelled": is_cancelled}


class Reopen(RunApi):
    @endpoint("reopen_failed_rows")
    def post(self, run_id: int) -> RunDetails:
        """The rows on which your function failed become pending again, for you to send anew."""
        reopen_failures(self.run(run_id))
        return self.details(self.run(run_id))


class Pending(RunApi):
    @endpoint("list_pending_rows")
    def get(self, run_id: int) -> HttpResponseBase:
        """JSON Lines: each `row` and `trial` that has no result yet, with the datapoint as an evaluator gets it."""
        return streaming(self.request._request, _pending(self.run(run_id)), "application/jsonl")


def _pending(run: Run) -> Iterator[bytes]:
    step = rows_per_read(run.version)
    for start in range(run.ready, run.slots if run.awaits_program else 0, step):
        slots = range(start, min(start + step, run.slots))
        known = {slot for (slot,) in select_tuples(results_at(run, slots), ["number"])}
        yield b"".join(
            encode({"row": slot // run.trials + 1, "trial": slot % run.trials + 1, **row.parts}) + b"\n"
            for slot, row in datapoints_at(run, [slot for slot in slots if slot not in known])
        )
