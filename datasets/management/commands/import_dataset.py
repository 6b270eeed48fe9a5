from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from core.commands import printable
from core.text import counted, quoted
from datasets.api import DatasetSerializer
from datasets.commands import FileCommand


class Command(FileCommand):
    help = "Store a file as a dataset."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", metavar="SOURCE", help="a CSV, Excel, JSON or JSON Lines file")
        parser.add_argument("--name", help="the dataset's name; an existing dataset gets a new version")
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        with (
            self.read_file(Path(options["source"]), options) as (reader, mapping, notes),
            self.project_to_write(options["project"]) as project,
            self.imported(project, reader, mapping, options["name"], notes) as version,
        ):
            dataset = version.dataset
        if options["json"]:
            self.print_json(DatasetSerializer(dataset).data)
        else:
            rows, name = counted(version.rows, "row"), quoted(str(dataset.name))
            self.stdout.write(printable(f"Stored {rows} as version {version.number} of {name}."))
