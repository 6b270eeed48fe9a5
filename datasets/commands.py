"""What the commands that take a file share: its options, its mapping, and importing it with a progress bar."""

import shutil
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from django.db import transaction

from core.errors import Refusal
from core.purging import purge_all
from core.text import listed, storable
from datasets.columns import Column, ColumnRole, names_with_role
from datasets.forms import separator_named
from datasets.importing import Import
from datasets.mapping import mapping_of
from datasets.models import DatasetVersion
from datasets.preview import preview_of
from datasets.readers import open_reader
from datasets.readers.base import Reader, ReadOptions, Source
from projects.commands import ProjectCommand
from projects.models import Project

MAPPING_OPTIONS = {
    "input": (ColumnRole.INPUT, "a column that the application was given"),
    "output": (ColumnRole.OUTPUT, "a column of what it said"),
    "expected": (ColumnRole.GROUND_TRUTH, "a column of ground truth"),
    "score": (ColumnRole.SCORE, "a column of existing scores or labels"),
    "id": (ColumnRole.ID, "the column that identifies a row"),
}


class FileCommand(ProjectCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        self.add_json_argument(parser)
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
        reading.add_argument("--sheet", metavar="NAME")
        reading.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma")

    def typed_roles(self, options: dict[str, Any]) -> list[tuple[str, ColumnRole]]:
        return [(typed, role) for name, (role, _) in MAPPING_OPTIONS.items() for typed in options[name]]

    @contextmanager
    def read_file(self, path: Path, options: dict[str, Any]) -> Iterator[tuple[Reader, list[Column], list[str]]]:
        """The file's reader, its mapping, and a note if that was guessed."""
        read_options = ReadOptions(**{name: options[name] for name in ReadOptions.__dataclass_fields__})
        if (read_options.header_row or 0) < 0:
            raise Refusal("--header-row is counted from 1, or is 0 for a file with no header.")
        with _opened(path) as source:
            preview = preview_of(open_reader(source, read_options))
            if typed := self.typed_roles(options):
                yield preview.reader, mapping_of((preview.find(name), role) for name, role in typed), []
                return
            mapping = mapping_of(preview.guess().items())
            guessed = [
                f"{role.label.lower()}: {listed(names)}"
                for role in ColumnRole
                if (names := names_with_role(mapping, role))
            ]
            note = f"Guessed roles. {'; '.join([*guessed, 'other columns: metadata'])}."
            self.say(note)
            yield preview.reader, mapping, [note]

    @contextmanager
    def imported(
        self, project: Project, reader: Reader, mapping: list[Column], name: str | None, notes: list[str]
    ) -> Iterator[DatasetVersion]:
        """The block runs in the transaction that publishes the version."""
        try:
            with Import(project, reader, mapping, name) as importing:
                with self.progress_bar("Importing", reader.source.size, "B") as bar:
                    for _ in importing.write():
                        bar.update(reader.bytes_read() - bar.n)
                for note in importing.version.notes:
                    self.say(note)
                importing.version.notes[:0] = notes
                with transaction.atomic():
                    yield importing.publish()
        except (Refusal, KeyboardInterrupt):
            purge_all()
            raise


@contextmanager
def _opened(path: Path) -> Iterator[Source]:
    with ExitStack() as stack:
        try:
            file: BinaryIO = stack.enter_context(path.open("rb", buffering=2**20))
        except OSError as error:
            raise Refusal(f"Cannot read {path}: {(error.strerror or 'not a file').lower()}.") from error
        if not file.seekable():  # A pipe. Readers go through a file more than once.
            piped, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(piped, file)
        yield Source(storable(path.name), file, file.seek(0, 2))
