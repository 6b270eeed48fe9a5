"""A version's frame: its scalar metadata and the lengths of its texts, by datapoint number."""

import pandas as pd

from core.frame_cache import cached_frame
from datasets.columns import TEXT_FIELDS, cells_at, with_role
from datasets.frame_builder import FrameBuilder
from datasets.mapping import Batch
from datasets.models import DatasetVersion
from datasets.stored import read_fields, row_numbers, rows_per_read

REVISION = 0  # A version never changes.


def version_frame(version: DatasetVersion) -> pd.DataFrame:
    return cached_frame(version.uid, REVISION, lambda _: _rebuild(version))


def _rebuild(version: DatasetVersion) -> pd.DataFrame:
    builder, step = FrameBuilder(version.columns, infer=False), rows_per_read(version)
    fields = ("key", "inputs_hash", "metadata", *TEXT_FIELDS.values())
    for start in range(version.start, version.stop, step):
        keys, hashes, metadata, *texts = read_fields(version.datapoints(start, start + step), fields)
        by_role = dict(zip(TEXT_FIELDS, texts, strict=True))
        cells = {
            (column.role, column.name): cells_at(by_role[column.role], (column.name,))
            for column in with_role(version.columns, *TEXT_FIELDS)
        }
        if keys:
            builder.add(Batch(keys, hashes, cells, metadata))
    return builder.finish(row_numbers(version))[1]
