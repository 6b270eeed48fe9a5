"""Traces for the explorer. Each is its root span, with totals over all its spans."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from django.urls import reverse
from numpy.typing import NDArray

from analysis.fields import Field, FieldKind, Mask, Origin, categories
from analysis.filters import BLANK, Condition, OneOf
from core.memo import Memo
from datasets.columns import Column, ColumnRole, with_role
from datasets.models import Datapoint, DatasetVersion
from datasets.open.blocks import GROUP, Block, block_revision
from datasets.open.snapshots import Frozen, Numbers, frozen_of, snapshot
from datasets.row_sets import Cell, RowSet, TableColumn, VersionRows
from datasets.stored import Positions
from projects.models import Project
from traces.conventions import CALLS
from traces.span_rows import INPUT, SpanRows, fact_text
from traces.spans import FACTS, OUTPUT

SUMMED = ("input_tokens", "output_tokens", "cost")
TOTALS = ("spans", "model", "status", *SUMMED)
OF_THE_TRACE = ("time", "duration_ms", "spans", "status", *SUMMED)
SEVERAL = "several"

_strays = Memo(32 * 2**20, lambda mask: len(mask) + 200)


class Totals:
    """Over these spans, for each of these traces."""

    def __init__(self, spans: Frozen, traces: Numbers) -> None:
        self.spans, self.size, self._found = spans, len(traces), dict[str, Any]()
        places = pd.Index(traces).get_indexer(pd.Index(spans.column(GROUP)))
        self.places = np.where(places < 0, self.size, places)  # One more stands for any other trace.

    def __getitem__(self, name: str) -> Any:
        if name not in self._found:
            self._found[name] = (self._summed(name) if name in SUMMED else self._other(name))[: self.size]
        return self._found[name]

    def any(self, spans: Mask) -> Mask:
        return np.bincount(self.places[spans], minlength=self.size + 1)[: self.size] > 0

    def last_calls(self) -> dict[int, int]:
        """For each trace that has a model call, the position of the last."""
        calls = np.flatnonzero(_fact(self.spans, "kind") == "model")
        calls = calls[np.argsort(_fact(self.spans, "time")[calls], kind="stable")]
        return dict(zip(self.places[calls].tolist(), calls.tolist(), strict=True))

    def _summed(self, name: str) -> NDArray[np.float64]:
        """Of its calls. With none, an agent's figure may be the total of calls that were not sent."""
        values, kinds = _fact(self.spans, name), _fact(self.spans, "kind")
        given = np.flatnonzero(~np.isnan(values))
        places, is_call = self.places[given], np.append(kinds.categories.isin(CALLS), False)[kinds.codes[given]]
        sums = np.full(self.size + 1, np.nan)
        np.fmax.at(sums, places[~is_call], values[given][~is_call])
        sums[places[is_call]] = np.bincount(places[is_call], values[given][is_call], self.size + 1)[places[is_call]]
        return sums

    def _other(self, name: str) -> Any:
        if name == "spans":
            return np.bincount(self.places, minlength=self.size).astype(float)
        values = _fact(self.spans, name)
        if name == "status":
            return categories((~self.any(np.asarray(values == "error"))).astype(np.int8), ("error", "ok"))
        names, given = list(dict.fromkeys([*values.categories, SEVERAL])), values.codes >= 0
        codes = np.full(self.size + 1, -1, np.int32)
        codes[self.places[given]] = values.codes[given]
        codes[self.places[given & (codes[self.places] != values.codes)]] = names.index(SEVERAL)
        return categories(codes, names)


