"""From rows of cells to records: finding the header, and passing over what is not data."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise

from core.errors import Refusal
from core.text import counted, quoted, storable, unused_name
from datasets.columns import Record
from datasets.readers.base import CODE_FENCE, BadFile, Reader
from datasets.readers.limits import MOST_COLUMNS
from datasets.readers.log import Log
from datasets.readers.shapes import is_shaped
from datasets.vocabulary import is_known_name

# A row's number as the user would look for it (a line, or a sheet's row), and its cells.
Row = tuple[int, list[str]]

SAMPLE_ROWS = 60
MOST_TITLE_ROWS = 20
HELD_ROWS = 20
_TOTALS = re.compile(
    r"(grand |overall )?(totals?|sum|average|avg|mean|median|overall|gesamt|summe)( \w+)?[:.]?", re.IGNORECASE
)
_UNIT = re.compile(r"[(\[]?(ms|s|sec|seconds|min|%|[$€£]|usd|eur|gbp|tokens|chars|words|points|pts)[)\]]?", re.I)
_FIGURE = re.compile(r"[-+\d.,%$€£\s]*")


def is_empty(cells: Sequence[str]) -> bool:
    return not any(cell.strip() for cell in cells)


def sample_of(rows: Iterator[Row]) -> list[Row]:
    return list(islice((row for row in rows if not is_empty(row[1])), SAMPLE_ROWS))


def find_header(sample: list[Row]) -> int:
    """The number of the first row that is not a title, export details or a line of group names."""
    extents = Counter(_extent(cells) for _, cells in sample)
    usual = max(extents, key=lambda extent: (extents[extent], extent))
    candidates = sample[:MOST_TITLE_ROWS]
    for place, (number, cells) in enumerate(candidates):
        filled, known = sum(1 for cell in cells if cell.strip()), _known_names(cells)
        if known >= 2 or (filled == len(cells) and is_shaped(cells)):
            return number
        is_title = filled <= 2 and _extent(cells) < usual
        better_follows = any(
            _known_names(later) >= known + 2 and len(set(later)) >= _extent(later) and filled < _extent(later)
            for _, later in candidates[place + 1 :]
        )
        # Details such as "Exported by, Bob" are as wide as a table of two columns.
        is_detail = (
            usual == 2
            and known < 2
            and any(
                _known_names(later) == 2 == _extent(later) and at > earlier + 1
                for (earlier, _), (at, later) in pairwise(candidates[place:])
            )
        )
        if not (is_title or better_follows or is_detail):
            return number
    return sample[0][0]


def _extent(cells: Sequence[str]) -> int:
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)


def _known_names(cells: Sequence[str]) -> int:
    return sum(map(is_known_name, cells))


def table_records(reader: Reader, unit: str, rows: Iterator[Row]) -> Iterator[Record]:
    """`unit` is what the rows' numbers count: a line or a row."""
    name, log, header_row = reader.source.name, reader.log, reader.options.header_row or 0
    number, header = _pass_to_header(reader, unit, rows)
    if not header_row:
        rows, header = chain([(number, header)], rows), [f"column {place}" for place in range(1, len(header) + 1)]
    names = column_names(name, header, log.notes)
    unnamed = [column for column, cell in zip(names, header, strict=True) if not cell.strip()]
    if is_shaped(names):  # An export holds nothing but its rows.
        data = _data_rows(reader, unit, rows, header)
    else:
        data = _without_totals(_data_rows(reader, unit, _without_units(rows, unit, log), header), unit, log)
    for _, cells in data:
        record = dict(zip(names, cells))  # noqa: B905 - the widths are equal, and checking again is slow.
        for column in unnamed:
            if not record[column].strip():
                del record[column]
        yield record


