"""Reading a version's datapoints back in bulk."""

from operator import itemgetter
from typing import Any

import msgspec
import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from core.bulk import select_tuples
from datasets.columns import Record
from datasets.models import Datapoint, DatasetVersion
from datasets.readers.base import BATCH_BYTES, BATCH_ROWS

_decode = msgspec.json.Decoder(Record).decode
JSON_FIELDS = ("inputs", "outputs", "ground_truth", "metadata")


def rows_per_read(version: DatasetVersion) -> int:
    return max(1, min(BATCH_ROWS, BATCH_BYTES * version.rows // max(version.size, 1)))


def read_fields(datapoints: QuerySet[Datapoint], fields: tuple[str, ...]) -> list[list[Any]]:
    """A list for each field, in the order of the datapoints' numbers."""
    # They nearly always arrive in order, yet ORDER BY has PostgreSQL sort their texts on disk.
    rows = select_tuples(datapoints, ("number", *fields))
    rows.sort(key=itemgetter(0))
    return [
        [_decode(row[place]) for row in rows] if name in JSON_FIELDS else [row[place] for row in rows]
        for place, name in enumerate(fields, 1)
    ]


def row_numbers(version: DatasetVersion) -> NDArray[np.int64]:
    """The numbers of its datapoints, in order, without reading them."""
    numbers = np.arange(version.start, version.stop)
    if len(numbers) == version.rows:
        return numbers
    retired = Datapoint.objects.filter(dataset_id=version.dataset_id, retired_in__gt=0, retired_in__lte=version.number)
    return np.setdiff1d(numbers, list(retired.values_list("number", flat=True)), assume_unique=True)
