"""The life of one worker process."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from django.conf import settings
from django.db import connection
from filelock import FileLock, Timeout

from core import engine, heartbeats
from core.jobs import stopping

logger = logging.getLogger(__name__)

IDLE_SECONDS = 0.2
GRACE_SECONDS = 5.0
# A job's end is recorded by the engine just after the job says that it has ended.
SETTLE_SECONDS = 0.01


def work_until_stopped() -> None:
    with _stable_id() as worker_id:
        heartbeats.beat(worker_id, busy=False)
        with FileLock(settings.DATA_DIR / "locks" / "engine"):  # The first launch creates its tables.
            engine.launch(worker_id)
        _dispatch_until_stopped(worker_id)
        deadline = time.monotonic() + GRACE_SECONDS
        while engine.running and time.monotonic() < deadline:
            time.sleep(SETTLE_SECONDS)
        heartbeats.leave(worker_id)


def _dispatch_until_stopped(worker_id: str) -> None:
    next_beat = 0.0
    while not stopping.is_set():
        try:
            if time.monotonic() >= next_beat:
                heartbeats.beat(worker_id, busy=bool(engine.running))
                # Holders are listed first: a worker's heartbeat always comes before its first claim.
                engine.adopt(engine.job_holders() - heartbeats.live_ids())
                next_beat = time.monotonic() + heartbeats.BEAT_SECONDS
            engine.dispatch()
        except Exception:
            logger.exception("Could not look for work; trying again")
            connection.close()
            stopping.wait(engine.RETRY_SECONDS)
        if engine.job_ended.wait(IDLE_SECONDS):
            engine.job_ended.clear()
            time.sleep(SETTLE_SECONDS)


@contextmanager
def _stable_id() -> Iterator[str]:
    """The lowest slot free on this machine, so that a restarted worker takes up its own jobs at once."""
    for slot in count(1):
        lock = FileLock(settings.DATA_DIR / "locks" / f"worker-{slot}")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        try:
            yield f"{settings.MACHINE_ID}-{slot}"
        finally:
            lock.release()
        return
