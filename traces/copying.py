"""Adding spans to a dataset."""

import numpy as np

from datasets.columns import Column, ColumnRole
from datasets.models import Dataset, Upload
from datasets.open.snapshots import columns_in_use
from datasets.rewrites import Copy
from datasets.row_sets import VersionRows
from datasets.selection import Selection
from datasets.tasks import queue_copy
from traces.trace_rows import TraceRows

OF_THE_OUTPUT = ("output.value", "output.mime_type", "other_outputs", "output_field")


def copy_spans(selection: Selection, name: str, into: Dataset | None, *, keeps_output: bool) -> Upload:
    source = selection.source
    assert isinstance(source, VersionRows)
    spans, positions = source.version, selection.positions()
    if isinstance(source, TraceRows):
        spans = source.with_texts(positions)
        positions = np.arange(spans.rows)
    columns = [each for each in columns_in_use(spans, positions) if keeps_output or not _tells_output(each)]
    description = f"Spans where {selection.words}" if selection.is_filtered else "Spans"
    return queue_copy(spans, positions, Copy(columns, description), name, into)


def _tells_output(column: Column) -> bool:
    return column.role is ColumnRole.OUTPUT or (column.is_in_metadata and column.path[0] in OF_THE_OUTPUT)
