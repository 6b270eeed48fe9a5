"""What Hive's commands share: a database that is ready, and refusals as one message with exit status 2."""

import json
import signal
import sys
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand
from django.utils import timezone

from core.audit import acting_as, at_the_command_line
from core.errors import REFUSED, Refusal
from core.logs import without_secrets
from core.outages import outage
from core.schema import migrate
from core.secret_key import agree_on_key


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
        except Exception as error:
            if not (cause := outage(error)):
                raise
            self.say(without_secrets(cause))
            sys.exit(REFUSED)

    def execute(self, *args: Any, **options: Any) -> Any:
        self.stderr.style_func = None
        self.prepare()
        with acting_as(at_the_command_line):
            return super().execute(*args, **options)

    def prepare(self) -> None:
        migrate()
        agree_on_key()

    def say(self, message: str) -> None:
        """Everything but the result goes to standard error, so the result can be piped."""
        self.stderr.write(printable(message), style_func=str)

    def announce(self, message: str) -> None:
        """For a command that stays running, whose output may be collected with its log."""
        line = {"time": timezone.now().isoformat(), "level": "INFO", "message": message}
        self.stdout.write(json.dumps(line) if settings.LOG_FORMAT == "json" else message)
        self.stdout.flush()

    def add_json_argument(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def print_json(self, result: object) -> None:
        self.stdout.write(json.dumps(result, allow_nan=False))


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(
        letter if letter == "\n" or letter >= "\xa0" or " " <= letter <= "~" else "\ufffd" for letter in text
    )
