"""What Hive's commands share: a database that is ready, and refusals as one message with exit status 2."""

import json
import signal
import sys
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from core.errors import REFUSED, Refusal


class HiveCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color"
    }  # fmt: skip

    def run_from_argv(self, argv: list[str]) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            super().run_from_argv(argv)
        except Refusal as refusal:
            self.say(str(refusal))
            sys.exit(REFUSED)
        except OperationalError as error:
            self.say(f"The database cannot be used: {str(error).strip().splitlines()[0]}")
            sys.exit(REFUSED)

    def execute(self, *args: Any, **options: Any) -> Any:
        self.stderr.style_func = None
        _migrate()
        return super().execute(*args, **options)

    def say(self, message: str) -> None:
        """Everything but the result goes to standard error, so the result can be piped."""
        self.stderr.write(printable(message), style_func=str)

    def add_json_argument(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def print_json(self, result: object) -> None:
        self.stdout.write(json.dumps(result, allow_nan=False))


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(
        letter if letter == "\n" or letter >= "\xa0" or " " <= letter <= "~" else "\ufffd" for letter in text
    )


def _migrate() -> None:
    with FileLock(settings.DATA_DIR / "locks" / "migrate"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
