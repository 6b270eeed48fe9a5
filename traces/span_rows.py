"""Spans for the explorer: in the trace list, and under a monitor's figures."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from analysis import wording
from analysis.status import Status
from core.text import shorten
from datasets.columns import cell_text
from datasets.conversations import brief_text
from datasets.models import Datapoint, DatasetVersion
from datasets.row_sets import CELL_CHARACTERS, Cell, TableColumn, VersionRows
from experiments.live.rosters import as_it_stands
from experiments.models import Run
from experiments.run_rows import MOST_SCORE_COLUMNS, RunRows, ScoredMetric
from projects.models import Project
from traces.spans import OUTPUT
from traces.windows import begun_since

INPUT = "input text"
HIDDEN = ("output_field", "span_id", "parent_id", "event_id")
NEWEST_FIRST = "-time"


def duration_text(milliseconds: float) -> str:
    if milliseconds < 999.5:
        return f"{milliseconds:.3g} ms"
    return f"{milliseconds / 1000:,.{2 if milliseconds < 1e5 else 0}f} s"


FORMATS: dict[str, Callable[[Any], str]] = {
    "time": lambda text: text[:19].replace("T", " "),
    "duration_ms": duration_text,
    "cost": wording.dollars,
    "input_tokens": "{:,.0f}".format,
    "output_tokens": "{:,.0f}".format,
}
TITLES = {"time": "time (UTC)", "duration_ms": "duration", "input_tokens": "tokens in", "output_tokens": "out"}


def fact_text(name: str, value: Any) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if name == "spans" else FORMATS.get(name, cell_text)(value)


def input_text(inputs: dict[str, Any]) -> str:
    if len(inputs) == 1 or "messages" in inputs:
        return brief_text(inputs.get("messages") or next(iter(inputs.values())))
    return " · ".join(f"{name}: {brief_text(value)}" for name, value in inputs.items())


def trace_url(project: Project, row: Datapoint) -> str:
    address = reverse("trace", args=[project.slug, row.metadata["trace_id"]])
    return f"{address}?{urlencode({'span': row.metadata['span_id']})}"


def span_columns(columns: list[TableColumn], defaults: tuple[str, ...]) -> list[TableColumn]:
    """The scores and these, then the rest for the menu. Spans name their inputs in many ways, so one column has all."""
    by_key = {column.key: column for column in columns}
    by_key[INPUT] = TableColumn(
        INPUT, "input", "text", "", lambda _, row: Cell(shorten(input_text(row.inputs), CELL_CHARACTERS))
    )
    for name in (*FORMATS, "name"):
        by_key[name] = replace(by_key[name], title=TITLES.get(name, name), cell=_fact_cell(name))
    scores = [by_key.pop(column.key) for column in columns if column.style == "score"]
    first = [replace(by_key.pop(key), is_default=True) for key in defaults]
    return [*scores, *first, *(replace(column, is_default=False) for column in by_key.values())]


def span_details(details: dict[str, Any], row: Datapoint) -> dict[str, Any]:
    texts = [text for text in details["texts"] if not text["absent"] or text["role"] == "output"]
    metadata = [(name, text) for name, text in details["metadata"] if name not in HIDDEN]
    ids = {name: row.metadata[name] for name in ("trace_id", "span_id")}
    return {**details, "texts": texts, "metadata": metadata, **ids}


class SpanRows(VersionRows):
    page, counted_as, default_sort = "traces", "Span", NEWEST_FIRST
    defaults: tuple[str, ...] = ("time", "name", "kind", INPUT, f"{OUTPUT}.length", "model", "duration_ms", "cost")

    def __init__(self, project: Project, spans: DatasetVersion) -> None:
        super().__init__(spans, spans.columns)
        self.project, self.columns = project, span_columns(self.columns, self.defaults)

    def link_of(self, row: Datapoint) -> str:
        return trace_url(self.project, row)

    def details(self, position: int, row: Datapoint) -> dict[str, Any]:
        return span_details(super().details(position, row), row)


class MonitorRows(RunRows):
    counted_as, default_sort = "Span", NEWEST_FIRST

    def __init__(self, run: Run, since: datetime | None = None) -> None:
        """Leaves the run with a snapshot of these rows for its version."""
        run.version = begun_since(as_it_stands(run).version, since)
        super().__init__(run)
        self._set_retired_aside()
        self.columns = span_columns(self.columns, ("time", INPUT, f"{OUTPUT}.length", "name", "model"))

    def _set_retired_aside(self) -> None:
        """They come last, so that no default falls on one. Their errors go unlisted, as no backfill can mend them."""
        own_columns = dict(zip(self.metrics, self.columns, strict=False))
        current = [each for each in self.metrics if not each.metric.scorer.is_retired]
        self.metrics = current + [each for each in self.metrics if each not in current and _has_score(each)]
        self.columns[: len(own_columns)] = [
            replace(own_columns[each], is_default=place < MOST_SCORE_COLUMNS) for place, each in enumerate(self.metrics)
        ]
        self.cause_fields = {each.name: self.cause_fields[each.name] for each in current if each.has_errors}

    def details(self, position: int, row: Datapoint) -> dict[str, Any]:
        return span_details(super().details(position, row), row)


def _has_score(each: ScoredMetric) -> bool:
    return bool((each.measure.statuses == int(Status.SCORED)).any())


def _fact_cell(name: str) -> Callable[[int, Datapoint], Cell]:
    def cell(_: int, row: Datapoint) -> Cell:
        text = shorten(fact_text(name, row.metadata.get(name)), CELL_CHARACTERS)
        if name == "name":
            return Cell(f"✕ {text}", "bad") if row.metadata["status"] == "error" else Cell(text)
        return Cell(text, "faint")

    return cell
