"""Traces for the explorer. Each is its root span, with totals over all its spans."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from django.urls import reverse
from numpy.typing import NDArray

from analysis.fields import Field, FieldKind, Mask, Origin, categories
from datasets.columns import Column
from datasets.models import Datapoint, DatasetVersion
from datasets.open.blocks import GROUP
from datasets.open.snapshots import frozen_of, snapshot
from datasets.row_sets import Cell, TableColumn, VersionRows
from datasets.stored import Positions
from projects.models import Project
from traces.conventions import CALLS
from traces.span_rows import INPUT, SpanRows, fact_text
from traces.spans import FACTS, OUTPUT

SUMMED = ("input_tokens", "output_tokens", "cost")
SEVERAL = "several"


class TraceRows(SpanRows):
    """Until its root arrives, or if another service has it, a trace's earliest span stands for it."""

    counted_as = "Trace"
    defaults = ("time", "name", INPUT, f"{OUTPUT}.length", "duration_ms", "input_tokens", "output_tokens", "cost")

    def __init__(self, project: Project, spans: DatasetVersion) -> None:
        self.spans, self.totals = VersionRows(spans, spans.columns), dict[str, Any]()
        traces, distinct = pd.factorize(self.spans.values(GROUP))
        heads = _heads(traces, len(distinct), self._of_spans("is_root") == 1, self._of_spans)
        is_head = np.zeros(len(traces), bool)
        is_head[heads] = True
        self.traces = (np.cumsum(is_head) - 1)[heads][traces]  # For each span, its trace's position.
        super().__init__(project, snapshot(spans, frozen_of(spans).numbers[is_head]))
        self.key = "traces", spans.uid
        count = self.fields.add(Field("spans", FieldKind.NUMBER, Origin.METADATA, partial(self._total, "spans")))
        self.columns = [
            replace(each, cell=partial(self._cell, each.key)) if each.key in (*SUMMED, "model", "status") else each
            for each in self.columns
        ]
        self.columns.insert(4, TableColumn(count.key, "spans", "value", "In the trace", partial(self._cell, "spans")))

    def values(self, frame_key: str) -> Any:
        name = next((name for name in (*SUMMED, "model", "status") if FACTS[name].frame_key == frame_key), None)
        return self._total(name) if name else super().values(frame_key)

    def search(self, phrase: str) -> Mask:
        return self._any(self.spans.search(phrase))

    def search_is_slow(self, phrase: str) -> bool:
        return self.spans.search_is_slow(phrase)

    def holding(self, column: Column, phrase: str) -> Mask:
        return self._any(self.spans.holding(column, phrase))

    def link_of(self, row: Datapoint) -> str:
        return reverse("trace", args=[self.project.slug, row.metadata["trace_id"]])

    def fetch(self, positions: Positions) -> list[Datapoint]:
        """A root with no texts shows those of its last model call, and one whose child failed is marked."""
        rows = super().fetch(positions)
        wanted = np.zeros(self.size, bool)
        wanted[positions] = True
        members = np.flatnonzero(wanted[self.traces])
        calls = members[np.asarray(self._of_spans("kind")[members] == "model")] if len(members) else members
        last_calls = dict(zip(self.traces[calls].tolist(), calls.tolist(), strict=True))
        failed = set(self.traces[members[np.asarray(self._of_spans("status")[members] == "error")]].tolist())
        bare = [
            (row, last_calls[at])
            for at, row in zip(positions.tolist(), rows, strict=True)
            if at in last_calls and not (row.inputs or row.outputs)
        ]
        for (row, _), call in zip(bare, self.spans.fetch(np.array([at for _, at in bare], np.intp)), strict=True):
            row.inputs, row.outputs = call.inputs, call.outputs
        for position, row in zip(positions.tolist(), rows, strict=True):
            row.metadata |= {"error": ""} if position in failed and "error" not in row.metadata else {}
        return rows

    def _of_spans(self, name: str) -> Any:
        return self.spans.values(FACTS[name].frame_key)

    def _any(self, spans: Mask) -> Mask:
        found = np.zeros(self.size, bool)
        found[self.traces[spans]] = True
        return found

    def _total(self, name: str) -> Any:
        if name not in self.totals:
            self.totals[name] = self._summed(name) if name in SUMMED else self._other_total(name)
        return self.totals[name]

    def _summed(self, name: str) -> NDArray[np.float64]:
        values, kinds = self._of_spans(name), self._of_spans("kind")
        given = np.flatnonzero(~np.isnan(values))
        traces, is_call = self.traces[given], np.append(kinds.categories.isin(CALLS), False)[kinds.codes[given]]
        sums = np.full(self.size, np.nan)
        sums[traces[~is_call]] = 0
        np.maximum.at(
            sums, traces[~is_call], values[given][~is_call]
        )  # It may be the total of calls that were not sent.
        sums[traces[is_call]] = np.bincount(traces[is_call], values[given][is_call], self.size)[traces[is_call]]
        return sums

    def _other_total(self, name: str) -> Any:
        if name == "spans":
            return np.bincount(self.traces, minlength=self.size).astype(float)
        values = self._of_spans(name)
        if name == "status":
            return categories((~self._any(np.asarray(values == "error"))).astype(np.int8), ("error", "ok"))
        names, given = list(dict.fromkeys([*values.categories, SEVERAL])), values.codes >= 0
        codes = np.full(self.size, -1, np.int32)
        codes[self.traces[given]] = values.codes[given]
        codes[self.traces[given & (codes[self.traces] != values.codes)]] = names.index(SEVERAL)
        return categories(codes, names)

    def _cell(self, name: str, position: int, _row: object) -> Cell:
        value = self._total(name)[position]
        return Cell("" if pd.isna(value) else f"{value:,.0f}" if name == "spans" else fact_text(name, value), "faint")


def _heads(traces: NDArray[np.intp], count: int, is_root: Mask, of_spans: Any) -> NDArray[np.intp]:
    heads = np.full(count, -1)
    heads[traces[is_root]] = np.flatnonzero(is_root)
    if len(rootless := np.flatnonzero(heads[traces] < 0)):
        latest_first = rootless[np.argsort(of_spans("time")[rootless])[::-1]]
        heads[traces[latest_first]] = latest_first
    return heads
