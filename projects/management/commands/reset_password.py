from argparse import ArgumentParser
from typing import Any

from core.commands import HiveCommand
from core.exposure import own_address
from projects.people import find_person, reset_path


class Command(HiveCommand):
    help = "Print a link with which someone sets a new password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email", metavar="EMAIL")

    def handle(self, *args: Any, email: str, **options: Any) -> None:
        self.stdout.write(own_address() + reset_path(find_person(email)))
        self.say("The link works once, within a day, while Hive is running.")
