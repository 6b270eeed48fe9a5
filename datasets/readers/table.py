"""From rows of cells to records: finding the header, and passing over what is not data."""

import re
from collections import Counter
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
_TOTALS = re.compile(r"(grand )?totals?:?|sum|average|mean|gesamt|summe", re.IGNORECASE)
_UNIT = re.compile(r"[(\[]?(ms|s|sec|seconds|min|%|[$€£]|usd|eur|gbp|tokens|chars|words|points|pts)[)\]]?", re.I)
_FIGURE = re.compile(r"[-+\d.,%\s]*")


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
    """`unit` is what the rows' numbers count: a line or a row."""
    header, above = _pass_to_header(name, unit, rows, header_row)
    if above:
        notes.append(
            f"Took {unit} {header_row} as the header, and left out {counted(len(above), unit)} above it, "
            f"beginning {quoted(above[0])}."
        )
    names = _column_names(name, header, notes)
    unnamed = [column for column, cell in zip(names, header, strict=True) if not cell.strip()]
    rows = _without_units(rows, notes)
    width, extent, left_out = len(names), _extent(header), Counter[str]()
    held: list[str] | None = None  # A row is held back until the next, as the last may be a line of totals.
    end: Row = (0, [])
    for row in chain(rows, [end]):
        number, cells = row
        if row is end:
            if held and _is_totals(held):
                notes.append(f"Left out the last row, which holds totals: {quoted(', '.join(held))}.")
                break
        elif (not cells or not cells[0].strip()) and is_empty(cells):
            left_out["empty row"] += 1
            continue
        elif cells == header and width > 1:
            left_out["repeated header row"] += 1
            continue
        elif len(cells) != width:
            if len(cells) < extent or not is_empty(cells[width:]):
                raise Refusal(_ragged(name, f"{unit} {number:,}", cells, extent))
            cells = (cells + [""] * width)[:width]
        if held:
            record = dict(zip(names, held))  # noqa: B905 - the widths are equal, and checking again is slow.
            for column in unnamed:
                if not record[column].strip():
                    del record[column]
            yield record
        held = cells
    notes.extend(f"Left out {counted(count, what)}." for what, count in left_out.items())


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


def _is_totals(cells: list[str]) -> bool:
    label, *rest = (cell.strip() for cell in cells)
    return bool(_TOTALS.fullmatch(label)) and "" in rest and all(map(_FIGURE.fullmatch, rest))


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
