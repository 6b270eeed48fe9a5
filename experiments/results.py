"""The outputs that a run made: storing them, and reading them back beside their rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
from django.db.models import F, QuerySet

from core.bulk import insert_rows, select_tuples
from core.text import shorten, storable
from datasets.columns import Column, ColumnRole, cell_text
from datasets.evaluated_rows import evaluated_rows
from datasets.readers.base import BATCH_BYTES
from datasets.stored import numbered, rows_per_read
from experiments.models import Result, Run
from hive_sdk import Datapoint
from hive_sdk.outcomes import Failure

LONGEST_ERROR = 2000
NO_OUTPUT = "No output: "  # Begins the error that each evaluator gets, without being called, for a failed call.
OUTPUT = Column("outputs", ("outputs",), ColumnRole.OUTPUT, holds_json=True)
_FIELDS = ("run_id", "number", "output", "length", "error", "reply_id", "trace_id")
_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder().decode


@dataclass(slots=True)
class Made:
    """What one call gave."""

    slot: int
    output: Any = None
    error: str | None = None
    reply_id: int | None = None
    is_cut_off: bool = False
    trace_id: str | None = None


def with_generated_output(columns: list[Column]) -> list[Column]:
    """A dataset's columns as a run that makes its own outputs sees them. Logged scores are of other outputs."""
    return [*(each for each in columns if each.role not in (ColumnRole.OUTPUT, ColumnRole.SCORE)), OUTPUT]


def columns_of(run: Run) -> list[Column]:
    return with_generated_output(run.version.columns) if run.generates else run.version.columns


def store_results(run_id: int, results: Sequence[Made]) -> dict[str, Any]:
    """Call it in a transaction, and there update the run with what this returns."""
    lengths = [len(cell_text(each.output)) for each in results]
    rows = [
        (
            run_id,
            each.slot,
            None if each.output is None else _encode(each.output).decode(),
            length,
            None if each.error is None else storable(shorten(each.error, LONGEST_ERROR)),
            each.reply_id,
            each.trace_id,
        )
        for each, length in zip(results, lengths, strict=True)
    ]
    insert_rows(Result, _FIELDS, rows)
    return {
        "output_size": F("output_size") + sum(lengths),
        "cut_off": F("cut_off") + sum(each.is_cut_off for each in results),
    }


def results_at(run: Run, slots: Sequence[int]) -> QuerySet[Result]:
    """These, and perhaps a few between them."""
    return Result.objects.filter(numbered(slots), run=run)


def read_results(run: Run, slots: Sequence[int]) -> dict[int, Made]:
    """By slot, for those that have come."""
    found = select_tuples(results_at(run, slots), ("number", "output", "error", "reply_id")) if slots else []
    return {slot: Made(slot, output and _decode(output), error, reply_id) for slot, output, error, reply_id in found}


def trials_of(run: Run, positions: Iterable[int]) -> list[list[Made]]:
    """For each row, its trials that have come."""
    slots = [range(position * run.trials, (position + 1) * run.trials) for position in positions]
    found = read_results(run, [slot for some in slots for slot in some])
    return [[found[slot] for slot in some if slot in found] for some in slots]


def shown_output(trials: list[Made]) -> Any:
    """The one that stands for its row: the first that did not fail."""
    return next((each.output for each in trials if each.error is None), None)


def slots_per_read(run: Run) -> int:
    return max(1, min(rows_per_read(run.version), BATCH_BYTES * max(run.received, 1) // max(run.output_size, 1)))


def datapoints_at(run: Run, slots: Sequence[int], *, typed: bool = True) -> list[tuple[int, Datapoint]]:
    """By slot, with the logged output if the run scores one."""
    if run.trials == 1:
        return evaluated_rows(run.version, slots, "" if run.generates else run.output, typed=typed)
    rows = evaluated_rows(run.version, [slot // run.trials for slot in slots], "", typed=typed)
    return [(slot, row) for slot, (_, row) in zip(slots, rows, strict=True)]


def with_outputs(run: Run, rows: list[tuple[int, Datapoint]]) -> Sequence[tuple[int, Datapoint | Failure]]:
    """Where a call failed, the failure takes the row's place."""
    if not run.generates:
        return rows
    made = read_results(run, [slot for slot, _ in rows])
    return [
        (slot, replace(row, outputs=result.output) if result.error is None else no_output(result.error))
        for slot, row in rows
        if (result := made.get(slot))  # It lacks one only if it is being deleted.
    ]


def no_output(error: str) -> Failure:
    return Failure(NO_OUTPUT + error, whole=True)
