from argparse import ArgumentParser
from typing import Any

from experiments.actions import find_runs
from experiments.api import RunSerializer
from experiments.terminal import report_text
from projects.actions import existing_project
from projects.commands import ProjectCommand


class Command(ProjectCommand):
    help = "Print a run's status and figures."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", metavar="RUN", help="an id or a name")
        super().add_arguments(parser)
        self.add_json_argument(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        runs = find_runs(existing_project(options["project"]), options["run"])
        if (count := runs.count()) > 1:
            self.say(f"{count} runs have that name. This is the newest; give an id for another.")
        report = RunSerializer(runs[0]).data
        if options["json"]:
            self.print_json(report)
        else:
            self.stdout.write(report_text(report))
