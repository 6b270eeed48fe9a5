from argparse import ArgumentParser
from typing import Any

from core.commands import printable
from core.errors import Refusal
from core.text import clean_name, counted, quoted
from datasets.actions import current_version, find_dataset, visible_datasets
from datasets.commands import FileCommand
from datasets.joining import Joining
from datasets.models import DatasetVersion
from datasets.reports import dataset_report
from projects.actions import existing_project, find_project


class Command(FileCommand):
    help = "Store a file, or a query's rows, as a dataset."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", metavar="SOURCE", help="a file, or a database's URL")
        parser.add_argument("--name", help="the dataset's name; an existing dataset gets a new version")
        instead = parser.add_argument_group(
            "an existing dataset", "Its rows are replaced, unless one of these is given."
        )
        ways = instead.add_mutually_exclusive_group()
        ways.add_argument("--append", action="store_true", help="add the rows to its own")
        ways.add_argument("--join", action="store_true", help="add the columns to its rows, by id")
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        existing = _existing(options)
        with self.source_feed(options, existing) as file, self.project_to_write(options["project"]) as project:
            feed = Joining(existing, file) if existing and options["join"] else file
            with self.imported(project, feed, options["name"], appends=options["append"]) as version:
                dataset = version.dataset
        if options["json"]:
            self.print_json(dataset_report(version))
        else:
            rows, name = counted(version.rows, "row"), quoted(str(dataset.name))
            self.stdout.write(printable(f"Stored {rows} as version {version.number} of {name}."))


def _existing(options: dict[str, Any]) -> DatasetVersion | None:
    if options["append"] or options["join"]:
        if not options["name"]:
            raise Refusal("Say which dataset to change, with --name.")
        return current_version(find_dataset(existing_project(options["project"]), options["name"]))
    project = options["name"] and find_project(options["project"])
    dataset = visible_datasets(project).filter(name=clean_name(options["name"])).first() if project else None
    return current_version(dataset) if dataset else None
