"""Datasets, their versions and their rows."""

from functools import partial
from typing import Annotated, Literal

import numpy as np
from django.db import transaction
from django.http import Http404, HttpResponseBase
from msgspec import Meta

from core.errors import Refusal
from core.purging import delete_on_record
from core.text import clean_name, quoted
from datasets import editing
from datasets.actions import current_version, find_version, rename_dataset, versions_of, visible_datasets
from datasets.api.reading import (
    Filter,
    RowPage,
    RowQuery,
    SortedFilter,
    export,
    records_at,
    records_or_none,
    row_page,
    selected,
)
from datasets.columns import Record
from datasets.diff_rows import DiffRows
from datasets.importing import Import
from datasets.models import Dataset, DatasetVersion
from datasets.reports import dataset_report
from datasets.row_sets import VersionRows
from datasets.sent_rows import SentFeed, SentRow, in_place_of
from datasets.stored import Positions
from hive_sdk.replies import DatasetReport
from projects.api import Name, Number, Page, Paging, ProjectApi, Strict, endpoint
from projects.models import Project

SENT = "Sent by a program"

Version = Annotated[Number, Meta(description="The latest, unless it is given.")] | None
Fingerprint = Annotated[
    str, Meta(pattern="^[0-9a-f]*$", max_length=64, description="Your own hash of the rows, to find them by again.")
]
SentRows = Annotated[list[SentRow], Meta(min_length=1)]


class DatasetSearch(Paging):
    name: Name = ""
    fingerprint: Fingerprint = ""


class VersionQuery(Strict):
    version: Version = None


class DatasetRowQuery(RowQuery):
    version: Version = None


class ChangeQuery(DatasetRowQuery):
    since: Annotated[Number, Meta(description="The version before, unless it is given.")] | None = None


class DatasetExportQuery(SortedFilter):
    version: Version = None


class RowDeletion(Filter):
    version: Annotated[Number, Meta(description="If given, it must still be the latest.")] | None = None


class NewDataset(Strict):
    name: Name
    rows: SentRows
    if_taken: Annotated[
        Literal["new_version", "rename"], Meta(description="What to do if a dataset has this name.")
    ] = "new_version"
    fingerprint: Fingerprint = ""


class MoreRows(Strict):
    rows: SentRows


class DatasetChange(Strict):
    name: Name


def dataset_in(project: Project, dataset_id: int) -> Dataset:
    return visible_datasets(project).select_related("current").get(id=dataset_id)


def version_in(project: Project, dataset_id: int, number: int | None = None) -> DatasetVersion:
    return find_version(dataset_in(project, dataset_id), number)


def _imported(importing: Import) -> DatasetReport:
    with importing:
        importing.write()
        with transaction.atomic():
            return dataset_report(importing.publish())


def _position(version: DatasetVersion, row: int) -> Positions:
    if not 1 <= row <= version.rows:
        raise Http404
    return np.array([row - 1])


class Datasets(ProjectApi):
    @endpoint("list_datasets")
    def get(self, query: DatasetSearch) -> Page[DatasetReport]:
        """Newest first. By `fingerprint`, it lists the versions that were sent with it, latest or not."""
        datasets = visible_datasets(self.project).select_related("current")
        datasets = datasets.filter(name=clean_name(query.name)) if query.name else datasets
        if query.fingerprint:
            sent = DatasetVersion.objects.filter(dataset__in=datasets, fingerprint=query.fingerprint, published=True)
            return self.newest_first(sent.select_related("dataset"), query, dataset_report)
        return self.newest_first(datasets, query, lambda dataset: dataset_report(current_version(dataset)))

    @endpoint("create_dataset", 201, {"name": "Capitals", "rows": [{"inputs": {"country": "Peru"}, "outputs": "Lima"}]})
    def post(self, body: NewDataset) -> DatasetReport:
        """For rows that fit in one request. Send more, or a file, as an upload."""
        name, is_own = clean_name(body.name), body.if_taken == "rename"
        feed = SentFeed(SENT, iter([body.rows]), fingerprint=body.fingerprint)
        return _imported(Import(self.project, feed, name, is_own=is_own))


