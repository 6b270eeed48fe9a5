"""Changes that write a row or none, and so are done at once. Each makes a version that shares the other rows."""

from dataclasses import replace
from datetime import timedelta

import msgspec
import numpy as np
import pandas as pd
from django.db import transaction
from django.utils import timezone
from numpy.typing import NDArray

from core import audit
from core.bulk import insert_rows
from core.errors import Refusal
from core.text import counted, quoted
from datasets.actions import current_version
from datasets.columns import METADATA, TEXT_FIELDS, Column, ValueType, leaves, stored_text
from datasets.frame_builder import FrameBuilder, are_short
from datasets.frames import keep_frame, rows_of, version_frame
from datasets.importing import blank_notes
from datasets.mapping import Batch
from datasets.models import Datapoint, Dataset, DatasetVersion
from datasets.open.blocks import joined
from datasets.rewrites import split_cells
from datasets.stored import Positions, in_steps, read_batch, row_numbers
from datasets.value_types import is_given
from datasets.versions import DATAPOINT_FIELDS, datapoint_rows, list_rows, require_latest

Typed = tuple[list[Column], pd.DataFrame, list[str]]  # With notes.

QUICK_SIZE = 10_000_000  # Characters that are read again in a moment.
STALLED_AFTER = timedelta(minutes=1)


def add_row(version: DatasetVersion, row: Batch) -> DatasetVersion:
    return _edited(version, np.arange(version.rows + 1), row, "Added a row")


def edit_row(version: DatasetVersion, position: int, row: Batch, on_record: str = "") -> DatasetVersion:
    order = np.arange(version.rows)
    order[position] = version.rows
    return _edited(version, order, row, f"Edited row {position + 1:,}", on_record)


def delete_rows(version: DatasetVersion, positions: Positions) -> DatasetVersion:
    if not 0 < len(positions) < version.rows:
        raise Refusal(
            "A dataset keeps at least one row. Delete the dataset instead." if len(positions) else "No row matches."
        )
    what = f"row {positions[0] + 1:,}" if len(positions) == 1 else counted(len(positions), "row")
    on_record = f"Deleted {what} of the dataset {quoted(str(version.dataset.name))}"
    return _edited(version, np.delete(np.arange(version.rows), positions), None, f"Deleted {what}", on_record)


def restore(version: DatasetVersion) -> DatasetVersion:
    """A new version with an earlier one's rows. Those in between stay."""
    source, latest = f"Restored version {version.number}", current_version(version.dataset)
    made = _publish(latest, row_numbers(version), None, version.columns, source, version.size, [], version.origin)
    keep_frame(made, version_frame(version))
    return made


def _edited(
    version: DatasetVersion, order: Positions, row: Batch | None, source: str, on_record: str = ""
) -> DatasetVersion:
    """`order` holds positions in the version, and for the new row the one after its last."""
    require_latest(version.dataset, version)
    if row:
        split_cells(row, version.columns)
    columns, frame, notes = (version.size > QUICK_SIZE and _extended(version, row, order)) or _read_again(
        version, row, order
    )
    numbers = np.append(row_numbers(version), version.dataset.next_number)[order]
    with transaction.atomic():
        size = version.size * len(order) // version.rows
        made = _publish(version, numbers, row, columns, source, size, notes, version.origin)
        if on_record:
            audit.record(on_record, version.dataset.project)
    keep_frame(made, frame)
    return made


def _read_again(version: DatasetVersion, row: Batch | None, order: Positions) -> Typed:
    """A column's type is that of all its cells, so one cell may change it."""
    builder, is_old = FrameBuilder(version.columns, infer=True), order < version.rows
    for positions in in_steps(version, order[is_old]):
        builder.add(read_batch(version, positions))
    if row:
        builder.add(row)
    columns, frame = builder.finish()
    return columns, rows_of(frame, np.where(is_old, is_old.cumsum() - 1, len(order) - 1)), builder.notes


def _extended(version: DatasetVersion, row: Batch | None, order: Positions) -> Typed | None:
    """From the version's own frame. None if the new row does not fit its columns' types."""
    frame, columns = version_frame(version), version.columns
    if row:
        builder = FrameBuilder(version.columns, infer=False)
        if not all(_is_short_enough(column, row.cells_of(column)[0]) for column in version.columns):
            return None
        given: set[tuple[str, ...]] = {(TEXT_FIELDS[role], name) for role, name in row.cells}
        given |= {(METADATA, *path) for path, _ in leaves(row.metadata)}
        if given - {column.identity for column in version.columns}:
            return None
        builder.add(row)
        added = builder.finish()[1]
        for column in version.columns:
            if pd.isna(added[column.frame_key][0]) and is_given(stored_text(row.cells_of(column)[0])):
                return None
        whole = {name: joined([frame[name].values, added[name].values], ordered=True) for name in frame}
        frame = pd.DataFrame(whole, copy=False)
        columns = [
            each if isinstance(row.cells_of(each)[0], str | None) else replace(each, holds_json=True)
            for each in columns
        ]
    frame = rows_of(frame, order)
    return [replace(column, filled=_filled(column, frame[column.frame_key])) for column in columns], frame, []


def _is_short_enough(column: Column, cell: object) -> bool:
    return column.type is ValueType.LONG_TEXT or are_short([cell], [stored_text(cell)], column)


def _filled(column: Column, values: pd.Series[float]) -> int:
    return int(np.count_nonzero(values) if column.type is ValueType.LONG_TEXT else values.count())


@transaction.atomic
def _publish(
    latest: DatasetVersion,
    numbers: NDArray[np.int64],
    row: Batch | None,
    columns: list[Column],
    source: str,
    size: int,
    notes: list[str],
    origin: dict[str, object] | None,
) -> DatasetVersion:
    dataset = Dataset.objects.select_for_update().filter(id=latest.dataset_id).first()
    if dataset is None:
        raise Refusal("The dataset has been deleted.")
    require_latest(dataset, latest)
    hidden = dataset.versions.filter(published=False)
    is_importing = hidden.filter(written_at__gt=timezone.now() - STALLED_AFTER).exists()
    if is_importing or dataset.next_number != latest.dataset.next_number:
        raise Refusal(f"An import into {quoted(str(dataset.name))} is under way. Try again when it has finished.")
    hidden.delete()
    start, rows = dataset.next_number, datapoint_rows(dataset, dataset.next_number, row)[0] if row else []
    if rows:
        insert_rows(Datapoint, DATAPOINT_FIELDS, rows)
    dataset.next_number = start + len(rows)
    dataset.current = made = dataset.versions.create(
        number=latest.number + 1,
        start=start,
        stop=dataset.next_number,
        rows=len(numbers),
        size=size,
        schema=msgspec.to_builtins(columns),
        notes=[*notes, *blank_notes(columns, len(numbers))],
        source=source,
        origin=origin,
        is_listed=True,
        published=True,
    )
    list_rows(made, numbers)
    dataset.save(update_fields=["current", "next_number"])
    return made
