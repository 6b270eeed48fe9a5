"""The routes for datasets and datapoints."""

from typing import Any
from uuid import uuid4

import numpy as np
from django.db import transaction

from compat.base import CompatApi, Missing, Object, OfProject, given, refuse_any
from compat.models import DatasetRecord, Point
from compat.shelves import (
    Shelf,
    add_rows,
    contents,
    find_shelf,
    free_name,
    new_shelf,
    point_ids,
    replace_row,
    rows_with,
    shelf_of,
    shelves_of,
)
from core import audit
from core.errors import Refusal
from core.purging import delete_on_record
from core.text import listed, quoted, storable
from datasets import editing
from datasets.actions import rename_dataset
from datasets.columns import keys_of
from datasets.models import DatasetVersion
from projects.api import Strict, endpoint
from projects.models import Project
from traces.storing import refuse_if_deep

POINT = "dp_"


class DatasetFields(OfProject, kw_only=True):
    dataset_id: str | None = None
    name: str | None = None
    description: str | None = None
    datapoints: list[str] | None = None
    type: str | None = None  # Hive's datasets serve every purpose.
    pipeline_type: str | None = None
    saved: bool | None = None
    linked_evals: list[str] | None = None
    metadata: Object | None = None


class DatasetQuery(OfProject, kw_only=True):
    dataset_id: str | None = None
    name: str | None = None
    type: str | None = None


class Mapping(Strict):
    inputs: list[str] | None = None
    ground_truth: list[str] | None = None
    history: list[str] | None = None


class Records(OfProject, kw_only=True):
    data: list[Object]
    mapping: Mapping


class PointFields(OfProject, kw_only=True):
    inputs: Object | None = None
    ground_truth: Object | None = None
    history: list[Object] | None = None
    metadata: Object | None = None
    linked_event: str | None = None
    linked_datasets: list[str] | None = None
    linked_evals: list[str] | None = None


class PointQuery(OfProject, kw_only=True):
    datapoint_ids: list[str] = []
    dataset_name: str | None = None


class Datasets(CompatApi):
    @endpoint("list_datasets")
    def get(self, query: DatasetQuery) -> Object:
        found = [find_shelf(self.project, query.dataset_id)] if query.dataset_id else shelves_of(self.project)
        reports = [_report(each) for each in found if each and query.name in (None, each.name)]
        return {"testcases" if self.is_old else "datasets": reports}

    @endpoint("create_dataset")
    def post(self, body: DatasetFields) -> Object:
        refuse_any(body, "linked_evals", "metadata", "dataset_id")
        with transaction.atomic():
            shelf = new_shelf(self.project, body.name or f"Dataset {uuid4().hex[:6]}", body.description or "")
            _link(shelf, body.datapoints or [])
        return {"inserted": True, "result": {"insertedId": shelf.key}}

    @endpoint("change_dataset")
    def put(self, body: DatasetFields) -> Object:
        refuse_any(body, "linked_evals", "metadata")
        shelf = shelf_of(self.project, body.dataset_id or "")
        with transaction.atomic():
            name = shelf.name if body.name in (None, shelf.name) else free_name(self.project, str(body.name))
            if shelf.dataset:
                rename_dataset(shelf.dataset, name)
            record = shelf.record or DatasetRecord(project=self.project, dataset=shelf.dataset, key=shelf.key)
            record.name = name
            record.description = record.description if body.description is None else storable(body.description)
            record.save()
            shelf.record = record
            if body.datapoints is not None:
                unwanted = set(_ids(shelf)) - set(body.datapoints)
                _link(shelf, body.datapoints)
                _unlink(shelf, unwanted)
        return {"result": _report(shelf)}

    @endpoint("delete_dataset")
    def delete(self, query: DatasetQuery) -> Object:
        """Its runs go with it, as in Hive."""
        shelf = shelf_of(self.project, query.dataset_id or "")
        if owner := shelf.dataset or shelf.record:
            delete_on_record(owner, f"the dataset {quoted(str(owner.name))}")
        return {"result": {"id": query.dataset_id}}


class DatasetRows(CompatApi):
    @endpoint("add_datapoints")
    def post(self, dataset_id: str, body: Records) -> Object:
        """Columns that are not mapped become metadata."""
        shelf, roles = shelf_of(self.project, dataset_id), given(body.mapping)
        mapped = [name for names in roles.values() for name in names]
        if lacking := [name for name in mapped if name not in keys_of(body.data)]:
            raise Refusal(f"No row has the column {listed(lacking)}.")
        rows = [
            {
                **{
                    role: {name: record.get(name) for name in roles.get(role, ())}
                    for role in ("inputs", "ground_truth")
                },
                "history": [turn for name in roles.get("history", ()) for turn in _turns(name, record.get(name))],
                "metadata": {name: value for name, value in record.items() if name not in mapped},
            }
            for record in body.data
        ]
        return {"inserted": True, "datapoint_ids": add_rows(shelf, rows)}


