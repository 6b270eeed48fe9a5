"""Stored datapoints as evaluators see them."""

from collections.abc import Sequence

import numpy as np

from datasets import models
from datasets.columns import ColumnRole, Record, with_role
from datasets.stored import JSON_FIELDS, read_fields, rows_per_read
from datasets.value_types import give_types
from hive_sdk import Datapoint

ROWS_CHECKED = 500


def evaluated_rows(
    version: models.DatasetVersion, positions: Sequence[int], output: str, *, typed: bool = True
) -> list[tuple[int, Datapoint]]:
    """Each with its position. `typed` gives metadata its columns' numbers and yes/nos in place of text."""
    inputs, outputs, truths, metadata = read_fields(version, np.array(positions, np.intp), JSON_FIELDS)
    for column in with_role(version.columns, ColumnRole.METADATA, ColumnRole.SCORE) if typed else ():
        give_types(metadata, column)
    logged = [each.get(output) for each in outputs]
    return list(zip(positions, map(Datapoint, inputs, logged, truths, metadata, strict=True), strict=True))


def first_rows(version: models.DatasetVersion, output: str) -> list[Datapoint]:
    """For checking names against. The very first is made up, and has every column."""
    first = range(min(ROWS_CHECKED, rows_per_read(version), version.rows))
    return [_skeleton(version), *(row for _, row in evaluated_rows(version, first, output, typed=False))]


def _skeleton(version: models.DatasetVersion) -> Datapoint:
    def names(*roles: ColumnRole) -> Record:
        return {column.name: None for column in with_role(version.columns, *roles)}

    return Datapoint(
        names(ColumnRole.INPUT), None, names(ColumnRole.GROUND_TRUTH), names(ColumnRole.METADATA, ColumnRole.SCORE)
    )
