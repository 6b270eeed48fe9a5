"""An import: rows are written in short transactions under a hidden version, which one more makes visible."""

from collections.abc import Callable, Iterator
from itertools import repeat
from pathlib import PurePath
from typing import Self

import msgspec
import numpy as np
from django.db import transaction
from django.utils import timezone

from core import frame_cache
from core.bulk import insert_rows, write_behind
from core.errors import Refusal
from core.text import LONGEST_NAME, clean_name, counted, quoted, storable, unused_name
from datasets import frames
from datasets.actions import discard_version, visible_datasets
from datasets.cautions import cautions_for
from datasets.columns import TEXT_FIELDS, Column, ColumnRole, with_role
from datasets.frame_builder import PLAIN_DECIMALS, FrameBuilder
from datasets.mapping import Batch, split_records
from datasets.models import Datapoint, Dataset, DatasetVersion
from datasets.readers.base import Reader
from projects.models import Project

_STORED_ROLES = {**TEXT_FIELDS, ColumnRole.METADATA: "metadata"}
_FIELDS = ("dataset_id", "number", "key", "inputs_hash", *_STORED_ROLES.values())


class Superseded(Refusal):
    """The version that this import was writing has been discarded."""


def default_name(project: Project, file_name: str) -> str:
    stem = clean_name(PurePath(file_name).stem.strip()[:LONGEST_NAME] or "dataset")
    return unused_name(stem, set(visible_datasets(project).values_list("name", flat=True)))


class Import:
    """Use as a context manager: run through `write`, then `publish`. Leaving in any other way discards it.

    The name of an existing dataset makes a new version of that dataset. With no name, the file's is used.
    """

    def __init__(self, project: Project, reader: Reader, mapping: list[Column], name: str | None) -> None:
        self.project, self.reader, self.mapping = project, reader, mapping
        self.name = None if name is None else clean_name(name)

    def __enter__(self) -> Self:
        with transaction.atomic():
            named = Dataset.objects.select_for_update().filter(project=self.project, name=self.name or "")
            self.dataset = dataset = named.first() or Dataset.objects.create(project=self.project)
            # It may be a dead process's. If it is a live one's, that import stops at its next write.
            dataset.versions.filter(published=False).delete()
            self.version = dataset.versions.create(
                number=dataset.current.number + 1 if dataset.current else 1,
                start=dataset.next_number,
                stop=dataset.next_number,
                source=storable(self.reader.source.name)[:255],
            )
        return self

    def __exit__(self, *_: object) -> None:
        discard_version(self.version.id)

    def write(self) -> Iterator[None]:
        """Store the rows, pausing after each batch."""
        version, builder = self.version, FrameBuilder(self.mapping, infer=True)
        cautions: list[str] = []
        with write_behind() as later:
            for records in self.reader.batches():
                batch = split_records(records, self.mapping, version.stop)
                if not version.rows:
                    cautions = list(cautions_for(batch))
                later(self._storing(batch))
                builder.add(batch)
                yield
        if not version.rows:
            raise Refusal(f"{self.reader.source.name} has no rows.")
        columns, frame = builder.finish(np.arange(version.start, version.stop), self._decimals())
        version.schema = msgspec.to_builtins(columns)
        version.notes = [*self.reader.notes, *builder.notes, *cautions, *_blanks(columns, version.rows)]
        frame_cache.store(version.uid, frame_cache.Cached(frames.REVISION, frame))

    def publish(self, *, synthetic: bool = False) -> DatasetVersion:
        """Call it in a transaction, with whatever else must appear together with the rows."""
        dataset, version = self.dataset, self.version
        self._claim(version.stop, published=True, schema=version.schema, notes=version.notes)
        if dataset.name is None:
            # Locking the project keeps two imports from choosing one name.
            Project.objects.select_for_update(no_key=True).get(id=self.project.id)
            taken = set(visible_datasets(self.project).values_list("name", flat=True))
            dataset.name = unused_name(self.name or default_name(self.project, self.reader.source.name), taken)
            Dataset.objects.filter(id=dataset.id).update(name=dataset.name)
        dataset.current, dataset.synthetic, version.published = version, synthetic, True
        dataset.save(update_fields=["current", "synthetic"])
        return version

    def _storing(self, batch: Batch) -> Callable[[], None]:
        version, count = self.version, len(batch.keys)
        fields = [batch.encoded(role) for role in _STORED_ROLES]
        numbers = range(version.stop, version.stop + count)
        rows = list(zip(repeat(self.dataset.id), numbers, batch.keys, batch.inputs_hashes, *fields))
        version.stop, version.rows = numbers.stop, version.rows + count
        version.size += sum(sum(map(len, texts)) for texts in fields)
        so_far = {"rows": version.rows, "size": version.size}

        @transaction.atomic
        def store() -> None:
            self._claim(numbers.stop, **so_far)
            insert_rows(Datapoint, _FIELDS, rows)

        return store

    def _claim(self, stop: int, **changes: object) -> None:
        """Lock the dataset, and check that this version is still the one being written."""
        Dataset.objects.filter(id=self.dataset.id).update(next_number=stop)
        if not DatasetVersion.objects.filter(id=self.version.id).update(
            stop=stop, written_at=timezone.now(), **changes
        ):
            raise Superseded(
                f"The import of {self.reader.source.name} stopped, because its dataset was deleted or another "
                "import into it began."
            )

    def _decimals(self) -> str:
        options = self.reader.options
        # Spreadsheets write semicolons where the comma is taken by decimals.
        return options.decimal or (PLAIN_DECIMALS[::-1] if options.separator == ";" else PLAIN_DECIMALS)


def _blanks(columns: list[Column], rows: int) -> Iterator[str]:
    consequences = {
        ColumnRole.GROUND_TRUTH: "Evaluators that need it skip them.",
        ColumnRole.OUTPUT: "An empty text is scored as it is, and a missing value is an error.",
    }
    for column in with_role(columns, *consequences):
        if blank := rows - column.filled:
            yield f"{quoted(column.name)} is blank in {counted(blank, 'row')}. {consequences[column.role]}"