def _data_rows(reader: Reader, unit: str, rows: Iterator[Row], header: list[str]) -> Iterator[Row]:
    width, extent = len(header), _extent(header)
    for row in rows:
        number, cells = row
        if (not cells or not cells[0].strip()) and is_empty(cells):
            reader.log.left_out(f"{unit} {number:,}", "with nothing in any cell", "")
        elif cells == header and width > 1:
            reader.log.left_out(f"{unit} {number:,}", "repeating the header", _joined(cells))
        elif len(cells) == width and (width > 1 or not CODE_FENCE.fullmatch(cells[0])):
            yield row
        elif len(cells) == 1 and CODE_FENCE.fullmatch(cells[0]):
            reader.log.left_out(f"{unit} {number:,}", "with only a Markdown fence", cells[0])
        elif len(cells) >= extent and is_empty(cells[width:]):
            yield number, (cells + [""] * width)[:width]
        elif len(cells) < extent and reader.options.pad_short_rows:
            reader.log.note_row("Took the missing last cells as blank in {}", f"{unit} {number:,}", _joined(cells))
            yield number, (cells + [""] * width)[:width]
        else:
            reader.bad_row(f"{unit} {number:,}", _ragged(cells, extent), _joined(cells))


def _joined(cells: list[str]) -> str:
    return " | ".join(filter(None, cells))


def _without_totals(rows: Iterator[Row], unit: str, log: Log) -> Iterator[Row]:
    """The last rows are held back, as they may be totals and averages."""
    held = deque(islice(rows, HELD_ROWS))
    for row in rows:
        yield held.popleft()
        held.append(row)
    data, footers = list(held), list[Row]()
    while len(data) > 1 and _reads_like_totals(data[-1][1]):
        footers.insert(0, data.pop())
    # A real row has its texts. A footer leaves blank some column that every row of data fills.
    columns = zip(*(cells for _, cells in data), strict=True)
    always_filled = [place for place, column in enumerate(columns) if all(map(str.strip, column))]
    while footers and all(footers[0][1][place].strip() for place in always_filled):
        data.append(footers.pop(0))
    for number, cells in footers:
        log.left_out(f"{unit} {number:,}", "of totals at the end", _joined(cells))
    yield from data


def _pass_to_header(reader: Reader, unit: str, rows: Iterator[Row]) -> Row:
    header_row = reader.options.header_row or 0
    for number, cells in rows:
        if not is_empty(cells):
            if number >= header_row:
                return number, cells
            reader.log.left_out(f"{unit} {number:,}", "above the header", _joined(cells))
    raise Refusal(
        f"{reader.source.name} has nothing in or below {unit} {header_row:,}, which was chosen as its header."
    )


def column_names(name: str, header: list[str], notes: list[str]) -> list[str]:
    if _extent(header) > MOST_COLUMNS:
        raise BadFile(f"{name} has {_extent(header):,} columns, and the limit is {MOST_COLUMNS:,}.")
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        wanted = " ".join(storable(cell).split()) or f"column {place}"
        given = unused_name(wanted, names)
        if given != wanted:
            notes.append(f"Column {place} repeats the name {quoted(wanted)}, and is called {quoted(given)}.")
        names[given] = None
    return list(names)


def _without_units(rows: Iterator[Row], unit: str, log: Log) -> Iterator[Row]:
    """The rows below the header, less a first one that only gives some columns' units."""
    first = list(islice(rows, 1))
    cells = [cell.strip() for _, row in first for cell in row]
    if "" in cells and any(cells) and all(_UNIT.fullmatch(cell) for cell in cells if cell not in ("", "-")):
        log.left_out(f"{unit} {first[0][0]:,}", "of units below the header", _joined(cells))
        return rows
    return chain(first, rows)


def _reads_like_totals(cells: list[str]) -> bool:
    texts = [cell.strip() for cell in cells if not _FIGURE.fullmatch(cell)]
    return len(texts) == 1 and bool(_TOTALS.fullmatch(texts[0]))


def _ragged(cells: list[str], width: int) -> str:
    cause = (
        "The file may be cut short, or a cell may hold a line break without quotes around it. "
        "If rows just leave out their blank last cells, pad short rows (in a command, --pad-short-rows)."
        if len(cells) < width
        else "A cell may hold the separator without quotes around it."
    )
    return (
        f"this row has {counted(len(cells), 'cell')} where the header has {width}. {cause} "
        f"It begins {quoted(cells[0])}."
    )