class DatasetRow(CompatApi):
    @endpoint("remove_datapoint")
    def delete(self, dataset_id: str, datapoint_id: str) -> Object:
        if datapoint_id not in _ids(shelf := shelf_of(self.project, dataset_id)):
            raise Missing("datapoint in that dataset named", datapoint_id)
        _unlink(shelf, {datapoint_id})
        return {"dereferenced": True, "message": "The dataset has a new version without it."}


class Datapoints(CompatApi):
    @endpoint("list_datapoints")
    def get(self, query: PointQuery) -> Object:
        if not query.dataset_name:
            if not query.datapoint_ids:
                raise Refusal("Give `datapoint_ids` or a `dataset_name`.")
            return {"datapoints": [_point(self.project, each) for each in query.datapoint_ids]}
        shelves = [each for each in shelves_of(self.project) if each.name == query.dataset_name]
        if not shelves:
            raise Missing("dataset", query.dataset_name)
        version, wanted = shelves[0].version, set(query.datapoint_ids)
        pairs = zip(point_ids(version), contents(version), strict=True) if version else ()
        return {"datapoints": [_shown(key, content, version) for key, content in pairs if not wanted or key in wanted]}

    @endpoint("create_datapoint")
    def post(self, body: PointFields) -> Object:
        refuse_any(body, "linked_evals")
        refuse_if_deep(content := {name: value for name, value in given(body).items() if name != "linked_datasets"})
        with transaction.atomic():
            point = Point.objects.create(project=self.project, key=POINT + uuid4().hex, content=content)
            for key in body.linked_datasets or ():
                _link(shelf_of(self.project, key), [point.key])
        return {"inserted": True, "result": {"insertedId": point.key, "insertedIds": [point.key]}}


class OneDatapoint(CompatApi):
    @endpoint("get_datapoint")
    def get(self, datapoint_id: str) -> Object:
        return {"datapoint": [_point(self.project, datapoint_id)]}

    @endpoint("change_datapoint")
    def put(self, datapoint_id: str, body: PointFields) -> Object:
        refuse_any(body, "linked_evals")
        refuse_if_deep(content := _point(self.project, datapoint_id) | given(body))
        with transaction.atomic():
            for version, position in rows_with(self.project, datapoint_id):
                replace_row(version, position, content)
            Point.objects.filter(project=self.project, key=datapoint_id).update(content=content)
            for key in body.linked_datasets or ():
                _link(shelf_of(self.project, key), [datapoint_id])
        return {"updated": True, "result": {"modifiedCount": 1}}

    @endpoint("delete_datapoint")
    def delete(self, datapoint_id: str) -> Object:
        _point(self.project, datapoint_id)
        with transaction.atomic():
            for version, position in rows_with(self.project, datapoint_id):
                editing.delete_rows(version, np.array([position]))
            Point.objects.filter(project=self.project, key=datapoint_id).delete()
            audit.record(f"Deleted the datapoint {quoted(datapoint_id)}")
        return {"deleted": True}


def _ids(shelf: Shelf) -> list[str]:
    return point_ids(version) if (version := shelf.version) else []


def _report(shelf: Shelf) -> Object:
    description = shelf.record.description if shelf.record else ""
    return {"id": shelf.key, "name": shelf.name, "description": description, "datapoints": _ids(shelf)}


def _point(project: Project, point_id: str) -> Object:
    """As a dataset has it now, if one does."""
    for version, position in rows_with(project, point_id)[:1]:
        return _shown(point_id, next(contents(version, np.array([position]))), version)
    if point := Point.objects.filter(project=project, key=storable(point_id)).first():
        return _shown(point_id, point.content, None) | {"created_at": point.created_at}
    raise Missing("datapoint", point_id)


def _shown(point_id: str, content: Object, version: DatasetVersion | None) -> Object:
    blank: Object = {"inputs": {}, "history": [], "ground_truth": None, "metadata": None, "linked_event": None}
    return {**blank, **content, "id": point_id, "_id": point_id, "created_at": version and version.written_at}


def _link(shelf: Shelf, ids: list[str]) -> None:
    """A row of another dataset is copied, and the copy has an id of its own."""
    present = set(_ids(shelf))
    if new := [each for each in dict.fromkeys(ids) if each not in present]:
        keys = [each if each.startswith(POINT) else uuid4().hex for each in new]
        add_rows(shelf, [_point(shelf.project, each) for each in new], keys)


def _unlink(shelf: Shelf, ids: set[str]) -> None:
    if ids and (version := shelf.version):
        editing.delete_rows(version, np.flatnonzero([each in ids for each in point_ids(version)]))


def _turns(column: str, cell: Any) -> list[Object]:
    if isinstance(cell, list) and all(isinstance(turn, dict) for turn in cell):
        return cell
    return [] if cell is None else [cell if isinstance(cell, dict) else {column: cell}]
