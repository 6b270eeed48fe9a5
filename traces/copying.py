"""Adding spans to a dataset."""

from datasets.columns import ColumnRole
from datasets.models import Dataset, Upload
from datasets.open.snapshots import columns_in_use
from datasets.rewrites import Copy
from datasets.row_sets import VersionRows
from datasets.selection import Selection
from datasets.tasks import queue_copy


def copy_spans(selection: Selection, name: str, into: Dataset | None, *, keeps_output: bool) -> Upload:
    assert isinstance(selection.source, VersionRows)
    spans, positions = selection.source.version, selection.positions()
    columns = [each for each in columns_in_use(spans, positions) if keeps_output or each.role is not ColumnRole.OUTPUT]
    description = f"Spans where {selection.words}" if selection.is_filtered else "Spans"
    return queue_copy(spans, positions, Copy(columns, description), name, into)
