"""Storing a project's spans, finding them again, and adding late data to them."""

from collections.abc import Callable, Iterable
from copy import deepcopy

import numpy as np
from django.db import transaction

from core.bulk import insert_rows, select_sql, select_tuples
from core.errors import Refusal
from core.text import DEEPEST_NESTING, storable
from datasets.columns import Record, depth_of
from datasets.models import DatasetVersion
from datasets.open import writing
from datasets.open.snapshots import Numbers
from datasets.open.writing import Row
from projects.models import Project
from traces.conventions import beside_facts
from traces.models import SpanKey, Traffic
from traces.spans import COLUMNS

KEYS_PER_QUERY = 5000


def traffic_of(project: Project) -> Traffic:
    found = Traffic.objects.select_related("version").filter(project=project)
    if traffic := found.first():
        return traffic
    with transaction.atomic():
        Project.objects.select_for_update(no_key=True).get(id=project.id)
        return found.first() or Traffic.objects.create(project=project, version=writing.open_dataset(project, COLUMNS))


def event_key(event_id: str) -> str:
    return f":{storable(event_id)}"


def keys_of(row: Row) -> list[str]:
    return [row.key, event_key(row.metadata["event_id"])] if "event_id" in row.metadata else [row.key]


def numbers_by_key(version: DatasetVersion, keys: list[str]) -> dict[str, int]:
    """For those that are stored."""
    found: list[tuple[str, int]] = []
    for start in range(0, len(keys), KEYS_PER_QUERY):
        some = keys[start : start + KEYS_PER_QUERY]
        # Django would take longer to build this query than the database to answer it.
        query = f'SELECT "key", number FROM {SpanKey._meta.db_table} WHERE version_id = %s AND "key" IN '
        found += select_sql(f"{query}({', '.join(['%s'] * len(some))})", [version.id, *some])
    return dict(found)


def trace_numbers(version: DatasetVersion, trace_id: str) -> Numbers:
    """Ascending."""
    keys = SpanKey.objects.filter(version=version, key__gt=f"{storable(trace_id)}:", key__lt=f"{storable(trace_id)};")
    found = (
        select_tuples(keys.filter(number__gte=version.start, number__lt=version.stop), ["number"]) if trace_id else []
    )
    return np.sort(np.array(found, np.int64).reshape(-1))


def store(project: Project, rows: Iterable[Row]) -> int:
    """How many were new. Of a span that is sent again, the first stands."""
    version_id, by_key = traffic_of(project).version_id, dict[str, Row]()
    for row in rows:
        by_key.setdefault(row.key, row)
    with transaction.atomic():
        version = writing.locked(version_id)
        known = numbers_by_key(version, [key for row in by_key.values() for key in keys_of(row)])
        new = [row for key, row in by_key.items() if key not in known]
        keys = {key: number for number, row in enumerate(new, version.stop) for key in keys_of(row) if key not in known}
        if new:
            insert_rows(
                SpanKey, ("version_id", "key", "number"), [(version_id, *each) for each in sorted(keys.items())]
            )
            writing.write(version, new, {})
    return len(new)


def amend(project: Project, keys: list[str], change: Callable[[Row], None]) -> Row | None:
    """Change the span that has the first of these keys to be stored, and have monitors score it again."""
    version_id = traffic_of(project).version_id
    with transaction.atomic():
        version = writing.locked(version_id)
        found = numbers_by_key(version, keys)
        for number, row in writing.read_rows(version, [found[key] for key in keys if key in found][:1]).items():
            before = deepcopy(row)
            change(row)
            writing.write(version, [], {} if row == before else {number: row})
            return row
    return None


def attach(row: Row, feedback: Record, ground_truth: Record, metadata: Record) -> None:
    """Key by key. A key that was there before takes its new value."""
    refuse_if_deep([feedback, ground_truth, metadata])
    if feedback:
        row.metadata["feedback"] = row.metadata.get("feedback", {}) | feedback
    row.ground_truth |= ground_truth
    row.metadata |= beside_facts(metadata, row.metadata)


def refuse_if_deep(value: object) -> None:
    if depth_of(value) > DEEPEST_NESTING:
        raise Refusal(f"This is nested more than {DEEPEST_NESTING} levels deep.")
