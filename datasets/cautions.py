"""Texts that are stored as they are, but would score in a way that their owner may not expect."""

import re
from collections.abc import Iterator

from core.text import quoted
from datasets.columns import ColumnRole
from datasets.mapping import Batch

_WHOLE_WITH_POINT = re.compile(r"-?\d+\.0")
_LIST_AS_TEXT = re.compile(r"""\[\s*["'].*["']\s*\]""", re.DOTALL)
_SHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!"}


def cautions_for(batch: Batch) -> Iterator[str]:
    outputs = {name: cells for (role, name), cells in batch.cells.items() if role is ColumnRole.OUTPUT}
    truths = {name: cells for (role, name), cells in batch.cells.items() if role is ColumnRole.GROUND_TRUTH}
    for name, cells in outputs.items():
        if any(isinstance(cell, list) or (isinstance(cell, dict) and "response" not in cell) for cell in cells):
            yield f"{quoted(name)} holds lists or objects, which the built-ins score as JSON text."
    for name, cells in truths.items():
        texts = [cell for cell in cells if isinstance(cell, str)]
        if found := next((text for text in texts if text in _SHEET_ERRORS), None):
            yield f"{quoted(name)} holds the spreadsheet error {found}, which counts as ground truth unless blanked."
        if any(map(_LIST_AS_TEXT.fullmatch, texts)):
            yield f"{quoted(name)} holds a list written as text, which counts as one answer until the column is split."
        for output, said in outputs.items():
            pairs = (sorted(pair, key=len) for pair in zip(said, cells, strict=True) if set(map(type, pair)) == {str})
            if pair := next(((a, b) for a, b in pairs if _WHOLE_WITH_POINT.fullmatch(b) and b[:-2] == a), None):
                yield (
                    f"{quoted(output)} and {quoted(name)} write numbers differently, as in {pair[0]} and {pair[1]}. "
                    "The built-ins compare text; the numeric_match template compares numbers."
                )
