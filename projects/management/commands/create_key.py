from argparse import ArgumentParser
from typing import Any

from projects.actions import create_key
from projects.commands import ProjectCommand


class Command(ProjectCommand):
    help = "Print a new API key for a project."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--name", default="From the command line", help="what the key is for")

    def handle(self, *args: Any, project: str, name: str, **options: Any) -> None:
        with self.project_to_write(project) as target:
            self.stdout.write(create_key(target, name))
