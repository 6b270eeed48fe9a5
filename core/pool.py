"""Worker processes that live and die with the process that started them."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings

from core.heartbeats import live_workers

logger = logging.getLogger(__name__)

STOP_SECONDS = 10
RESTART_SECONDS = 1.0
BYTES_PER_WORKER = 10 * 2**20  # Less work than this does not repay starting a process.


def default_size() -> int:
    """Beyond four, workers on one machine mostly wait for the database."""
    return min(os.cpu_count() or 1, 4)


@contextmanager
def worker_pool(size: int) -> Iterator[None]:
    """Keep `size` workers running for the length of the block."""
    workers = [_start() for _ in range(size)]
    closing = threading.Event()

    def replace_the_dead() -> None:
        while not closing.wait(RESTART_SECONDS):
            for place, worker in enumerate(workers):
                if worker.poll() is not None:
                    logger.warning("A worker ended with status %s; starting another", worker.returncode)
                    _release(worker)
                    workers[place] = _start()

    supervisor = threading.Thread(target=replace_the_dead, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        closing.set()
        supervisor.join()
        for worker in workers:
            _release(worker)
        for worker in workers:
            try:
                worker.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                worker.kill()
                worker.wait()


class StandbyWorkers(ExitStack):
    """A command's own workers, which start only if no others are alive."""

    started = False

    def ensure(self, work_bytes: int, at_least: int) -> bool:
        """Whether there are any. For little work, the command does better to do it itself."""
        if self.started or live_workers().exists():
            return True
        shares = work_bytes // BYTES_PER_WORKER
        if size := min(default_size(), shares + 1) if shares else at_least:
            self.started = True
            self.enter_context(worker_pool(size))
        return self.started


def _start() -> subprocess.Popen[bytes]:
    # A worker stops when its standard input closes, which also happens if this process is killed.
    # A session of its own keeps a terminal's Ctrl-C from reaching it first.
    command = [sys.executable, str(settings.BASE_DIR / "manage.py"), "worker", "--supervised"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True)


def _release(worker: subprocess.Popen[bytes]) -> None:
    if worker.stdin:
        worker.stdin.close()
