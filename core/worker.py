"""The life of one worker process."""

import logging
import os
import secrets
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count

from django.conf import settings
from django.db import connection
from filelock import FileLock, Timeout

from core import engine, heartbeats, lease
from core.jobs import stopping
from core.outages import log_setback

logger = logging.getLogger(__name__)

# Between looks for work: while there is any, and at most while nothing is written. Some work comes due with time alone.
BUSY_SECONDS, IDLE_SECONDS = 0.2, 0.8
GLANCE_SECONDS = 0.05
GRACE_SECONDS = 5.0
# A job's end is recorded by the engine just after the job says that it has ended.
SETTLE_SECONDS = 0.01
# A worker judges others' silence only after this many beats in a row. Until then the database may be the cause.
STEADY_BEATS = 3
SELF_TEST_AFTER_SECONDS = 5.0  # A command's own worker has often gone by then.


def work_until_stopped(confinement_fault: Callable[[], str | None]) -> None:
    with _enrolled() as worker_id:
        threading.Thread(target=_keep_beating, args=[worker_id], daemon=True).start()
        self_test = threading.Timer(SELF_TEST_AFTER_SECONDS, _report_confinement, [worker_id, confinement_fault])
        self_test.daemon = True
        self_test.start()
        with FileLock(settings.DATA_DIR / "locks" / "engine"):  # The first launch creates its tables.
            engine.launch(worker_id)
        _dispatch_until_stopped()
        deadline = time.monotonic() + GRACE_SECONDS
        while engine.running and time.monotonic() < deadline:
            time.sleep(SETTLE_SECONDS)


def _dispatch_until_stopped() -> None:
    next_adoption = 0.0
    while not stopping.is_set():
        try:
            if time.monotonic() >= next_adoption:
                # Holders are listed first: a worker is enrolled before its first claim.
                engine.adopt(engine.job_holders() - heartbeats.undismissed_ids())
                next_adoption = time.monotonic() + heartbeats.BEAT_SECONDS
            state = _database_state()
            _wait_for_news(state, is_busy=engine.dispatch())
        except Exception as error:
            log_setback("Could not look for work", error)
            connection.close()
            stopping.wait(engine.RETRY_SECONDS)


def _wait_for_news(state: object, *, is_busy: bool) -> None:
    """Looking for work takes a dozen queries, so an idle worker asks only whether anything has been written."""
    began = time.monotonic()
    while not engine.job_ended.wait(BUSY_SECONDS if is_busy else GLANCE_SECONDS):
        waited = time.monotonic() - began
        if is_busy or waited > IDLE_SECONDS or stopping.is_set():
            return
        if waited > BUSY_SECONDS and _database_state() != state:
            return
    engine.job_ended.clear()
    time.sleep(SETTLE_SECONDS)


def _database_state() -> object:
    """It changes whenever another connection commits."""
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA data_version" if connection.vendor == "sqlite" else "SELECT pg_current_snapshot()")
        return cursor.fetchone()


def _keep_beating(worker_id: str) -> None:
    """On a thread of its own, as dispatching may wait for a lock that a frozen worker holds."""
    in_a_row, last = 0, time.time()
    while True:
        asked_at = time.time()
        try:
            jobs = [name for name, _ in list(engine.running)]
            if not heartbeats.beat(worker_id, jobs=jobs, trouble=engine.recent_trouble()):
                return None if stopping.is_set() else _start_afresh()
            lease.renew(asked_at)
            in_a_row = in_a_row + 1 if time.time() - last < 2 * heartbeats.BEAT_SECONDS else 1
            last = time.time()
            if in_a_row >= STEADY_BEATS:
                heartbeats.dismiss_the_silent()
        except Exception as error:
            log_setback("Could not record a heartbeat", error)
            connection.close()
        time.sleep(heartbeats.BEAT_SECONDS)


def _start_afresh() -> None:
    """Nothing that its threads were doing may go on, and only a new process is sure of that."""
    logger.warning("This worker was silent for so long that others took its jobs. It is starting again.")
    os.execv(sys.executable, sys.orig_argv)


def _report_confinement(worker_id: str, confinement_fault: Callable[[], str | None]) -> None:
    while not stopping.is_set():
        try:
            heartbeats.beat(worker_id, confinement_fault=confinement_fault() or "")
            return
        except Exception as error:
            log_setback("Could not try confinement", error)
        finally:
            connection.close()
        stopping.wait(SELF_TEST_AFTER_SECONDS)


@contextmanager
def _enrolled() -> Iterator[str]:
    """Whoever last had this machine's slot is surely dead, so its jobs need not wait out the silence."""
    worker_id = f"{socket.gethostname()[:40]}-{secrets.token_hex(3)}"
    with _free_slot() as slot:
        record = settings.DATA_DIR / "locks" / f"worker-{slot}.id"
        with suppress(OSError):
            record.touch()
            heartbeats.dismiss(record.read_text())
            record.write_text(worker_id)
        heartbeats.arrive(worker_id)
        if connection.vendor == "postgresql":
            connection.close()
            connection.settings_dict["OPTIONS"]["application_name"] = heartbeats.CONNECTION_NAME + worker_id
        try:
            yield worker_id
        finally:
            stopping.set()
            try:
                heartbeats.dismiss(worker_id)
            except Exception as error:
                log_setback("Could not sign off", error)


@contextmanager
def _free_slot() -> Iterator[int]:
    for slot in count(1):
        lock = FileLock(settings.DATA_DIR / "locks" / f"worker-{slot}")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        try:
            yield slot
        finally:
            lock.release()
        return
