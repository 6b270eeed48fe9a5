from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager

from core.commands import HiveCommand
from core.text import quoted
from projects.actions import DEFAULT_PROJECT, ensure_project, find_project
from projects.models import Project


class ProjectCommand(HiveCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--project", default=DEFAULT_PROJECT, metavar="NAME", help="default: %(default)s")

    @contextmanager
    def project_to_write(self, name: str) -> Iterator[Project]:
        """The project, which is made if it is missing, and taken back if the command then stores nothing."""
        is_new = name != DEFAULT_PROJECT and find_project(name) is None
        project = ensure_project(name)
        try:
            yield project
        except BaseException:
            if is_new:
                Project.objects.filter(id=project.id, datasets=None, keys=None).delete()
            raise
        if is_new:
            self.say(f"Created the project {quoted(project.name)}.")
