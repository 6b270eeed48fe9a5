"""Excel and Parquet, which are written to a temporary file first: neither can be sent before its end is known."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from core.errors import Refusal
from core.text import quoted
from datasets.columns import ValueType
from datasets.exports.rows import ExportedRows, Heading
from datasets.readers.parquet import duckdb_in_folder, identifier
from datasets.readers.shapes import LIKE_A_FORMULA

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 2**20 - 1, 2**14, 2**15 - 1
EXCEL_DIGITS = 10**15  # It rounds longer whole numbers.
OTHER_FORMATS = "Export it as CSV, JSON Lines or Parquet instead, or filter it first."


def as_workbook(rows: ExportedRows) -> Iterator[bytes]:
    from xlsxwriter import Workbook

    headings = rows.headings()
    for count, limit, what in ((rows.count, EXCEL_ROWS, "rows"), (len(headings), EXCEL_COLUMNS, "columns")):
        if count > limit:
            raise Refusal(f"Excel holds {limit:,} {what}, and this has {count:,}. {OTHER_FORMATS}")
    with tempfile.TemporaryDirectory(prefix="hive-export-") as folder:
        file = Path(folder, "rows.xlsx")
        with Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as workbook:
            sheet, line = workbook.add_worksheet("Rows"), 0
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(headings) - 1, 24)
            for place, heading in enumerate(headings):
                sheet.write_string(0, place, heading.text, workbook.add_format({"bold": True}))
            for columns in rows.tables(headings):
                for cells in zip(*columns, strict=True):
                    _write_row(sheet, line := line + 1, cells, headings)
        yield from _chunks(file)


def as_parquet(rows: ExportedRows) -> Iterator[bytes]:
    headings, encoder = rows.headings(), msgspec.json.Encoder()
    keys, fractional, longest = [f"c{place}" for place in range(len(headings))], set[str](), 2**20
    with duckdb_in_folder() as (database, folder):
        with (folder / "rows.jsonl").open("wb") as lines:
            for columns in rows.tables(headings):
                fractional.update(key for key, cells in zip(keys, columns, strict=True) if float in map(type, cells))
                written = lines.write(encoder.encode_lines([dict(zip(keys, row)) for row in zip(*columns)]))  # noqa: B905
                longest = max(longest, written)
        types = {key: _parquet_type(heading, key in fractional) for key, heading in zip(keys, headings, strict=True)}
        table = database.read_json(lines.name, columns=types, format="newline_delimited", maximum_object_size=longest)
        named = ", ".join(f"{key} AS {identifier(heading.text)}" for key, heading in zip(keys, headings, strict=True))
        # Groups of about 16 MB, since each is held in memory.
        group = max(1, 2**24 * rows.version.rows // max(rows.version.size, 1))
        table.project(named).write_parquet(str(folder / "rows.parquet"), row_group_size=group)
        yield from _chunks(folder / "rows.parquet")


def _parquet_type(heading: Heading, has_fractions: bool) -> str:
    types = {ValueType.NUMBER: "DOUBLE" if has_fractions else "BIGINT", ValueType.BOOLEAN: "BOOLEAN"}
    return types.get(heading.type, "VARCHAR")


def _write_row(sheet: Any, line: int, cells: tuple[Any, ...], headings: list[Heading]) -> None:
    """Never through `write`, which takes a text that begins with = for a formula."""
    for place, cell in enumerate(cells):
        if type(cell) is bool:
            sheet.write_boolean(line, place, cell)
        elif type(cell) is float or (type(cell) is int and abs(cell) < EXCEL_DIGITS):
            sheet.write_number(line, place, cell)
        elif text := "" if cell is None else str(cell):
            # An import takes one apostrophe off such a text, as it cannot know which format it was first saved in.
            text = f"'{text}" if text[0] == "'" and LIKE_A_FORMULA.match(text) else text
            if (length := len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2) > EXCEL_CHARACTERS:
                raise Refusal(
                    f"A cell in Excel holds {EXCEL_CHARACTERS:,} characters, and {quoted(headings[place].text)} "
                    f"has {length:,} in row {line:,}. {OTHER_FORMATS}"
                )
            if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup.
                sheet.write_rich_string(line, place, text[0], text[1], text[2:])
            else:
                sheet.write_string(line, place, text)


def _chunks(file: Path) -> Iterator[bytes]:
    with file.open("rb") as content:
        yield from iter(partial(content.read, 2**20), b"")
