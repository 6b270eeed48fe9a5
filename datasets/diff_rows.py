"""The rows that differ between two versions, for the explorer."""

from functools import partial
from typing import Any

from analysis.fields import Field, FieldKind, Fields, Mask, Origin, category_counts
from analysis.pairing import ABSENT
from analysis.word_diff import Pieces, around_first_change, word_diff
from core.text import shorten
from datasets.columns import Column, ColumnRole, cell_text, with_role
from datasets.conversations import brief_text
from datasets.diffs import Change, column_changes, row_changes
from datasets.models import Datapoint, DatasetVersion
from datasets.row_sets import CELL_CHARACTERS, Cell, RowSet, TableColumn, VersionRows
from datasets.stored import Positions

MOST_DIFFED = 4000  # Characters of a cell that the table compares. The drawer compares more.
MOST_SHOWN = 3  # Changed columns of a row in the table.
_TONES = {Change.ADDED: "good", Change.REMOVED: "bad", Change.CHANGED: ""}

Twins = tuple[Datapoint | None, Datapoint | None]


class DiffRows(RowSet):
    page = "dataset"
    counted_as = "#"

    def __init__(self, before: DatasetVersion, after: DatasetVersion) -> None:
        self.lines, self.changes = row_changes(before, after), column_changes(before, after)
        self.key, self.size, self.groupings = (before.uid, after.uid), len(self.lines), {}
        self.sides = [
            (VersionRows(version), self.lines[side].to_numpy())
            for version, side in ((before, "before"), (after, "after"))
        ]
        self.fields = Fields(
            Field(name, FieldKind.CATEGORY, Origin.STATUS, lambda name=name: self.lines[name].values, label)  # type: ignore[misc]
            for name, label in (("change", "row"), ("columns", "what changed"))
        )
        self.counts = dict(zip(Change, category_counts(self.fields["change"].values).tolist(), strict=True))
        named = with_role([new for _, new in self.changes.shared], ColumnRole.ID, ColumnRole.INPUT, ColumnRole.OUTPUT)
        shown = [twins for twins in self.changes.shared if twins[1] in named[:2]] or self.changes.shared[:1]
        self.columns = [
            TableColumn("change", "Change", "value", "", self._change_cell),
            *(
                TableColumn(f"{new.name}: text", new.name, "text", "", partial(_text_cell, old, new))
                for old, new in shown
            ),
            TableColumn("columns", "In", "value", "", self._columns_cell),
            TableColumn("before", f"Version {before.number}", "wrapped", "", partial(self._diff_cell, 0)),
            TableColumn("after", f"Version {after.number}", "wrapped", "", partial(self._diff_cell, 1)),
        ]

    def search(self, phrase: str) -> Mask:
        before, after = (source.search(phrase)[places] & (places != ABSENT) for source, places in self.sides)
        found: Mask = before | after
        return found

    def search_is_slow(self, phrase: str) -> bool:
        return any(source.search_is_slow(phrase) for source, _ in self.sides)

    def fetch(self, positions: Positions) -> list[Twins]:
        before, after = (source.fetch_any(places[positions]) for source, places in self.sides)
        return list(zip(before, after, strict=True))

    def details(self, position: int, row: Twins) -> dict[str, Any]:
        side = int(row[1] is not None)
        (source, places), datapoint = self.sides[side], row[side]
        assert datapoint is not None
        titles = [f"version {each.version.number}" for each, _ in self.sides]
        return {
            **source.details(int(places[position]), datapoint),
            "number": int(places[position]) + 1,
            "standing": self.lines["change"][position],
            "diffs": [
                list(zip([new.name] * 2, titles, diff_cells(before, after), strict=True))
                for new, before, after in self._differences(position, row)
            ],
        }

    def _differences(self, position: int, row: Twins) -> list[tuple[Column, str, str]]:
        before, after = row
        if not (before and after):
            return []
        texts = ((new, cell_text(before.cell(old)), cell_text(after.cell(new))) for old, new in self.changes.shared)
        return [each for each in texts if f", {each[0].name}, " in f", {self.lines['columns'][position]}, "]

    def _change_cell(self, position: int, _: Twins) -> Cell:
        change = Change(self.lines["change"][position])
        place = self.lines["before" if change is Change.REMOVED else "after"][position] + 1
        return Cell(f"row {place:,} {change}", _TONES[change])

    def _columns_cell(self, position: int, row: Twins) -> Cell:
        return Cell(", ".join(column.name for column, _, _ in self._differences(position, row)), "faint")

    def _diff_cell(self, side: int, position: int, row: Twins) -> Cell:
        differences, cell = self._differences(position, row), Cell()
        pieces: Pieces = []
        for column, before, after in differences[:MOST_SHOWN]:
            cell = diff_cells(before[:MOST_DIFFED], after[:MOST_DIFFED])[side]
            pieces += [(f"{' · ' * bool(pieces)}{column.name}: ", False)] * (len(differences) > 1)
            pieces += around_first_change(cell.pieces or [], CELL_CHARACTERS // min(len(differences), MOST_SHOWN))
        return Cell(tone=cell.tone, pieces=pieces)


def diff_cells(before: str, after: str) -> list[Cell]:
    return [
        Cell(tone=tone, pieces=pieces)
        for tone, pieces in zip(("removed", "added"), word_diff(before, after), strict=True)
    ]


def _text_cell(old: Column, new: Column, _: int, row: Twins) -> Cell:
    before, after = row
    return Cell(shorten(brief_text(after.cell(new) if after else before and before.cell(old)), CELL_CHARACTERS))
