"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, Self

from core.errors import Refusal
from datasets.columns import Record
from datasets.readers.base import BadFile, BadRow, Reader, ReadOptions, Source
from datasets.readers.decoding import decoded
from datasets.readers.limits import LONGEST_VALUE, MOST_COLUMNS
from datasets.readers.shapes import is_shaped
from datasets.readers.table import MOST_TITLE_ROWS, SAMPLE_ROWS, Row, find_header, is_empty, sample_of, table_records
from datasets.vocabulary import is_known_name

SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "vertical bar"}
SAMPLE_CHARACTERS = 2**20
WIDEST_SHEET = 16_384  # Excel may save this many cells in a row, nearly all of them blank.
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\r?\n')
_MARKDOWN_RULE = re.compile(r"^ *\|?(?: *:?-{3,}:? *\|)+(?: *:?-{3,}:? *)?\r?$", re.MULTILINE)

csv.field_size_limit(LONGEST_VALUE)


class DelimitedReader(Reader):
    format = "delimited text"

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self.encoding = options.encoding or "utf-8"
        with decoded(source, self.encoding, mends=options.skip_bad_rows) as text:
            head = text.read(SAMPLE_CHARACTERS)
        hint = _EXCEL_HINT.match(head)
        given = options.separator or (hint and hint[1])
        if given and (len(given) != 1 or given in '"\r\n'):
            raise Refusal("A separator is one character, such as a comma, a semicolon or a tab.")
        self.hinted = bool(hint)
        self.dialect = max(_dialects([given] if given else SEPARATORS), key=partial(self._fit, head))
        if not given and self._is_one_column(head):  # Then a comma is just a comma.
            self.dialect = {"delimiter": "\t"}
        if (width := self._fit(head, self.dialect)[1]) > WIDEST_SHEET:  # Before whole rows of them are in memory.
            raise BadFile(f"{source.name} has {width:,} columns or more, and the limit is {MOST_COLUMNS:,}.")
        self.is_markdown = self.dialect["delimiter"] == "|" and bool(_MARKDOWN_RULE.search(head))
        with decoded(source, self.encoding, mends=options.skip_bad_rows) as text:
            sample = sample_of(self._rows(text, self.dialect))
        if not sample:
            raise BadFile(f"{source.name} is empty.")
        header_row = find_header(sample) if options.header_row is None else options.header_row
        # Only the header can tell a space after each separator from a text that begins with one.
        with decoded(source, self.encoding, mends=options.skip_bad_rows) as text:
            rows = self._rows(text, {**self.dialect, "skipinitialspace": False})
            header = next((cells for number, cells in rows if number >= header_row and not is_empty(cells)), [])
        self.dialect["skipinitialspace"] = len(header) > 1 and all(cell[:1] == " " for cell in header[1:] if cell)
        self.options = replace(options, separator=self.dialect["delimiter"], header_row=header_row)

    def plain_records(self) -> Iterator[Record]:
        with decoded(self.source, self.encoding, mends=self.options.skip_bad_rows) as text:
            rows = self._rows(text, self.dialect)
            if self.is_markdown:  # Its cells are padded to line up, and a rule stands under its header.
                rows = (
                    (at, [*map(str.strip, cells)])
                    for at, cells in rows
                    if not _MARKDOWN_RULE.fullmatch("|".join(cells))
                )
            yield from table_records(self, "line", rows)

    def _is_one_column(self, head: str) -> bool:
        """Whether the first line is a column's name, rather than the title of a wider table below it."""
        first = re.split("[\r\n]", head, maxsplit=1)[0]
        if SEPARATORS.keys() & set(first) or not (is_known_name(first) or is_shaped([first])):
            return False
        rows: list[Row] = []
        with suppress(Refusal):
            rows += islice(self._rows(io.StringIO(head, newline=""), self.dialect, strictly=True), 1, MOST_TITLE_ROWS)
        return not any(len(cells) > 1 and any(map(is_known_name, cells)) for _, cells in rows)

    def _lines(self, text: io.TextIOBase) -> Iterator[str]:
        """Reading a bounded line keeps a file with no line ends from being taken into memory whole."""
        for number, line in enumerate(iter(partial(text.readline, LONGEST_VALUE + 2), ""), 1):
            if len(line) > LONGEST_VALUE and len(line.rstrip("\r\n")) > LONGEST_VALUE:
                place = f"{self.source.name}, line {number:,}"
                raise BadFile(f"{place}: the line is longer than the limit of {LONGEST_VALUE:,} characters.")
            yield line

    def _rows(self, text: io.TextIOBase, dialect: dict[str, Any], *, strictly: bool = False) -> Iterator[Row]:
        lines = self._lines(text)
        if self.hinted:
            next(lines, "")
        first_line, kept = 1 + self.hinted, _KeptLines(lines)
        goes_on = self.options.skip_bad_rows and not strictly
        # Tabs with no quoting look like tabs with quoting, until a text begins with a quote.
        is_lenient, width = dialect["delimiter"] == "\t" and not strictly, 0
        while True:
            reader, offset = csv.reader(kept if goes_on or is_lenient else lines, strict=True, **dialect), first_line
            try:
                for cells in reader:
                    yield first_line, cells
                    first_line, width = reader.line_num + offset, len(cells) or width
                    kept.of_row.clear()
                return
            except csv.Error as error:
                place, cause = f"line {first_line:,}", _cause(error)
                line = kept.give_back_all_but_first() if goes_on or is_lenient else ""
                if (
                    is_lenient
                    and len(cells := line.rstrip("\r\n").split("\t")) == width
                    and line.endswith(("\n", "\r"))
                ):
                    yield first_line, cells
                elif goes_on:
                    self.bad_row(place, cause, line)
                else:
                    raise BadRow(f"{self.source.name}, {place}: {cause}") from error
                first_line += 1

    def _fit(self, head: str, dialect: dict[str, Any]) -> tuple[float, int]:
        """The share of rows that split into the same number of cells, then that number."""
        if "escapechar" in dialect and not re.search(r'\\"[^,;|\r\n]', head):  # It would eat a path's backslashes.
            return 0, 0
        widths = Counter[int]()
        with suppress(Refusal):
            for _, cells in islice(self._rows(io.StringIO(head, newline=""), dialect, strictly=True), 4 * SAMPLE_ROWS):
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
        else:
            yield {"delimiter": separator, "escapechar": "\\"}


class _KeptLines:
    """Remembers a row's lines. A stray quote swallows those after it, which must then be read again."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.lines, self.of_row, self.given_back = lines, list[str](), deque[str]()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        self.of_row.append(self.given_back.popleft() if self.given_back else next(self.lines))
        return self.of_row[-1]

    def give_back_all_but_first(self) -> str:
        first, *rest = self.of_row
        self.given_back.extendleft(reversed(rest))
        self.of_row.clear()
        return first


def _cause(error: csv.Error) -> str:
    if "field limit" in str(error):
        return f"a cell is longer than the limit of {LONGEST_VALUE:,} characters, or its quote is never closed."
    if "end of data" in str(error):
        return "a quoted cell is never closed. The file may be cut short."
    return 'a quoted cell has text after its closing quote. Write a quote inside a cell as "".'
