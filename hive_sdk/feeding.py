"""Going through a run's rows on this machine, and handing each result to the outbox."""

import contextvars
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec import Raw

from hive_sdk.batch import score_row
from hive_sdk.contract import Datapoint, RowFunction
from hive_sdk.encoding import encode
from hive_sdk.errors import UnsentResults
from hive_sdk.local import settled
from hive_sdk.outbox import LARGEST_RESULT, Outbox
from hive_sdk.outcomes import as_json, describe_error

TICK_SECONDS = 0.05
PATIENCE_AFTER_INTERRUPT = 3.0
LONGEST_ERROR = 2000

Job = tuple[int, int, Datapoint]  # The row and the trial are counted from 1.


@dataclass(frozen=True)
class Work:
    function: RowFunction | None
    evaluators: dict[str, RowFunction]

    def result_of(self, job: Job) -> bytes:
        """A line of JSON."""
        number, trial, row = job
        result: dict[str, Any] = {"row": number, "trial": trial}
        try:
            if self.function:
                began = time.perf_counter()
                output = settled(self.function(row))
                result["latency_ms"] = round(1000 * (time.perf_counter() - began), 3)
                result["output"] = Raw(encode(output))  # Before an evaluator can change it.
                row = Datapoint(row.inputs, output, row.ground_truth, row.metadata)
            scored = score_row(self.evaluators, row)
            result["scores"] = {name: as_json(each) for name, each in scored.metrics.items()}
            if scored.errors:
                result["errors"] = {name: cause[:LONGEST_ERROR] for name, cause in scored.errors.items()}
            if len(line := encode(result) + b"\n") <= LARGEST_RESULT:
                return line
            cause = f"This row's result is larger than the limit of {LARGEST_RESULT >> 20} MB."
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            cause = describe_error(error)[:LONGEST_ERROR]
        failure = {"error": cause} if self.function else {"errors": dict.fromkeys(self.evaluators, cause)}
        return encode({"row": number, "trial": trial, **failure}) + b"\n"


class _Crew:
    """Threads that each take the next job, so none waits for another's slow row and no queue of futures builds up."""

    def __init__(self, work: Work, jobs: Iterator[Job], size: int) -> None:
        self.work, self.jobs, self.finished = work, jobs, deque[bytes]()
        self.is_stopping = False
        self.error: BaseException | None = None
        self._turn = threading.Lock()
        self.threads = [
            threading.Thread(target=contextvars.copy_context().run, args=[self._go], name="hive-row", daemon=True)
            for _ in range(size)
        ]

    def _go(self) -> None:
        try:
            while not self.is_stopping:
                with self._turn:
                    job = next(self.jobs, None)
                if job is None:
                    return
                self.finished.append(self.work.result_of(job))
        except BaseException as error:
            self.is_stopping, self.error = True, error

    def hand_over(self, outbox: Outbox, on_progress: Callable[[int], object]) -> None:
        """Until every thread has ended."""
        while True:
            busy = next((thread for thread in self.threads if thread.is_alive()), None)
            self.save(outbox, on_progress)
            if busy is None:
                return
            self.is_stopping |= outbox.is_cancelled or outbox.is_refused
            time.sleep(TICK_SECONDS)

    def save(self, outbox: Outbox, on_progress: Callable[[int], object]) -> None:
        results = list(self.finished.copy())
        outbox.add(results)
        for _ in results:  # Only now, so that an interrupt loses none. Hive passes over one that comes twice.
            self.finished.popleft()
        on_progress(len(results))


def feed(
    work: Work,
    jobs: Iterator[Job],
    outbox: Outbox,
    *,
    workers: int,
    patience: float,
    on_progress: Callable[[int], object],
) -> None:
    """On Ctrl-C, the calls under way are paid for, so it waits for them. A second Ctrl-C does not."""
    crew = _Crew(work, jobs, workers)
    try:
        for thread in crew.threads:
            thread.start()
        crew.hand_over(outbox, on_progress)
        if crew.error:
            raise crew.error
    except BaseException:
        crew.is_stopping = True
        print("\nStopping, once the calls under way have ended. Ctrl-C leaves them.", file=sys.stderr)
        with suppress(KeyboardInterrupt):
            crew.hand_over(outbox, on_progress)
        crew.save(outbox, on_progress)
        try:
            outbox.close(PATIENCE_AFTER_INTERRUPT)
        except UnsentResults, KeyboardInterrupt:
            print(outbox.advice, file=sys.stderr)
        print(f"To do the remaining rows, call evaluate again with resume={outbox.run}.", file=sys.stderr)
        raise
    outbox.close(patience)
