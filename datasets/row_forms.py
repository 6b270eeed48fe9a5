"""One row as a form: a text for each column, and the row that those texts make."""

from contextlib import suppress
from copy import deepcopy
from typing import Any

import msgspec
import numpy as np
from django.http import QueryDict

from core.errors import Refusal
from core.text import DEEPEST_NESTING, quoted
from datasets.columns import TEXT_FIELDS, Column, ColumnRole, cell_text, depth_of, outermost, put
from datasets.mapping import Batch, as_texts, keys_from
from datasets.models import DatasetVersion
from datasets.stored import read_batch

_ORDER = [ColumnRole.ID, *TEXT_FIELDS, ColumnRole.SCORE, ColumnRole.METADATA]


class RowForm:
    """For the row at a position, or for a new one."""

    def __init__(self, version: DatasetVersion, position: int | None, posted: QueryDict) -> None:
        self.version, self.is_new, self.posted = version, position is None, posted
        self.columns = sorted(outermost(version.columns), key=lambda column: _ORDER.index(column.role))
        self.row = Batch([""], {}, [{}]) if position is None else read_batch(version, np.array([position]))

    def fields(self) -> list[dict[str, Any]]:
        found = []
        for place, column in enumerate(self.columns):
            text = self.posted.get(f"cell-{place}", self._shown(column))
            lines = min(10, text.count("\n") + 1 + len(text) // 70 + (column.role in TEXT_FIELDS))
            found.append({"name": f"cell-{place}", "column": column, "text": text, "lines": lines})
        return found

    def changed_row(self) -> Batch | None:
        """None if nothing was changed. A cell that was not touched stays exactly as it was."""
        row, is_changed = deepcopy(self.row), False
        for field in self.fields():
            column, text = field["column"], _as_typed(field["text"])
            if text != _as_typed(self._shown(column)) or (self.is_new and column.role in TEXT_FIELDS):
                is_changed |= bool(text) or not self.is_new
                if column.role is ColumnRole.ID:
                    row.keys = [text]
                elif column.role in TEXT_FIELDS:
                    row.cells[column.role, column.name] = as_texts([self._value(column, text)])
                else:
                    put(row.metadata[0], column.path, self._value(column, text))
        if (has_id := any(column.role is ColumnRole.ID for column in self.columns)) or self.is_new:
            row.keys = keys_from(row.keys if has_id else None, self.version.dataset.next_number, 1)
        return row if is_changed else None

    def _shown(self, column: Column) -> str:
        return cell_text(self.row.cells_of(column)[0], indent=2)

    def _value(self, column: Column, text: str) -> Any:
        was_json = isinstance(self.row.cells_of(column)[0], dict | list)
        if column.holds_json and (column.is_in_metadata or text.lstrip().startswith(("[", "{"))):
            with suppress(ValueError, RecursionError):
                if depth_of(value := msgspec.json.decode(text)) < DEEPEST_NESTING:
                    return value
            if was_json and text.lstrip().startswith(("[", "{")):
                raise Refusal(f"{quoted(column.name)} held JSON, and what you typed is not valid JSON.")
        return text


def _as_typed(text: str) -> str:
    """As it comes back from a browser's text box, which changes line ends and NUL."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")
