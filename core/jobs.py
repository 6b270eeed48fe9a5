"""What background work is wanted.

Hive's own tables say what remains to be done. Each app registers a source that lists the jobs it wants
now, and workers keep the engine's queues filled from those. So work is queued by the same transaction that
asks for it, and the engine holds nothing that Hive could not do without.

A job runs at least once, and again for as long as its source lists it. Its writes must be idempotent.
"""

import logging
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum

from django.utils.module_loading import import_string

from core.errors import Refusal
from core.outages import outage

logger = logging.getLogger(__name__)

# Set when this worker has been asked to stop. Jobs look at it between steps.
stopping = threading.Event()


class Queue(StrEnum):
    """A worker serves all of them at once, so an import does not hold up scoring."""

    BATCHES = "batches"
    IMPORTS = "imports"
    SMALL = "small"  # Runs and imports that someone waits for, and that must not wait behind a large one.
    CALLS = "calls"
    LIVE = "live"  # Small jobs that follow traffic, and must not wait behind a large run.

    @property
    def jobs_at_once(self) -> int:
        """In one worker. Calls mostly wait, where the others compute."""
        return {Queue.CALLS: 8, Queue.LIVE: 3}.get(self, 1)


class Interrupted(Exception):
    """A job gives up for now, because its worker is stopping or its subject is gone."""


@dataclass(frozen=True)
class JobType:
    name: str
    wanted: Callable[[], Iterable[int]]  # The ids of the rows that need this job now.
    work: Callable[[int], None]
    fail: Callable[[int, str], None] | None = None  # Tells the user, and makes the job no longer wanted.
    queue: Queue = Queue.BATCHES
    patience: float = 0  # Seconds for which a worker need not ask again, after none was wanted.


JOB_TYPES: dict[str, JobType] = {}
importing = threading.Lock()
_deferred: list[str] = []


def register(job_type: JobType) -> None:
    JOB_TYPES[job_type.name] = job_type


def later(name: str) -> Callable[..., None]:
    """The function of this name, imported only when it is needed, since every process loads the list of jobs."""
    _deferred.append(name)
    return lambda *arguments: import_string(name)(*arguments)


def load_job_code() -> None:
    """For a worker, whose threads could deadlock in Python's import if two entered one package by different modules."""
    with importing:
        while _deferred:
            import_string(_deferred[-1])
            _deferred.pop()


def perform(job_type: JobType, subject: int) -> None:
    try:
        job_type.work(subject)
    except Interrupted:
        pass
    except Exception as error:
        if job_type.fail is None or outage(error):
            raise  # The job stays wanted, and is tried again.
        if isinstance(error, Refusal):
            job_type.fail(subject, str(error))
        else:
            logger.exception("Job %s %s failed", job_type.name, subject)
            job_type.fail(subject, f"Hive hit an unexpected {type(error).__name__}. Its log has the details.")
