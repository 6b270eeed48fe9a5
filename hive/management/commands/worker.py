import gc
import os
import signal
import sys
import threading
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from core.commands import HiveCommand
from core.jobs import importing, stopping
from core.secret_key import lock_key_again


class Command(HiveCommand):
    help = "Start one more worker, on this machine or any that shares the database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--supervised", action="store_true", help=SUPPRESS)

    def handle(self, *args: Any, supervised: bool, **options: Any) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        if supervised:
            threading.Thread(target=_stop_with_parent, daemon=True).start()
        else:
            lock_key_again()
            self.announce("Waiting for work. Press Ctrl-C to stop.")

        from core.worker import work_until_stopped

        gc.freeze()
        work_until_stopped(_confinement_fault)
        # A job that outlasted the grace period is safe to cut short, and its thread would hold up the exit.
        os._exit(0)


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    stopping.set()


def _confinement_fault() -> str | None:
    with importing:
        from evaluators.sandbox.policy import confinement_fault
        from evaluators.sandbox.processes import rest

    try:
        return confinement_fault()
    finally:
        rest()