class TraceRows(SpanRows):
    """Totals are worked out for all traces only when a filter or the order needs them."""

    counted_as = "Trace"
    defaults = ("time", "name", INPUT, f"{OUTPUT}.length", "duration_ms", *SUMMED)

    def __init__(self, project: Project, spans: DatasetVersion) -> None:
        super().__init__(project, snapshot(spans, _heads(frozen_of(spans))))
        self.key, self.spans = ("traces", spans.uid), VersionRows(spans, spans.columns)
        self._totals: Totals | None = None
        self.fields.add(Field("spans", FieldKind.NUMBER, Origin.METADATA, lambda: self.totals["spans"]))
        self.columns.insert(
            self.defaults.index("duration_ms"),
            TableColumn("spans", "spans", "value", "In the trace", lambda *_: Cell()),
        )
        self.columns = [
            replace(each, cell=partial(_total_cell, each.key)) if each.key in TOTALS else each for each in self.columns
        ]

    @property
    def totals(self) -> Totals:
        self._totals = self._totals or Totals(frozen_of(self.spans.version), super().values(GROUP))
        return self._totals

    def values(self, frame_key: str) -> Any:
        name = next((name for name in TOTALS if name in FACTS and FACTS[name].frame_key == frame_key), None)
        return self.totals[name] if name else super().values(frame_key)

    def matches(self, condition: Condition, field: Field) -> Mask:
        """By any of its spans, or for a negation by none."""
        if (spans := self.counted_for(field)) is self:
            return condition.matches(field)
        its_own = spans.fields[field.key]
        if not isinstance(condition, OneOf):
            return self.totals.any(condition.matches(its_own))
        found = self.totals.any(
            OneOf(field.key, tuple(each for each in condition.values if each != BLANK)).matches(its_own)
        )
        if BLANK in condition.values:
            found |= ~self.totals.any(~pd.isna(its_own.values))
        return ~found if condition.negated else found

    def counted_for(self, field: Field) -> RowSet:
        return self if field.key in OF_THE_TRACE or field.holding else self.spans

    def spans_of(self, positions: Positions) -> DatasetVersion:
        every = frozen_of(self.spans.version)
        return snapshot(self.version, every.numbers[_among(every.column(GROUP), super().values(GROUP)[positions])])

    def with_texts(self, positions: Positions) -> DatasetVersion:
        """The spans whose texts the list shows for these traces."""
        heads, spans = (
            frozen_of(snapshot(self.version, frozen_of(self.version).numbers[positions])),
            frozen_of(self.spans_of(positions)),
        )
        lengths = [heads.column(each.frame_key) for each in with_role(self.shown, ColumnRole.INPUT, ColumnRole.OUTPUT)]
        numbers, is_bare = heads.numbers.copy(), ~np.logical_or.reduce(lengths)
        for place, call in Totals(spans, heads.column(GROUP)).last_calls().items():
            numbers[place] = spans.numbers[call] if is_bare[place] else numbers[place]
        return snapshot(self.version, np.sort(numbers))

    def search(self, phrase: str) -> Mask:
        return self.totals.any(self.spans.search(phrase))

    def search_is_slow(self, phrase: str) -> bool:
        return self.spans.search_is_slow(phrase)

    def holding(self, column: Column, phrase: str) -> Mask:
        return self.totals.any(self.spans.holding(column, phrase))

    def link_of(self, row: Datapoint) -> str:
        return reverse("trace", args=[self.project.slug, row.metadata["trace_id"]])

    def fetch(self, positions: Positions) -> list[Datapoint]:
        """With the totals in their metadata. A root with no texts shows those of its last model call."""
        rows, spans = super().fetch(positions), self.spans_of(positions)
        totals = Totals(frozen_of(spans), super().values(GROUP)[positions])
        calls = {
            place: at for place, at in totals.last_calls().items() if not (rows[place].inputs or rows[place].outputs)
        }
        for place, call in zip(
            calls, VersionRows(spans, []).fetch(np.array(list(calls.values()), np.intp)), strict=True
        ):
            rows[place].inputs, rows[place].outputs = call.inputs, call.outputs
        for place, row in enumerate(rows):
            row.metadata |= {name: None if pd.isna(total := totals[name][place]) else total for name in TOTALS}
        return rows


def _total_cell(name: str, _: int, row: Datapoint) -> Cell:
    return Cell(fact_text(name, row.metadata[name]), "faint")


def _fact(spans: Frozen, name: str) -> Any:
    return spans.column(FACTS[name].frame_key)


def _among(hashes: Numbers, wanted: Numbers) -> Mask:
    return np.asarray(pd.Index(hashes, copy=False).isin(wanted))


def _heads(spans: Frozen) -> Numbers:
    """One span for each trace: its root or, until that arrives or if another service has it, its earliest."""
    hashes, roots = spans.column(GROUP), np.flatnonzero(_fact(spans, "is_root") == 1)
    if ((ordered := np.sort(hashes[roots]))[1:] == ordered[:-1]).any():
        roots = roots[~pd.Index(hashes[roots]).duplicated()]
    # Nearly every span has its root in its own block, which is worked out once.
    apart = [
        _strays.get(
            (spans.version.uid, number, block.first, block_revision(spans.version, number)), partial(_are_strays, block)
        )[rows]
        for number, (block, rows) in zip(spans.by_block, spans.blocks(), strict=True)
    ]
    strays = np.flatnonzero(np.concatenate([np.zeros(0, bool), *apart]))
    if len(strays := strays[~_among(hashes[strays], ordered[_among(ordered, hashes[strays])])]):
        strays = strays[
            np.argsort(_fact(frozen_of(snapshot(spans.version, spans.numbers[strays])), "time"), kind="stable")
        ]
        roots = np.sort(np.append(roots, strays[~pd.Index(hashes[strays]).duplicated()]))
    return spans.numbers[roots]


def _are_strays(block: Block) -> Mask:
    hashes = block.arrays[GROUP]
    return ~_among(hashes, hashes[block.arrays[FACTS["is_root"].frame_key] == 1])
