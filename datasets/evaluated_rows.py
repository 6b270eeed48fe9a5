"""Stored datapoints as evaluators see them."""

from collections.abc import Callable
from functools import cache
from typing import Any

from django.db.models import QuerySet

from datasets import models
from datasets.columns import Column, ColumnRole, Record, ValueType, dig, with_role
from datasets.stored import read_fields
from datasets.value_types import is_given, read_scalar
from hive_sdk import Datapoint


def evaluated_rows(
    version: models.DatasetVersion, stored: QuerySet[models.Datapoint], output: str, *, typed: bool = True
) -> list[tuple[int, Datapoint]]:
    """With their numbers, in order. `typed` gives metadata its columns' numbers and yes/nos in place of text."""
    numbers, inputs, outputs, truths, metadata = read_fields(
        stored, ("number", "inputs", "outputs", "ground_truth", "metadata")
    )
    for column in with_role(version.columns, ColumnRole.METADATA, ColumnRole.SCORE) if typed else ():
        if column.type in (ValueType.NUMBER, ValueType.BOOLEAN):
            _convert(metadata, column)
    logged = [each.get(output) for each in outputs]
    return list(zip(numbers, map(Datapoint, inputs, logged, truths, metadata), strict=True))


def column_skeleton(version: models.DatasetVersion) -> Datapoint:
    """A row that has every column, for checking names against."""

    def names(*roles: ColumnRole) -> Record:
        return {column.name: None for column in with_role(version.columns, *roles)}

    return Datapoint(
        names(ColumnRole.INPUT), None, names(ColumnRole.GROUND_TRUTH), names(ColumnRole.METADATA, ColumnRole.SCORE)
    )


def _convert(records: list[Record], column: Column) -> None:
    above, key, read = column.path[:-1], column.path[-1], _reader(column)
    for record in records:
        holder = dig(record, above) if above else record
        if type(holder) is dict and type(text := holder.get(key)) is str:
            holder[key] = read(text)


def _reader(column: Column) -> Callable[[str], Any]:
    @cache
    def read(text: str) -> Any:
        value = read_scalar(text, column)
        if value is None:
            return text if is_given(text) else None
        return int(value) if type(value) is float and value.is_integer() and column.format not in text else value

    return read
