"""Stored datapoints as evaluators see them."""

from collections.abc import Sequence

import numpy as np

from datasets import models
from datasets.columns import ColumnRole, Record, with_role
from datasets.stored import JSON_FIELDS, read_fields
from datasets.value_types import give_types
from hive_sdk import Datapoint


def evaluated_rows(
    version: models.DatasetVersion, positions: Sequence[int], output: str, *, typed: bool = True
) -> list[tuple[int, Datapoint]]:
    """Each with its position. `typed` gives metadata its columns' numbers and yes/nos in place of text."""
    inputs, outputs, truths, metadata = read_fields(version, np.array(positions, np.intp), JSON_FIELDS)
    for column in with_role(version.columns, ColumnRole.METADATA, ColumnRole.SCORE) if typed else ():
        give_types(metadata, column)
    logged = [each.get(output) for each in outputs]
    return list(zip(positions, map(Datapoint, inputs, logged, truths, metadata), strict=True))


def column_skeleton(version: models.DatasetVersion) -> Datapoint:
    """A row that has every column, for checking names against."""

    def names(*roles: ColumnRole) -> Record:
        return {column.name: None for column in with_role(version.columns, *roles)}

    return Datapoint(
        names(ColumnRole.INPUT), None, names(ColumnRole.GROUND_TRUTH), names(ColumnRole.METADATA, ColumnRole.SCORE)
    )
