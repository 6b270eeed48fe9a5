"""Some of a version's rows, for a run. A part is no version of the dataset's own, and goes when its runs do."""

import numpy as np

from core.text import shorten, storable
from datasets.models import DatasetVersion
from datasets.selection import Selection
from datasets.stored import Positions, row_numbers
from datasets.versions import list_rows


def chosen_part(version: DatasetVersion, selection: Selection | None, sample: int | None) -> DatasetVersion:
    """The version itself, if that is all of it."""
    positions, words = np.arange(version.rows), "rows"
    if selection and selection.is_filtered:
        positions, words = selection.positions(), f"rows where {selection.words}"
    if sample and sample < len(positions):
        # The same rows each time, and a smaller sample's among them, so runs pair and judges' replies are reused.
        positions, words = np.sort(np.random.default_rng(0).permutation(positions)[:sample]), f"a sample of the {words}"
    return version if len(positions) == version.rows else part_of(version, positions, words, is_chosen=True)


def part_of(
    version: DatasetVersion, positions: Positions, description: str, *, is_chosen: bool = False
) -> DatasetVersion:
    part = version.dataset.versions.create(
        whole=version.whole or version,  # Never another part, which goes when its own runs do.
        number=version.number,
        start=0,
        stop=0,
        rows=len(positions),
        size=version.size * len(positions) // version.rows,
        schema=version.schema,
        source=shorten(storable(description), 255),
        is_chosen=is_chosen,
        is_listed=True,
        published=True,
    )
    list_rows(part, row_numbers(version)[positions])
    return part
