"""One trace as a tree of spans, with their timings and scores."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from datasets.columns import cell_text
from datasets.models import DatasetVersion
from datasets.open.snapshots import frozen_of
from datasets.row_sets import Cell
from datasets.stored import in_steps, read_fields
from evaluators.presenting import ERROR, SKIPPED
from experiments.live.rosters import members
from experiments.metrics import named_metrics, with_metrics
from experiments.models import Run, Score
from experiments.run_rows import stored_cell
from projects.models import Project

MOST_DRAWN = 2000
DEEPEST_DRAWN = 12
THINNEST = 0.6


@dataclass(eq=False)
class Node:
    number: int
    span_id: str
    parent_id: str
    facts: dict[str, Any]
    start: float  # In milliseconds since 1970.
    depth: int = 0
    left: float = 0  # In percent of the trace's time.
    width: float = 0
    scores: list[dict[str, Any]] = field(default_factory=list)

    @property
    def indent(self) -> int:
        return min(self.depth, DEEPEST_DRAWN)

    @property
    def end(self) -> float:
        return self.start + float(self.facts.get("duration_ms") or 0)


def tree_of(spans: DatasetVersion) -> list[Node]:
    """Depth first, siblings by their start. A span with no parent here, or that is its own ancestor, is a root."""
    metadata = (each for some in in_steps(spans) for each in read_fields(spans, some, ("metadata",))[0])
    nodes = [
        Node(
            number,
            its["span_id"],
            its.get("parent_id", ""),
            its,
            datetime.fromisoformat(its["time"]).timestamp() * 1000,
        )
        for number, its in zip(frozen_of(spans).numbers.tolist(), metadata, strict=True)
    ]
    nodes.sort(key=lambda node: node.start)
    children, ids = defaultdict(list), {node.span_id for node in nodes}
    for node in nodes:
        children[node.parent_id].append(node)
    first = nodes[0].start
    length = (max(node.end for node in nodes) - first) or 1
    placed: dict[int, Node] = {}
    for root in sorted(nodes, key=lambda node: node.parent_id in ids):
        waiting = [(root, 0)]
        while waiting:
            node, depth = waiting.pop()
            if node.number not in placed:
                node.depth, placed[node.number] = depth, node
                node.left = min(100 * (node.start - first) / length, 100 - THINNEST)
                node.width = max(100 * (node.end - node.start) / length, THINNEST)
                waiting += [(child, depth + 1) for child in reversed(children[node.span_id])]
    return list(placed.values())


def add_scores(project: Project, nodes: list[Node]) -> None:
    """Those that the sender attached, and then the monitors'."""
    by_number = {node.number: node for node in nodes}
    for node in nodes:
        for group in ("metrics", "feedback"):
            for name, value in node.facts.get(group, {}).items():
                origin = "feedback" if group == "feedback" else "sent with the span"
                node.scores.append({"name": name, "cell": Cell(cell_text(value)), "origin": origin, "value": value})
    for number, score in monitor_scores(project, list(by_number)):
        by_number[number].scores.append(score)


def monitor_scores(project: Project, numbers: list[int]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each with its span's number."""
    for run in with_metrics(Run.objects.filter(project=project, source=Run.Source.TRAFFIC)):
        names = {named.metric.id: named.name for named in named_metrics(run)}
        metrics = {metric.id: metric for scorer in run.scorers.all() for metric in scorer.metrics.all()}
        its_own = members(run, among=np.array(numbers, np.int64)).tolist()
        for score in (
            Score.objects.filter(metric__in=metrics, number__in=its_own).select_related("reply").order_by("metric_id")
        ):
            score.metric = metrics[score.metric_id]
            cell, value = stored_cell(score)
            shown = {
                "name": names.get(score.metric_id) or score.metric.scorer.name,
                "cell": cell,
                "value": value,
                "origin": run.name,
                "link": run.get_absolute_url(),
                "reasons": [*filter(None, [cell is ERROR and score.text, score.explanation])],
                "reply": score.reply,
                "is_skipped": cell is SKIPPED,
            }
            yield score.number, shown
