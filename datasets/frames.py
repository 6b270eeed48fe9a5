"""A version's frame: its scalar metadata, the lengths of its texts and the hashes by which its rows pair."""

from typing import Any
from uuid import uuid5

import numpy as np
import pandas as pd

from analysis.fields import ALL_ROWS, Rows
from analysis.intervals import Numbers
from analysis.pairing import Hashes, Identity
from core.frame_cache import Cached, cached_frame, store
from datasets.columns import Column, ColumnRole, cell_text
from datasets.frame_builder import FrameBuilder
from datasets.mapping import are_named_alike, cell_hashes
from datasets.models import DatasetVersion
from datasets.stored import Positions, in_steps, read_batch, row_numbers

REVISION = 0  # A version never changes.


def version_frame(version: DatasetVersion) -> pd.DataFrame:
    return cached_frame(version.uid, REVISION, lambda _: _rebuild(version))


def keep_frame(version: DatasetVersion, frame: pd.DataFrame) -> None:
    """For whoever has just made the version, and so has its frame at hand."""
    store(version.uid, Cached(REVISION, frame))


def rows_of(frame: pd.DataFrame, positions: Positions) -> pd.DataFrame:
    return frame.take(positions).reset_index(drop=True)


def identity_of(version: DatasetVersion, beside: DatasetVersion, rows: Rows = ALL_ROWS) -> Identity:
    """What its rows are paired by. Where the two name their inputs alike, it matters which column holds which text."""
    is_named = are_named_alike(version.columns, beside.columns, ColumnRole.INPUT)
    frame, names = (
        version_frame(version),
        ("key_hash", "inputs_hash" if is_named else "unnamed_inputs_hash", "truth_hash"),
    )
    return Identity(np.arange(version.rows)[rows], *(frame[name].to_numpy()[rows] for name in names))


def blank_as_missing(hashes: Hashes) -> Numbers:
    return np.where(hashes == 0, np.nan, hashes)


def text_hashes(version: DatasetVersion, column: Column) -> Any:
    """Equal where a long column's texts are, and NaN where it is blank. Few are ever wanted, so each is read apart."""

    def read(_: object) -> pd.DataFrame:
        batches = (list(map(cell_text, read_batch(version, some).cells_of(column))) for some in in_steps(version))
        hashes = np.concatenate(list(map(cell_hashes, batches)))
        return pd.DataFrame({"hash": blank_as_missing(hashes)})

    return cached_frame(uuid5(version.uid, column.frame_key), REVISION, read)["hash"].to_numpy()


def _rebuild(version: DatasetVersion) -> pd.DataFrame:
    if whole := version.whole:
        return rows_of(version_frame(whole), pd.Index(row_numbers(whole)).get_indexer(pd.Index(row_numbers(version))))
    builder = FrameBuilder(version.columns, infer=False)
    for positions in in_steps(version):
        builder.add(read_batch(version, positions))
    return builder.finish()[1]