class OneDataset(ProjectApi):
    @endpoint("get_dataset")
    def get(self, dataset_id: int, query: VersionQuery) -> DatasetReport:
        return dataset_report(version_in(self.project, dataset_id, query.version))

    @endpoint("rename_dataset")
    def patch(self, dataset_id: int, body: DatasetChange) -> DatasetReport:
        return dataset_report(current_version(rename_dataset(dataset_in(self.project, dataset_id), body.name)))

    @endpoint("delete_dataset")
    def delete(self, dataset_id: int) -> None:
        """Its versions and all their runs go with it."""
        dataset = dataset_in(self.project, dataset_id)
        delete_on_record(dataset, f"the dataset {quoted(str(dataset.name))}")


class Versions(ProjectApi):
    @endpoint("list_dataset_versions")
    def get(self, dataset_id: int, query: Paging) -> Page[DatasetReport]:
        return self.newest_first(versions_of(dataset_in(self.project, dataset_id)), query, dataset_report)


class Restore(ProjectApi):
    @endpoint("restore_dataset_version", 201)
    def post(self, dataset_id: int, number: int) -> DatasetReport:
        """Makes a new version with this one's rows."""
        return dataset_report(editing.restore(version_in(self.project, dataset_id, number)))


class Changes(ProjectApi):
    @endpoint("list_dataset_changes")
    def get(self, dataset_id: int, query: ChangeQuery) -> RowPage:
        """The rows that differ between two versions: each one's `change`, and the row `before` and `after`."""
        after = version_in(self.project, dataset_id, query.version)
        source = DiffRows(find_version(after.dataset, query.since or max(1, after.number - 1)), after)

        def records(positions: Positions) -> list[Record]:
            sides = [records_or_none(rows, places[positions]) for rows, places in source.sides]
            changes = source.lines["change"].iloc[positions]
            return [
                {"change": change, "before": old, "after": new}
                for change, old, new in zip(changes, *sides, strict=True)
            ]

        return row_page(self, source, query, records, version=after.number)


class Rows(ProjectApi):
    @endpoint("list_dataset_rows")
    def get(self, dataset_id: int, query: DatasetRowQuery) -> RowPage:
        source = VersionRows(version_in(self.project, dataset_id, query.version))
        return row_page(self, source, query, partial(records_at, source), version=source.version.number)

    @endpoint("append_rows", 201)
    def post(self, dataset_id: int, body: MoreRows) -> DatasetReport:
        """Makes a new version."""
        latest = version_in(self.project, dataset_id)
        feed = SentFeed(SENT, iter([body.rows]), into=latest)
        return _imported(Import(self.project, feed, latest.dataset.name, appends=True))

    @endpoint("delete_rows")
    def delete(self, dataset_id: int, query: RowDeletion) -> DatasetReport:
        """Makes a new version without the rows that match."""
        version = version_in(self.project, dataset_id, query.version)
        if not (selection := selected(VersionRows(version), query)).is_filtered:
            raise Refusal("Say which rows to delete, with `where` or `search`.")
        return dataset_report(editing.delete_rows(version, selection.positions()))


class OneRow(ProjectApi):
    @endpoint("replace_row")
    def put(self, dataset_id: int, row: int, query: VersionQuery, body: SentRow) -> DatasetReport:
        """Makes a new version. Give the `version` that you read the row from, and a change since then is refused."""
        version = version_in(self.project, dataset_id, query.version)
        return dataset_report(editing.edit_row(version, row - 1, in_place_of(version, _position(version, row), body)))

    @endpoint("delete_row")
    def delete(self, dataset_id: int, row: int, query: VersionQuery) -> DatasetReport:
        """Makes a new version, in which the later rows move up."""
        version = version_in(self.project, dataset_id, query.version)
        return dataset_report(editing.delete_rows(version, _position(version, row)))


class Export(ProjectApi):
    @endpoint("export_dataset")
    def get(self, dataset_id: int, ending: str, query: DatasetExportQuery) -> HttpResponseBase:
        version = version_in(self.project, dataset_id, query.version)
        return export(self, VersionRows(version), query, ending, f"{version.dataset.name} v{version.number}")
