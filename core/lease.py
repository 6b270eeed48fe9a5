"""Whether this process can be sure that its jobs have not been given to another.

A write checks that for itself, in its transaction. What cannot be taken back, such as a paid call, asks here first.
"""

import math
import threading
import time

TERM_SECONDS = 10.0  # Well short of the silence after which a worker is dismissed.

_ends_at = math.inf  # Outside a worker there is nothing to lose.


def renew(asked_at: float) -> None:
    """By the wall clock, because the monotonic one stands still while a machine is suspended."""
    global _ends_at
    _ends_at = asked_at + TERM_SECONDS


def wait_until_held(given_up: threading.Event) -> None:
    while time.time() > _ends_at and not given_up.wait(0.05):
        pass
