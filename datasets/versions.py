"""What every way of making a version shares."""

from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import Conflict
from core.text import quoted
from datasets.columns import TEXT_FIELDS, ColumnRole
from datasets.mapping import Batch
from datasets.models import Dataset, DatasetVersion, RowList
from datasets.stored import packed

_STORED_ROLES = {**TEXT_FIELDS, ColumnRole.METADATA: "metadata"}
DATAPOINT_FIELDS = ("dataset_id", "number", "key", *_STORED_ROLES.values())


def datapoint_rows(dataset: Dataset, first_number: int, batch: Batch) -> tuple[list[tuple[Any, ...]], int]:
    """Ready to insert, with the characters that they hold."""
    fields = [batch.encoded(role) for role in _STORED_ROLES]
    numbers = range(first_number, first_number + len(batch.keys))
    return list(zip(repeat(dataset.id), numbers, batch.keys, *fields)), sum(sum(map(len, texts)) for texts in fields)


def list_rows(version: DatasetVersion, numbers: NDArray[np.int64]) -> None:
    """For a version whose rows are not just those that it wrote."""
    RowList.objects.create(version=version, numbers=packed(numbers))


def require_latest(dataset: Dataset, version: DatasetVersion) -> None:
    if dataset.current_id != version.id:
        raise Conflict(
            f"{quoted(str(dataset.name))} has changed since version {version.number}, which this was meant for. "
            "Nothing was changed. Open its latest version and try again."
        )
