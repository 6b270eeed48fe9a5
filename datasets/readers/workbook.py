"""Excel and OpenDocument workbooks."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from core.errors import Refusal
from core.text import choices_hint, listed, quoted
from datasets.columns import Record
from datasets.readers.base import BadFile, Reader, ReadOptions, Source
from datasets.readers.limits import LARGEST_WORKBOOK
from datasets.readers.number_formats import UnreadableFormats, formats_by_row, shown
from datasets.readers.table import Row, find_header, sample_of, table_records


class WorkbookReader(Reader):
    format = "a workbook"

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self.rows_read, self.knows_merges = 0, True
        try:
            self.sheet = self._choose_sheet(self._open())
        except PasswordError as error:
            raise BadFile(f"{source.name} is protected by a password. Save a copy without one.") from error
        except (CalamineError, zipfile.BadZipFile) as error:
            if "Cell limit" in str(error):
                raise BadFile(
                    f"{source.name} has a sheet that spans more than the limit of 100 million cells. "
                    "Look for a stray cell far from the table, or save the table as CSV."
                ) from error
            raise BadFile(f"{source.name} is not a workbook that can be opened. It may be cut short.") from error
        sample = sample_of(self._rows())
        if not sample:
            refusal = Refusal if options.sheet else BadFile
            raise refusal(f"{source.name} has nothing on its sheet {quoted(self.sheet.name)}.")
        header_row = find_header(sample) if options.header_row is None else options.header_row
        self.options = replace(options, sheet=self.sheet.name, header_row=header_row)

    def plain_records(self) -> Iterator[Record]:
        if others := [name for name in self.sheets if name != self.sheet.name]:
            self.log.notes.append(f"Read the sheet {quoted(self.sheet.name)}, and not {listed(others)}.")
        try:
            formats = formats_by_row(self.source.file, self.sheet.name)
        except UnreadableFormats:
            formats = None
            self.log.notes.append("Read the numbers in full, as this workbook's number formats cannot be read.")
        return table_records(self, "row", self._rows(formats))

    def bytes_read(self) -> int:
        return self.source.size * self.rows_read // (self.sheet.total_height + 1)

    def _open(self) -> CalamineWorkbook:
        file = self.source.file
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                self.knows_merges = "content.xml" not in archive.namelist()  # Not of OpenDocument's.
                if self.knows_merges and not any(name.startswith("xl/") for name in archive.namelist()):
                    raise BadFile(f"{self.source.name} is a ZIP archive, and not a workbook. Unpack it first.")
                if sum(member.file_size for member in archive.infolist()) > LARGEST_WORKBOOK:
                    raise BadFile(
                        f"{self.source.name} unpacks to more than the limit of {LARGEST_WORKBOOK >> 30} GB. "
                        "Save it as CSV."
                    )
        file.seek(0)
        return CalamineWorkbook.from_filelike(file)

    def _choose_sheet(self, workbook: CalamineWorkbook) -> CalamineSheet:
        """The one asked for, or else the largest: notes and summaries often come before the data."""
        worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.sheets = [sheet.name for sheet in worksheets]
        if wanted := self.options.sheet:
            names = [name for name in self.sheets if name.casefold() == wanted.casefold()]
            if not names:
                raise Refusal(f"{self.source.name} has no sheet {quoted(wanted)}. {choices_hint(wanted, self.sheets)}")
        else:
            names = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
            if not names:
                raise BadFile(f"{self.source.name} has no sheet of cells.")
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=self.knows_merges) for name in names)
        return max(sheets, key=lambda sheet: sheet.height * sheet.width)

    def _rows(self, formats: Iterator[list[str]] | None = None) -> Iterator[Row]:
        if self.sheet.height:
            merged, spanning = self._merged_downwards(), dict[int, tuple[str, int]]()
            left = (self.sheet.start or (0, 0))[1]
            rows: Iterator[Any] = self.sheet.iter_rows(preserve_errors=True)
            for number, cells in enumerate(rows, 1):
                self.rows_read = number
                texts = [cell if type(cell) is str else _shown(cell) for cell in cells]
                if formats:
                    its_formats = next(formats, [])[left:]
                    for column, (cell, form) in enumerate(zip(cells, its_formats, strict=False)):
                        if type(cell) in (int, float) and form != "General":
                            texts[column] = shown(texts[column], form)
                for column, last in merged.get(number, ()):
                    spanning[column] = texts[column], last
                for column, (text, last) in list(spanning.items()):
                    texts[column] = text
                    if number >= last:
                        del spanning[column]
                yield number, texts

    def _merged_downwards(self) -> dict[int, list[tuple[int, int]]]:
        """A cell merged over several rows belongs to each of them. By first row: its column and its last row."""
        merged, left = defaultdict(list), (self.sheet.start or (0, 0))[1]
        for (top, column), (bottom, _) in self.sheet.merged_cell_ranges if self.knows_merges else ():
            if bottom > top and 0 <= column - left < self.sheet.width:
                merged[top + 1].append((column - left, bottom + 1))
        return merged


def _shown(cell: Any) -> str:
    """A cell as Excel's General format shows it, with dates in ISO form."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else f"{cell:.15g}"
    if isinstance(cell, datetime):
        return cell.date().isoformat() if cell.time() == time() else cell.isoformat(" ")
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell).total_seconds()), 60)
        return f"{'-' * (cell < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, date | time):
        return cell.isoformat()
    return cell.value if isinstance(cell, CellError) else str(cell)
