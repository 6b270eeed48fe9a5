from argparse import ArgumentParser
from typing import Any

from datasets.actions import find_dataset, find_version
from datasets.commands import ExportCommand
from datasets.row_sets import VersionRows
from projects.actions import existing_project


class Command(ExportCommand):
    help = "Write a dataset's rows to a file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("dataset", metavar="DATASET", help="its name")
        parser.add_argument("--at-version", type=int, metavar="N", help="default: the latest")
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        dataset = find_dataset(existing_project(options["project"]), options["dataset"])
        version = find_version(dataset, options["at_version"])
        self.export(VersionRows(version), options)
