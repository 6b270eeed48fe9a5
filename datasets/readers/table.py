"""From rows of cells to records: finding the header, and passing over what is not data."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from core.errors import Refusal
from core.text import counted, quoted, storable, unused_name
from datasets.columns import Record
from datasets.readers.base import MOST_COLUMNS, BadFile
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
        if known >= 2:
            return number
        is_title = filled <= 2 and _extent(cells) < usual
        better_follows = any(
            _known_names(later) >= known + 2 and len(set(later)) >= _extent(later) and filled < _extent(later)
            for _, later in candidates[place + 1 :]
        )
        if not is_title and not better_follows:
            return number
    return sample[0][0]


def _extent(cells: Sequence[str]) -> int:
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)


def _known_names(cells: Sequence[str]) -> int:
    return sum(map(is_known_name, cells))


def table_records(name: str, unit: str, rows: Iterator[Row], header_row: int, notes: list[str]) -> Iterator[Record]:
    """`unit` is what the rows' numbers count: a line or a row. A `header_row` of 0 is none."""
    header, above = _pass_to_header(name, unit, rows, header_row)
    if above:
        notes.append(
            f"Took {unit} {header_row} as the header, and left out {counted(len(above), unit)} above it, "
            f"beginning {quoted(above[0])}."
        )
    if not header_row:
        rows, header = chain([(1, header)], rows), [f"column {place}" for place in range(1, len(header) + 1)]
    names = _column_names(name, header, notes)
    unnamed = [column for column, cell in zip(names, header, strict=True) if not cell.strip()]
    for cells in _without_totals(_data_rows(name, unit, _without_units(rows, notes), header, notes), notes):
        record = dict(zip(names, cells))  # noqa: B905 - the widths are equal, and checking again is slow.
        for column in unnamed:
            if not record[column].strip():
                del record[column]
        yield record


def _data_rows(name: str, unit: str, rows: Iterator[Row], header: list[str], notes: list[str]) -> Iterator[list[str]]:
    width, extent, left_out = len(header), _extent(header), Counter[str]()
    for number, cells in rows:
        if (not cells or not cells[0].strip()) and is_empty(cells):
            left_out["empty row"] += 1
        elif cells == header and width > 1:
            left_out["repeated header row"] += 1
        elif len(cells) == width:
            yield cells
        elif len(cells) >= extent and is_empty(cells[width:]):
            yield (cells + [""] * width)[:width]
        else:
            raise Refusal(_ragged(name, f"{unit} {number:,}", cells, extent))
    notes.extend(f"Left out {counted(count, what)}." for what, count in left_out.items())


def _without_totals(rows: Iterator[list[str]], notes: list[str]) -> Iterator[list[str]]:
    """The last rows are held back, as they may be totals and averages."""
    held = deque(islice(rows, HELD_ROWS))
    for cells in rows:
        yield held.popleft()
        held.append(cells)
    data, footers = list(held), list[list[str]]()
    while len(data) > 1 and _reads_like_totals(data[-1]):
        footers.insert(0, data.pop())
    # A real row has its texts. A footer leaves blank some column that every row of data fills.
    always_filled = [place for place, column in enumerate(zip(*data, strict=True)) if all(map(str.strip, column))]
    while footers and all(footers[0][place].strip() for place in always_filled):
        data.append(footers.pop(0))
    notes.extend(f"Left out a row of totals at the end: {quoted(' '.join(filter(None, cells)))}." for cells in footers)
    yield from data


def _pass_to_header(name: str, unit: str, rows: Iterator[Row], header_row: int) -> tuple[list[str], list[str]]:
    above: list[str] = []
    for number, cells in rows:
        if not is_empty(cells):
            if number >= header_row:
                return cells, above
            above.append(" ".join(cells).strip()[:100])
    raise Refusal(f"{name} has nothing in or below {unit} {header_row:,}, which was chosen as its header.")


def _column_names(name: str, header: list[str], notes: list[str]) -> list[str]:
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


def _without_units(rows: Iterator[Row], notes: list[str]) -> Iterator[Row]:
    """The rows below the header, less a first one that only gives some columns' units."""
    first = list(islice(rows, 1))
    cells = [cell.strip() for _, row in first for cell in row]
    if "" in cells and any(cells) and all(_UNIT.fullmatch(cell) for cell in cells if cell not in ("", "-")):
        notes.append(f"Left out the row below the header, which holds units: {quoted(' '.join(filter(None, cells)))}.")
        return rows
    return chain(first, rows)


def _reads_like_totals(cells: list[str]) -> bool:
    texts = [cell.strip() for cell in cells if not _FIGURE.fullmatch(cell)]
    return len(texts) == 1 and bool(_TOTALS.fullmatch(texts[0]))


def _ragged(name: str, place: str, cells: list[str], width: int) -> str:
    cause = (
        "The file may be cut short, or a cell may hold a line break without quotes around it."
        if len(cells) < width
        else "A cell may hold the separator without quotes around it."
    )
    return (
        f"{name}, {place}: this row has {counted(len(cells), 'cell')} where the header has {width}. {cause} "
        f"It begins {quoted(cells[0])}."
    )
