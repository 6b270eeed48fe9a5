"""What the commands that read or write rows share: their options, and the work with a progress bar."""

import re
import shutil
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from django.db import transaction

from core.commands import printable
from core.errors import Refusal, refusing_file_errors
from core.purging import purge_all
from core.text import choices_hint, counted, listed, quoted, storable
from datasets.choosing import GUESSED, chosen_mapping
from datasets.columns import ColumnRole
from datasets.feeds import Feed, FileFeed
from datasets.forms import TYPE_CHOICES, separator_named
from datasets.importing import Import
from datasets.models import DatasetVersion
from datasets.preview import preview_of
from datasets.readers import open_reader
from datasets.readers.base import Reader, ReadOptions, Source
from hive_sdk.progress import progress_bar
from projects.commands import ProjectCommand
from projects.models import Project

if TYPE_CHECKING:
    from datasets.row_sets import VersionRows

MAPPING_OPTIONS = {
    "input": (ColumnRole.INPUT, "a column that the application was given"),
    "output": (ColumnRole.OUTPUT, "a column of what it said"),
    "expected": (ColumnRole.GROUND_TRUTH, "a column of ground truth"),
    "score": (ColumnRole.SCORE, "a column of existing scores or labels"),
    "id": (ColumnRole.ID, "the column that identifies a row"),
}
WHERE_HELP = "only the rows that meet it, as in 'topic = billing'; may repeat"


def is_address(source: str) -> bool:
    """Also a mistyped one, whose password must not be echoed as a file's name."""
    return "://" in source or bool(re.match(r"[\w+]{2,}:.*@", source) and not Path(source).exists())


class FileCommand(ProjectCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        self.add_json_argument(parser)
        parser.add_argument("--query", default="", help="for a database's URL: a SELECT, or a table's name")
        mapping = parser.add_argument_group(
            "mapping",
            "Each takes a column or a dotted path into one, and all but --id may repeat. Other columns are "
            "metadata. With no mapping, roles are guessed from the names.",
        )
        for name, (_, meaning) in MAPPING_OPTIONS.items():
            mapping.add_argument(f"--{name}", action="append", default=[], metavar="COLUMN", help=meaning)
        reading = parser.add_argument_group("reading", "Each is detected unless it is given.")
        reading.add_argument("--encoding", help="such as utf-8 or cp1252")
        reading.add_argument("--separator", type=separator_named, help="a character, or tab")
        reading.add_argument("--header-row", type=int, metavar="N", help="counted from 1, or 0 for none")
        reading.add_argument("--sheet", metavar="NAME", help="or in JSON, the key of the list of rows")
        reading.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma")
        reading.add_argument(
            "--type", action="append", default=[], metavar="COLUMN=TYPE", help=f"{listed(TYPE_CHOICES)}; may repeat"
        )
        reading.add_argument("--pad-short-rows", action="store_true", help="take a row's missing last cells as blank")
        reading.add_argument("--skip-bad-rows", action="store_true", help="leave out malformed rows, rather than stop")

    def typed_roles(self, options: dict[str, Any]) -> list[tuple[str, ColumnRole]]:
        return [(typed, role) for name, (role, _) in MAPPING_OPTIONS.items() for typed in options[name]]

    @contextmanager
    def source_feed(self, options: dict[str, Any], like: DatasetVersion | None = None) -> Iterator[FileFeed]:
        """Of a file or a query. Guessed roles follow those of the version that it is `like`."""
        with _reader(options["source"], options["query"], _read_options(options)) as reader:
            named, joins = self.typed_roles(options), bool(options.get("join"))
            mapping, guess = chosen_mapping(preview_of(reader), named, like, joins=joins)
            if guess:
                reader.standing_notes.insert(0, guess)
                self.say(guess)
            yield FileFeed(reader, mapping)

    @contextmanager
    def imported(
        self, project: Project, feed: Feed, name: str | None, *, appends: bool = False
    ) -> Iterator[DatasetVersion]:
        """The block runs in the transaction that publishes the version."""
        try:
            with Import(project, feed, name, appends=appends) as importing:
                with progress_bar("Importing", 100, "%") as bar:
                    for _ in importing.write_in_steps():
                        bar.set_postfix_str(counted(importing.version.rows, "row"), refresh=False)
                        bar.update(int(100 * feed.share_read()) - bar.n)
                for note in importing.version.notes:
                    if not note.startswith(GUESSED):
                        self.say(note)
                with transaction.atomic():
                    yield importing.publish()
        except Refusal, KeyboardInterrupt:
            purge_all()
            raise


class ExportCommand(ProjectCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--to", required=True, type=Path, metavar="FILE", help=".csv, .xlsx, .jsonl or .parquet")
        parser.add_argument("--where", action="append", default=[], metavar="CONDITION", help=WHERE_HELP)
        parser.add_argument("--search", default="", metavar="TEXT", help="only the rows that hold it")
        self.add_json_argument(parser)
        super().add_arguments(parser)

    def export(self, source: VersionRows, options: dict[str, Any]) -> None:
        from datasets.exports.sending import write_file
        from datasets.selection import Selection

        selection = Selection(source, options["where"], options["search"])
        rows = source.exported(selection.positions() if selection.is_filtered else None)
        with progress_bar("Exporting", rows.count, " rows") as bar:
            rows.on_progress = bar.update
            write_file(rows, options["to"])
        if options["json"]:
            self.print_json({"file": str(options["to"]), "rows": rows.count})
        else:
            self.stdout.write(printable(f"Wrote {counted(rows.count, 'row')} to {storable(str(options['to']))}."))


def _read_options(options: dict[str, Any]) -> ReadOptions:
    if (options["header_row"] or 0) < 0:
        raise Refusal("--header-row is counted from 1, or is 0 for a file with no header.")
    types = {column: word.strip().lower() for column, _, word in (typed.rpartition("=") for typed in options["type"])}
    for column, word in types.items():
        if not column or word not in TYPE_CHOICES:
            raise Refusal(
                f"--type takes COLUMN=TYPE, and {quoted(word)} is not that. {choices_hint(word, TYPE_CHOICES)}"
            )
    given = {name: options[name] for name in ReadOptions.__dataclass_fields__ if name != "types"}
    return ReadOptions(**given, types=types)


@contextmanager
def _reader(source: str, query: str, options: ReadOptions) -> Iterator[Reader]:
    if is_address(source):
        from datasets.readers.query import QueryReader

        yield QueryReader(source, query, options)
        return
    if query:
        raise Refusal("--query goes with a database's URL, such as postgresql://HOST/DATABASE or sqlite:///logs.db.")
    with ExitStack() as stack:
        with refusing_file_errors(f"read {source}"):
            file: BinaryIO = stack.enter_context(Path(source).open("rb", buffering=2**20))
        if not file.seekable():  # A pipe. Readers go through a file more than once.
            piped, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(piped, file)
        yield open_reader(Source(storable(Path(source).name), file, file.seek(0, 2)), options)
