"""One case of a comparison, in the table and in the drawer: how its scores moved, and its outputs word by word."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from analysis.fields import Field, Origin
from analysis.pairing import ABSENT, PairBy, Standing
from analysis.word_diff import around_first_change
from core.text import shorten
from datasets.columns import Column, ColumnRole, ValueType, cell_text, loose_name, with_role
from datasets.conversations import brief_text
from datasets.diff_rows import MOST_DIFFED, diff_cells
from datasets.models import Datapoint
from datasets.row_sets import BRIEF_CELL, Cell, TableColumn, VersionRows
from evaluators.presenting import ERROR
from experiments.comparing import Compared, Comparison
from experiments.models import Scorer
from hive_sdk.outcomes import Kind

MOST_SCORE_COLUMNS = 4  # Until the user chooses.
CELL_CHARACTERS = 240
NO_ROW = Cell("no row", "faint")
SIDES = ("Base", "New")


@dataclass(frozen=True)
class Case:
    rows: tuple[Datapoint | None, Datapoint | None]  # The first of each side's.
    explanations: dict[str, str]  # The new side's, by metric.


def case_columns(
    comparison: Comparison, change_keys: dict[str, str], own_keys: dict[str, str], standing_key: str
) -> list[TableColumn]:
    """The keys are those of the fields that sort each column."""
    scores, reasons, ids, inputs, truths, rest = (list[TableColumn]() for _ in range(6))
    for place, metric in enumerate(comparison.metrics):
        name, scorer, hint = metric.name, metric.scored[1].metric.scorer, "Base → new, sorted by the change"
        cell = partial(_change_cell, comparison, metric)
        is_default = place < MOST_SCORE_COLUMNS and not (place and scorer.source == Scorer.Source.GENERATION)
        scores.append(TableColumn(change_keys[name], name, "score", hint, cell, is_default))
        if scorer.can_explain:
            is_first = scorer.source == Scorer.Source.JUDGE and not any(each.is_default for each in reasons)
            title, cell = f"{name}: reason", partial(_reason_cell, name)
            reasons.append(TableColumn(title, title, "wrapped", "In the new run", cell, is_first))
    base, new = comparison.base.source, comparison.new.source
    for column, field in new.field_of.items():
        if column.role is not ColumnRole.OUTPUT:
            is_input = column.role is ColumnRole.INPUT
            twins = [each for each in base.shown if loose_name(each.name) == loose_name(column.name)]
            cell = partial(_text_cell, twins + with_role(base.shown, column.role) * is_input, column)
            # A short ground truth says at a glance which output is right, and takes little room.
            is_brief = column.role is ColumnRole.GROUND_TRUTH and _is_brief(field)
            style = "wrapped" if column.type is ValueType.LONG_TEXT and not is_brief else "value"
            is_default = is_brief or (is_input and not inputs) or column.role is ColumnRole.ID
            shown = TableColumn(own_keys[field.key], column.name, style, column.role.label, cell, is_default)
            (ids if column.role is ColumnRole.ID else inputs if is_input else truths if is_brief else rest).append(
                shown
            )
    lengths = [field for source in (base, new) for field in source.fields.of(Origin.OUTPUT_LENGTH)]
    style = "value" if all(map(_is_brief, lengths)) else "wrapped"
    outputs = [
        TableColumn(f"{side}: output", f"{side}: {name}", style, "Output", partial(_output_cell, comparison, place))
        for place, (side, name) in enumerate(zip(SIDES, comparison.names, strict=True))
        if base.run.output or new.run.output
    ]
    standings = comparison.pairing.standings
    has_changed = bool(comparison.counts[Standing.INPUTS_CHANGED] or comparison.counts[Standing.TRUTH_CHANGED])
    standing = TableColumn(standing_key, "Pairing", "value", "", partial(_standing_cell, standings), has_changed)
    return [*scores, standing, *ids, *inputs, *truths, *outputs, *reasons, *rest]


def case_details(comparison: Comparison, position: int, case: Case) -> dict[str, Any]:
    shown, scores, repeats = [], [], []
    for (arm, side), row in zip(comparison.sides, case.rows, strict=True):
        at = int(side.first[position])
        shown.append(VersionRows.details(arm.source, at, row) if row else {})
        scores.append(arm.source.score_details(at) if row else {})
        repeats.append(0 if side.cases is None else int(np.count_nonzero(side.cases == position)))
    before, after = ([text for text in each.get("texts", ()) if text["role"] != "output"] for each in shown)
    earlier = [text for text in before if text["text"].strip() not in {each["text"].strip() for each in after}]
    outputs = _diff_cells(comparison, case, partial(cell_text, indent=2))
    return {
        **(shown[1] or shown[0]),
        "texts": after + [{**text, "role": f"{text['role']}, in the base"} for text in earlier],
        "standing": comparison.pairing.standings[position],
        "are_averaged": any(arm.run.trials > 1 for arm, _ in comparison.sides),
        "repeats": repeats if max(repeats) > 1 else None,
        "outputs": any(arm.run.output for arm, _ in comparison.sides)
        and [*zip(SIDES, comparison.names, outputs, strict=True)],
        "changes": [
            {
                "name": metric.name,
                "sides": [
                    {**scores[place].get(scored.name, {}), "cell": _score_cell(comparison, metric, place, position)}
                    for place, scored in enumerate(metric.scored)
                ],
            }
            for metric in comparison.metrics
        ],
    }


def _is_brief(lengths: Field) -> bool:
    return bool(0 < lengths.values.max() <= BRIEF_CELL)


def _standing_cell(standings: pd.Categorical, position: int, _: Case) -> Cell:
    return Cell() if standings[position] == Standing.SAME else Cell(str(standings[position]), "error")


def _score_cell(comparison: Comparison, metric: Compared, place: int, position: int) -> Cell:
    scored, first = metric.scored[place], int(comparison.sides[place][1].first[position])
    if first == ABSENT:
        return NO_ROW
    if not pd.isna(value := (metric.base, metric.new)[place].values[position]):
        return replace(scored.cell_of(value, scored.top), bar=None)
    has_label = metric.kind is Kind.LABEL and not pd.isna(scored.measure.values[first])
    return Cell("mixed", "faint") if has_label else scored.cell(first)


def _change_cell(comparison: Comparison, metric: Compared, position: int, _: Case) -> Cell:
    """Here colour is for the change, rather than for passing."""
    before, after = (
        cell if cell is ERROR else Cell(cell.text.lstrip("✓✕ "), "faint")
        for cell in (_score_cell(comparison, metric, place, position) for place in range(2))
    )
    change = 0 if metric.changes is None else np.nan_to_num(metric.changes[position])
    if NO_ROW in (before, after) and comparison.pairing.by is PairBy.NOTHING:
        return after if before == NO_ROW else before
    if before == after and not change:
        return after
    if gain := change * metric.sign:
        return Cell(f"{after.text} {'▲' if gain > 0 else '▼'}", "good" if gain > 0 else "bad", before=before)
    return replace(after, tone=after.tone if after is ERROR else "", before=before)


def _diff_cells(comparison: Comparison, case: Case, as_text: Callable[[Any], str]) -> list[Cell]:
    before, after = (
        as_text(row.outputs.get(arm.run.output)) if row else ""
        for (arm, _), row in zip(comparison.sides, case.rows, strict=True)
    )
    if all(case.rows):
        return diff_cells(before, after)
    return [
        Cell(pieces=[(text, False)]) if row else NO_ROW for row, text in zip(case.rows, (before, after), strict=True)
    ]


def _output_cell(comparison: Comparison, place: int, _: int, case: Case) -> Cell:
    cell = _diff_cells(comparison, case, lambda output: brief_text(output)[:MOST_DIFFED])[place]
    return replace(cell, pieces=cell.pieces and around_first_change(cell.pieces, CELL_CHARACTERS))


def _text_cell(base_columns: list[Column], new_column: Column, _: int, case: Case) -> Cell:
    base, new = case.rows
    cell = new.cell(new_column) if new else base.cell(base_columns[0]) if base and base_columns else None
    return Cell(shorten(brief_text(cell), CELL_CHARACTERS))


def _reason_cell(metric: str, _: int, case: Case) -> Cell:
    return Cell(shorten(case.explanations.get(metric, ""), CELL_CHARACTERS), "faint")
