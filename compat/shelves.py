"""Datasets and datapoints as the SDK names them. Each change is a new version of a Hive dataset."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from uuid import uuid4

import numpy as np
from django.db import transaction

from compat.base import Missing, Object
from compat.models import DatasetRecord, Point
from core.errors import Refusal
from core.text import clean_name, quoted, storable, whole_number
from datasets import editing
from datasets.actions import current_version, visible_datasets
from datasets.columns import ColumnRole, with_role
from datasets.frames import version_frame
from datasets.importing import Import
from datasets.mapping import Batch, cell_hashes
from datasets.models import Dataset, DatasetVersion
from datasets.respelling import respell_sent
from datasets.sent_rows import SentFeed, SentRow
from datasets.stored import JSON_FIELDS, Positions, in_steps, read_batch, read_fields
from projects.models import Project

KEPT_IN_METADATA = ("history", "linked_event")


@dataclass
class Shelf:
    """A dataset that the SDK made, which may have no rows yet, or any other."""

    project: Project
    record: DatasetRecord | None
    dataset: Dataset | None

    @property
    def key(self) -> str:
        return self.record.key if self.record else str(self.dataset and self.dataset.id)

    @property
    def name(self) -> str:
        return str(self.dataset.name if self.dataset else self.record and self.record.name)

    @property
    def version(self) -> DatasetVersion | None:
        return (
            current_version(Dataset.objects.select_related("current").get(id=self.dataset.id)) if self.dataset else None
        )


def shelves_of(project: Project) -> list[Shelf]:
    records = DatasetRecord.objects.filter(project=project).select_related("dataset").order_by("id")
    others = visible_datasets(project).filter(record=None).order_by("id")
    return [*(Shelf(project, each, each.dataset) for each in records), *(Shelf(project, None, each) for each in others)]


def find_shelf(project: Project, key: str) -> Shelf | None:
    """By the SDK's id, or by the number in the address of the dataset's page."""
    for shelf in shelves_of(project):
        if key == shelf.key or (shelf.dataset and key == str(shelf.dataset.id)):
            return shelf
    return None


def shelf_of(project: Project, key: str) -> Shelf:
    if shelf := find_shelf(project, key):
        return shelf
    raise Missing("dataset", key)


def free_name(project: Project, name: str) -> str:
    if (name := clean_name(name)) in {each.name for each in shelves_of(project)}:
        raise Refusal(f"There is already a dataset named {quoted(name)}.")
    return name


def new_shelf(project: Project, name: str, description: str) -> Shelf:
    fields = {"key": uuid4().hex, "name": free_name(project, name), "description": storable(description)}
    return Shelf(project, DatasetRecord.objects.create(project=project, **fields), None)


def point_ids(version: DatasetVersion) -> list[str]:
    """Made from each row's own id, so they last through edits."""
    hashes = version_frame(version)["key_hash"]
    if not hashes.is_unique:
        raise Refusal(
            f"Rows of {quoted(str(version.dataset.name))} share ids, which the honeyhive SDK cannot tell apart."
        )
    keys = list(Point.objects.filter(datasets=version.dataset_id).values_list("key", flat=True))
    own = dict(zip(cell_hashes(keys).tolist(), keys, strict=True))
    return [own.get(each) or f"{version.dataset_id}-{each % 2**64:016x}" for each in hashes.tolist()]


def rows_with(project: Project, point_id: str) -> list[tuple[DatasetVersion, int]]:
    """Where a datapoint is: each dataset's latest version, with the position."""
    number, _, digits = point_id.partition("-")
    if point := Point.objects.filter(project=project, key=storable(point_id)).first():
        datasets, wanted = point.datasets.filter(current__isnull=False), int(cell_hashes([point.key])[0])
    elif re.fullmatch("[0-9a-f]{16}", digits):
        datasets = visible_datasets(project).filter(id=whole_number(number))
        wanted = int.from_bytes(bytes.fromhex(digits), signed=True)
    else:
        return []
    versions = map(current_version, datasets.select_related("current"))
    return [
        (each, int(at)) for each in versions for at in np.flatnonzero(version_frame(each)["key_hash"] == wanted)[:1]
    ]


def contents(version: DatasetVersion, positions: Positions | None = None) -> Iterator[Object]:
    for some in in_steps(version, positions):
        for inputs, _, truth, metadata in zip(*read_fields(version, some, JSON_FIELDS), strict=True):
            inputs, truth = (
                {name: cell for name, cell in each.items() if cell is not None} for each in (inputs, truth)
            )
            apart = {"history": metadata.pop("history", None) or [], "linked_event": metadata.pop("linked_event", None)}
            yield {"inputs": inputs, "ground_truth": truth or None, "metadata": metadata or None, **apart}


def add_rows(shelf: Shelf, rows: list[Object], keys: list[str] | None = None) -> list[str]:
    """Returns their ids."""
    into = shelf.version
    feed = _Keyed([_sent_row(each) for each in rows], keys or [uuid4().hex for _ in rows], into)
    with Import(shelf.project, feed, shelf.name, appends=True, is_own=not into) as importing:
        importing.write()
        with transaction.atomic():
            version = importing.publish()
            shelf.dataset = version.dataset
            DatasetRecord.objects.filter(id=shelf.record.id if shelf.record else 0).update(dataset=shelf.dataset)
            for point in Point.objects.filter(project=shelf.project, key__in=keys or []):
                point.datasets.add(shelf.dataset)
    return point_ids(version)[-len(rows) :]


def replace_row(version: DatasetVersion, position: int, content: Object) -> None:
    """Its logged outputs stay."""
    old = read_batch(version, np.array([position]))
    new = next(_Keyed([_sent_row(content)], old.keys, None).batches(0))
    kept = {(role, name): cells if role is ColumnRole.OUTPUT else [None] for (role, name), cells in old.cells.items()}
    # The rest are still as their file spelt them.
    changed = {name: value for name, value in new.metadata[0].items() if value != old.metadata[0].get(name)}
    respell_sent(version.columns, [changed])
    new.metadata[0] |= changed
    editing.edit_row(version, position, Batch(old.keys, kept | new.cells, new.metadata))


def _sent_row(content: Object) -> SentRow:
    metadata = (content.get("metadata") or {}) | {name: content[name] for name in KEPT_IN_METADATA if content.get(name)}
    return SentRow(inputs=content.get("inputs"), ground_truth=content.get("ground_truth"), metadata=metadata)


class _Keyed(SentFeed):
    """Rows with keys of their own, which need not be a column."""

    def __init__(self, rows: list[SentRow], keys: list[str], into: DatasetVersion | None) -> None:
        super().__init__("the honeyhive SDK", iter([rows]), into=into)
        self.keys = keys
        self.columns += with_role(into.columns, ColumnRole.ID) if into else []

    def batches(self, first_number: int) -> Iterator[Batch]:
        for batch in super().batches(first_number):
            yield Batch(self.keys, batch.cells, batch.metadata)
