"""Work that a request waits for, done in another process.

A thread that computes takes the interpreter's lock from the pages each time that they touch NumPy or the database,
which makes them many times slower than sharing a core would.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import django
from django.db import DatabaseError, InterfaceError, connection

IDLE_SECONDS = 120  # Then a helper ends, and gives its memory back.
HELPERS = max(1, min(4, (os.cpu_count() or 1) // 2))


enabled = threading.Event()  # By `serve`.
_guard = threading.Lock()


class HelperDied(Exception):
    """The next call gets a new one."""


def offloaded[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    if not enabled.is_set():
        return function(*arguments)
    from loky import BrokenProcessPool

    try:
        with _guard:
            helpers = _helpers()
        result: Result = helpers.submit(_call, function, *arguments).result()
    except BrokenProcessPool as error:
        _helpers.cache_clear()
        raise HelperDied from error
    return result


@cache
def _helpers() -> Any:
    from loky import ProcessPoolExecutor

    return ProcessPoolExecutor(HELPERS, timeout=IDLE_SECONDS, initializer=_begin)


def _begin() -> None:
    def end_with_parent(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, args=[os.getppid()], daemon=True).start()
    django.setup()


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except DatabaseError, InterfaceError:
        connection.close()
        raise
