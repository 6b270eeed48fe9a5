from argparse import ArgumentParser
from typing import Any

from datasets.commands import ExportCommand
from experiments.commands import RunCommand
from experiments.generated_rows import rows_of_run
from experiments.models import Run


class Command(ExportCommand, RunCommand):
    help = "Write a run's rows to a file, with their scores, explanations and errors."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", metavar="RUN", help="an id or a name")
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        run = self.find_run(options["project"], options["run"])
        if run.status != Run.State.COMPLETED:
            self.say(f"The run is {run.status}, so the rows that it has not reached have no scores.")
        self.export(rows_of_run(run), options)
