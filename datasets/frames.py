"""A version's frame: its scalar metadata, the lengths of its texts and the hashes by which its rows pair."""

from typing import Any
from uuid import uuid5

import numpy as np
import pandas as pd

from core.frame_cache import cached_frame
from datasets.columns import TEXT_FIELDS, Column, cell_text, cells_at, with_role
from datasets.frame_builder import FrameBuilder
from datasets.mapping import Batch, cells_hash
from datasets.models import DatasetVersion
from datasets.stored import read_fields, row_numbers, rows_per_read

REVISION = 0  # A version never changes.


def version_frame(version: DatasetVersion) -> pd.DataFrame:
    return cached_frame(version.uid, REVISION, lambda _: _rebuild(version))


def text_hashes(version: DatasetVersion, column: Column) -> Any:
    """Equal where a long column's texts are, and NaN where it is blank. Few are ever wanted, so each is read apart."""

    def read(_: object) -> pd.DataFrame:
        field, step, parts = TEXT_FIELDS.get(column.role, "metadata"), rows_per_read(version), []
        for start in range(version.start, version.stop, step):
            (records,) = read_fields(version.datapoints(start, start + step), (field,))
            texts = map(cell_text, cells_at(records, column.path if field == "metadata" else (column.name,)))
            parts.append(np.array([cells_hash(text) if text.strip() else np.nan for text in texts], np.float64))
        return pd.DataFrame({"hash": np.concatenate(parts)})

    return cached_frame(uuid5(version.uid, f"{column.role} {column.name}"), REVISION, read)["hash"].to_numpy()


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
