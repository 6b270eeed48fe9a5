"""CSV and JSON Lines, which are sent as they are made."""

import codecs
from collections.abc import Iterator
from typing import Any

import msgspec

from datasets.columns import cell_text
from datasets.exports.rows import ExportedRows
from datasets.readers.shapes import LIKE_A_FORMULA


def as_json_lines(rows: ExportedRows) -> Iterator[bytes]:
    return map(msgspec.json.Encoder().encode_lines, rows.records())


def as_csv(rows: ExportedRows) -> Iterator[bytes]:
    """With a byte-order mark, without which Excel garbles all but ASCII."""
    headings = rows.headings()
    yield codecs.BOM_UTF8 + _lines([[heading.text] for heading in headings])
    yield from map(_lines, rows.tables(headings))


def _lines(columns: list[list[Any]]) -> bytes:
    # The csv module looks at each character twice, and takes longer than all the rest of an export.
    cells = (list(map(_cell, column)) for column in columns)
    return "\r\n".join([*map(",".join, zip(*cells, strict=True)), ""]).encode()


def _cell(cell: Any) -> str:
    """Every text is in quotes, so a spreadsheet that takes another separator finds no formula inside one."""
    if type(cell) is not str:
        return "0" if type(cell) is float and not cell else cell_text(cell)
    text = cell.replace('"', '""')
    return f'"{text}"' if cell[:1].isalnum() or not LIKE_A_FORMULA.match(cell) else f'"\'{text}"'
