"""An import: rows are written in short transactions under a hidden version, which one more makes visible."""

from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any, Self

import msgspec
import numpy as np
from django.db import transaction
from django.utils import timezone

from core.bulk import insert_rows, write_behind
from core.errors import Refusal
from core.text import LONGEST_NAME, clean_name, counted, quoted, shorten, storable, unused_name
from datasets.actions import discard_version, visible_datasets
from datasets.aligning import Alignment
from datasets.columns import Column, ColumnRole, with_role
from datasets.feeds import Feed
from datasets.frame_builder import FrameBuilder
from datasets.frames import keep_frame
from datasets.mapping import Batch
from datasets.models import Datapoint, Dataset, DatasetVersion, NotedRow
from datasets.rewrites import split_cells, still_split
from datasets.stored import in_steps, read_batch, row_numbers
from datasets.versions import DATAPOINT_FIELDS, datapoint_rows, list_rows, require_latest
from projects.models import Project


class Superseded(Refusal):
    """The version that this import was writing has been discarded."""


def default_name(project: Project, file_name: str) -> str:
    stem = PurePath(file_name.removesuffix(".gz")).stem.strip()
    taken = set(visible_datasets(project).values_list("name", flat=True))
    return unused_name(clean_name(stem[:LONGEST_NAME] or "dataset"), taken)


class Import:
    """Use as a context manager: `write`, then `publish`. Leaving in any other way discards it.

    The name of an existing dataset makes a new version of that dataset, which `appends` to its rows or else replaces
    them. With no name, the feed's is used. One that `is_own` always makes a new dataset, numbering a taken name.
    """

    def __init__(
        self, project: Project, feed: Feed, name: str | None, *, appends: bool = False, is_own: bool = False
    ) -> None:
        self.project, self.feed, self.appends, self.is_own = project, feed, appends, is_own
        self.name = None if name is None else clean_name(name)

    def __enter__(self) -> Self:
        with transaction.atomic():
            named = Dataset.objects.select_for_update().filter(
                project=self.project, name="" if self.is_own else self.name or ""
            )
            self.dataset = dataset = named.first() or Dataset.objects.create(project=self.project)
            if self.feed.based_on:
                require_latest(dataset, self.feed.based_on)
            # It may be a dead process's. If it is a live one's, that import stops at its next write.
            dataset.versions.filter(published=False).delete()
            self.kept = dataset.current if self.appends else None
            is_added = self.kept and not self.feed.based_on
            self.version = dataset.versions.create(
                number=dataset.current.number + 1 if dataset.current else 1,
                start=dataset.next_number,
                stop=dataset.next_number,
                fingerprint="" if self.appends else self.feed.fingerprint,
                source=shorten(storable(f"Appended: {self.feed.name}" if is_added else self.feed.name), 255),
            )
        return self

    def __exit__(self, *_: object) -> None:
        discard_version(self.version.id)

    def write(self) -> None:
        for _ in self.write_in_steps():
            pass

    def write_in_steps(self) -> Iterator[None]:
        """Store the rows, pausing after each batch."""
        version, feed, kept = self.version, self.feed, self.kept
        alignment = Alignment(kept.columns, feed) if kept else None
        columns = (alignment or feed).columns
        if self.dataset.current and not (kept or feed.based_on):
            columns = still_split(columns, self.dataset.current.columns)
        builder = FrameBuilder(columns, infer=True, chosen_types=(alignment or feed).chosen_types)
        if kept:  # A column's type is that of all its cells, old and new.
            for positions in in_steps(kept):
                builder.add(read_batch(kept, positions))
                self._claim(version.stop)
                yield
        with write_behind() as later:
            for fed in feed.batches(version.start):
                batch = alignment.apply(fed) if alignment else fed
                split_cells(batch, columns)
                later(self._storing(batch))
                builder.add(batch)
                yield
        if not version.rows and not feed.based_on:
            raise Refusal(" ".join([f"{feed.name} has no rows{' to add' * bool(kept)}.", *feed.log.all_notes()[-1:]]))
        if kept:
            version.rows, version.size, version.is_listed = version.rows + kept.rows, version.size + kept.size, True
        columns, frame = builder.finish(feed.decimals)
        version.schema = msgspec.to_builtins(columns)
        renames = alignment.notes if alignment else []
        version.notes = [*feed.log.all_notes(), *renames, *builder.notes, *blank_notes(columns, version.rows)]
        keep_frame(version, frame)

    def publish(self, *, synthetic: bool = False, origin: dict[str, Any] | None = None) -> DatasetVersion:
        """Call it in a transaction, with whatever else must appear together with the rows."""
        dataset, version = self.dataset, self.version
        earlier = self.kept or self.feed.based_on
        version.origin = earlier.origin if earlier else origin
        final = {name: getattr(version, name) for name in ("schema", "notes", "rows", "size", "is_listed", "origin")}
        self._claim(version.stop, published=True, **final)
        if self.kept:
            list_rows(version, np.append(row_numbers(self.kept), np.arange(version.start, version.stop)))
        NotedRow.objects.bulk_create(
            NotedRow(version=version, place=row.place, reason=row.reason, text=row.text) for row in self.feed.log.rows
        )
        if dataset.name is None:
            # Locking the project keeps two imports from choosing one name.
            Project.objects.select_for_update(no_key=True).get(id=self.project.id)
            taken = set(visible_datasets(self.project).values_list("name", flat=True))
            dataset.name = unused_name(self.name or default_name(self.project, self.feed.name), taken)
            Dataset.objects.filter(id=dataset.id).update(name=dataset.name)
        if not earlier:
            dataset.synthetic = synthetic
        dataset.current, version.published = version, True
        dataset.save(update_fields=["current", "synthetic"])
        return version

    def _storing(self, batch: Batch) -> Callable[[], None]:
        version = self.version
        rows, size = datapoint_rows(self.dataset, version.stop, batch)
        version.stop, version.rows, version.size = (
            version.stop + len(rows),
            version.rows + len(rows),
            version.size + size,
        )
        stop, so_far = version.stop, version.rows

        @transaction.atomic
        def store() -> None:
            self._claim(stop, rows=so_far)
            insert_rows(Datapoint, DATAPOINT_FIELDS, rows)

        return store

    def _claim(self, stop: int, **changes: object) -> None:
        """Lock the dataset, and check that this version is still the one being written."""
        with transaction.atomic(savepoint=False):
            Dataset.objects.filter(id=self.dataset.id, versions=self.version.id).update(next_number=stop)
            found = DatasetVersion.objects.filter(id=self.version.id).update(
                stop=stop, written_at=timezone.now(), **changes
            )
        if not found:
            raise Superseded(
                f"The import of {self.feed.name} stopped, because its dataset was deleted or another "
                "import into it began."
            )


def blank_notes(columns: list[Column], rows: int) -> Iterator[str]:
    consequences = {
        ColumnRole.GROUND_TRUTH: "Evaluators that need it skip them.",
        ColumnRole.OUTPUT: "An empty cell is scored as an empty answer, and a null is an error.",
    }
    for column in with_role(columns, *consequences):
        if blank := rows - column.filled:
            yield f"{quoted(column.name)} is blank in {counted(blank, 'row')}. {consequences[column.role]}"
