from argparse import ArgumentParser
from typing import Any

from experiments.commands import RunCommand
from experiments.notes import run_notes
from experiments.run_report import run_report
from experiments.terminal import report_text


class Command(RunCommand):
    help = "Print a run's status and figures."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", metavar="RUN", help="an id or a name")
        self.add_json_argument(parser)
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        report = run_report(run := self.find_run(options["project"], options["run"]))
        if options["json"]:
            self.print_json(report)
        else:
            self.stdout.write(report_text(report, run_notes(run)))
