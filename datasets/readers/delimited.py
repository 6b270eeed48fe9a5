"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from core.errors import Refusal
from datasets.columns import Record
from datasets.readers.base import LONGEST_VALUE, BadFile, Reader, ReadOptions, Source
from datasets.readers.decoding import decoded
from datasets.readers.table import SAMPLE_ROWS, Row, find_header, is_empty, sample_of, table_records

SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "vertical bar"}
SAMPLE_CHARACTERS = 2**20
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\r?\n')

csv.field_size_limit(LONGEST_VALUE)


class DelimitedReader(Reader):
    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self.encoding = options.encoding or "utf-8"
        with decoded(source, self.encoding) as text:
            head = text.read(SAMPLE_CHARACTERS)
        hint = _EXCEL_HINT.match(head)
        given = options.separator or (hint and hint[1])
        if given and (len(given) != 1 or given in '"\r\n'):
            raise Refusal("A separator is one character, such as a comma, a semicolon or a tab.")
        self.hinted = bool(hint)
        self.dialect = max(_dialects([given] if given else SEPARATORS), key=partial(self._fit, head))
        with decoded(source, self.encoding) as text:
            sample = sample_of(self._rows(text, self.dialect))
        if not sample:
            raise BadFile(f"{source.name} is empty.")
        header_row = find_header(sample) if options.header_row is None else options.header_row
        # Only the header can tell a space after each separator from a text that begins with one.
        with decoded(source, self.encoding) as text:
            rows = self._rows(text, {**self.dialect, "skipinitialspace": False})
            header = next((cells for number, cells in rows if number >= header_row and not is_empty(cells)), [])
        self.dialect["skipinitialspace"] = len(header) > 1 and all(cell[:1] == " " for cell in header[1:] if cell)
        self.options = replace(options, separator=self.dialect["delimiter"], header_row=header_row)

    def records(self) -> Iterator[Record]:
        self.notes = [*self.standing_notes]
        with decoded(self.source, self.encoding) as text:
            rows = self._rows(text, self.dialect)
            yield from table_records(self.source.name, "line", rows, self.options.header_row or 0, self.notes)

    def _rows(self, text: io.TextIOBase, dialect: dict[str, Any]) -> Iterator[Row]:
        # Reading a bounded line keeps a file with no line ends from being taken into memory whole.
        reader = csv.reader(iter(partial(text.readline, 4 * LONGEST_VALUE), ""), strict=True, **dialect)
        if self.hinted:
            text.readline()
        first_line = offset = 1 + self.hinted
        try:
            for cells in reader:
                yield first_line, cells
                first_line = reader.line_num + offset
        except csv.Error as error:
            raise _malformed(f"{self.source.name}, line {first_line:,}", error) from error

    def _fit(self, head: str, dialect: dict[str, Any]) -> tuple[float, int]:
        """The share of rows that split into the same number of cells, then that number."""
        widths = Counter[int]()
        with suppress(Refusal):
            for _, cells in islice(self._rows(io.StringIO(head, newline=""), dialect), 4 * SAMPLE_ROWS):
                if not is_empty(cells):
                    widths[len(cells)] += 1
        split = [(count, width) for width, count in widths.items() if width > 1]
        count, width = max(split, default=(0, 0))
        # Counting one row more than was read favours a dialect that did not stop early at an error.
        return count / (widths.total() + 1), width


def _dialects(separators: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Among dialects that fit equally well, the first is taken."""
    for separator in separators:
        yield {"delimiter": separator}
        yield {"delimiter": separator, "skipinitialspace": True}
        if separator == "\t":  # Many programs write tab-separated text with no quoting at all.
            yield {"delimiter": separator, "quoting": csv.QUOTE_NONE}


def _malformed(place: str, error: csv.Error) -> Refusal:
    if "field limit" in str(error):
        return BadFile(f"{place}: a cell is longer than the limit of {LONGEST_VALUE:,} characters.")
    if "end of data" in str(error):
        return BadFile(f"{place}: a quoted cell is never closed. The file may be cut short.")
    return Refusal(f'{place}: a quoted cell has text after its closing quote. Write a quote inside a cell as "".')
