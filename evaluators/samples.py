"""Real rows for the editor's test pane."""

import json
import random
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.bulk import select_tuples
from core.errors import Refusal
from core.text import listed
from datasets import models
from datasets.actions import current_version, visible_datasets
from datasets.columns import ColumnRole, names_with_role, with_role
from datasets.evaluated_rows import evaluated_rows
from datasets.models import DatasetVersion
from datasets.open.snapshots import snapshot
from hive_sdk import Datapoint
from projects.models import Project

MOST_DATASETS = 50
TRAFFIC = "traffic"  # Its key among the sources.
RECENT_TRAFFIC = 2000  # Spans.
EXAMPLE = Datapoint(
    inputs={"question": "Where is order 10482?"},
    outputs="Order 10482 ships tomorrow. We will email you a tracking link.",
    ground_truth={"expected": "It ships tomorrow."},
    metadata={"topic": "shipping"},
)


@dataclass(frozen=True)
class RowSource:
    """One output column of one dataset."""

    key: str
    label: str
    version: DatasetVersion
    output: str

    def latest(self) -> Datapoint:
        return self.at(self.version.rows)

    def at(self, place: int) -> Datapoint:
        return evaluated_rows(self.version, [(place - 1) % self.version.rows], self.output)[0][1]

    def sample(self, count: int, seed: int | None = None) -> list[tuple[int, Datapoint]]:
        """Rows by their place in the dataset, from 1."""
        positions = sorted(random.Random(seed).sample(range(self.version.rows), min(count, self.version.rows)))
        return [(position + 1, row) for position, row in evaluated_rows(self.version, positions, self.output)]


def row_sources(project: Project) -> list[RowSource]:
    """The most recent first."""
    sources = list(map(_traffic, DatasetVersion.objects.filter(dataset__project=project, is_open=True, rows__gt=0)))
    for dataset in visible_datasets(project).select_related("current").order_by("-current__written_at")[:MOST_DATASETS]:
        version = current_version(dataset)
        outputs = names_with_role(version.columns, ColumnRole.OUTPUT)
        for place, output in enumerate(outputs or [""]):
            label = f"{dataset.name}: {output}" if len(outputs) > 1 else str(dataset.name)
            sources.append(RowSource(f"{dataset.id}-{place}", label, version, output))
    return sorted(sources, key=lambda source: source.version.written_at, reverse=True)


def _traffic(version: DatasetVersion) -> RowSource:
    """Its latest rows that have an output, if any has."""
    (output,) = with_role(version.columns, ColumnRole.OUTPUT)
    latest = np.arange(max(version.start, version.stop - RECENT_TRAFFIC), version.stop)
    stored = models.Datapoint.objects.filter(dataset_id=version.dataset_id, number__gte=latest[0]).exclude(outputs={})
    answered = np.sort([number for (number,) in select_tuples(stored, ["number"])])
    return RowSource(TRAFFIC, "Recent traffic", snapshot(version, answered if len(answered) else latest), output.name)


def find_source(project: Project, key: str | None) -> RowSource:
    """With no key, the most recent."""
    if source := next((each for each in row_sources(project) if key in (None, each.key)), None):
        return source
    raise Refusal("There is no such dataset in this project. Upload a file first.")


def datapoint_text(row: Datapoint) -> str:
    """It stays text in the browser, whose JSON parser would round long integers."""
    return json.dumps(row.parts, indent=2, ensure_ascii=False)


def parse_datapoint(text: str) -> Datapoint:
    try:
        parts: Any = json.loads(text, parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"The datapoint is not valid JSON: {error}.") from error
    if isinstance(parts, dict) and "ground_truths" in parts:
        parts.setdefault("ground_truth", parts.pop("ground_truths"))
    if not isinstance(parts, dict) or parts.keys() - EXAMPLE.parts.keys():
        raise Refusal(f"A datapoint is an object with these keys and no others: {listed(EXAMPLE.parts)}.")
    for name, value in parts.items():
        if name != "outputs" and not isinstance(value, dict):
            raise Refusal(f'The datapoint\'s {name} must be an object by column name, such as {{"question": "…"}}.')
    return Datapoint(**parts)
