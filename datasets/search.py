"""Finding the rows whose texts hold a phrase, in any letter case.

The database scans the stored JSON, which settles nearly every row. Where a match there could be in something that
no user wrote (a key, an escape, another run's output), the row's cells are read and checked.
"""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import msgspec
import numpy as np
from django.db import connection
from numpy.typing import NDArray

from analysis.fields import Mask
from core.bulk import select_side_by_side, select_sql
from core.memo import Memo
from core.text import storable
from datasets.columns import TEXT_FIELDS, Column, ColumnRole, ValueType, cell_text, dig, with_role
from datasets.models import Datapoint, DatasetVersion
from datasets.stored import Positions, among, are_close, in_steps, read_fields, row_numbers

LONGEST_PHRASE = 500
QUICK_SIZE = 20_000_000  # Characters that are searched in a moment.
SCAN_SIZE = 150_000_000  # Characters for each query, which bounds the rows held for checking.
MESSAGE_KEYS = {"role", "content", "type", "text"}
MOST_LISTED = 20_000

Sql = tuple[str, list[str]]

_found = Memo(64 * 2**20, lambda mask: len(mask) + 1000)


def rows_holding(version: DatasetVersion, columns: list[Column], phrase: str) -> Mask:
    """By position. It looks in these columns' texts and in all the metadata."""
    return _kept(version, _key(columns, phrase), dict(_places(version, columns)), phrase)


def cells_holding(version: DatasetVersion, column: Column, phrase: str) -> Mask:
    places = {"key": []} if column.role is ColumnRole.ID else {column.identity[0]: [column]}
    return _kept(version, (column.identity, phrase.lower(), "one"), places, phrase)


def is_slow(version: DatasetVersion, columns: list[Column], phrase: str) -> bool:
    parts = [block for block, _ in version.frozen.whole_blocks()] if version.frozen else [version]
    return sum(part.size for part in parts if (part.uid, _key(columns, phrase)) not in _found) > QUICK_SIZE


def scan_json(table: str, where: str, field: str, column: Column, phrase: str) -> tuple[Positions, Positions]:
    """In another table's field of JSON: the numbers of the rows that hold the phrase, and of those that may."""
    likely, sure = _tests(field, [column], [], storable(phrase))
    ((joined,),) = select_sql(*_verdicts(table, where, [field], sure, likely))
    return _sure_and_doubtful(joined)


def holds(cell: Any, phrase: str) -> bool:
    wanted = phrase.lower()
    return any(wanted in text.lower() for text in _texts(cell))


def _sure_and_doubtful(joined: str | None) -> tuple[Positions, Positions]:
    verdicts = np.fromstring(joined or "", np.int64, sep=",")
    return verdicts[verdicts % 2 == 0] // 2, verdicts[verdicts % 2 == 1] // 2


def _key(columns: list[Column], phrase: str) -> Hashable:
    return tuple(column.name for column in with_role(columns, *TEXT_FIELDS)), phrase.lower()


def _kept(version: DatasetVersion, key: Hashable, places: dict[str, list[Column]], phrase: str) -> Mask:
    """Of an open dataset, only the blocks that have changed are searched again."""

    def whole(part: DatasetVersion) -> Mask:
        return _found.get((part.uid, key), lambda: _search(part, places, phrase))

    if not version.frozen:
        return whole(version)
    return np.concatenate([np.zeros(0, bool), *(whole(block)[rows] for block, rows in version.frozen.whole_blocks())])


def _search(version: DatasetVersion, places: dict[str, list[Column]], phrase: str) -> Mask:
    phrase = storable(phrase)
    likely, sure = zip(*(_tests(field, some, version.columns, phrase) for field, some in places.items()), strict=True)
    numbers, table, found = row_numbers(version), Datapoint._meta.db_table, np.zeros(version.rows, bool)
    by_number = np.argsort(numbers, kind="stable")
    stretches = list(_stretches(by_number, numbers, max(1, SCAN_SIZE * version.rows // max(version.size, 1))))
    queries = [_verdicts(table, among(version, numbers[some]), places, _any(sure), _any(likely)) for some in stretches]
    for some, ((joined,),) in zip(stretches, select_side_by_side(queries), strict=True):
        holding, unsure = (some[np.isin(numbers[some], each)] for each in _sure_and_doubtful(joined))
        found[holding] = True
        for doubtful in in_steps(version, unsure):
            for position, *stored in zip(doubtful, *read_fields(version, doubtful, tuple(places)), strict=True):
                cells = (
                    cell for place, its in zip(places.items(), stored, strict=True) for cell in _cells(*place, its)
                )
                found[position] = any(holds(cell, phrase) for cell in cells)
    return found


def _stretches(positions: Positions, numbers: NDArray[np.int64], step: int) -> Iterator[Positions]:
    """Long ones where the numbers are close together, and short ones where SQL has to list them."""
    for start in range(0, len(positions), step):
        some = positions[start : start + step]
        is_close = are_close(numbers[some[0]], numbers[some[-1]], len(some))
        yield from [some] if is_close else np.array_split(some, len(some) // MOST_LISTED + 1)


def _places(version: DatasetVersion, columns: list[Column]) -> Iterator[tuple[str, list[Column]]]:
    """Each stored field that is worth searching, with the columns that it is searched for."""
    for role, field in TEXT_FIELDS.items():
        if some := with_role(columns, role):
            yield field, some
    if with_role(version.columns, ColumnRole.ID):
        yield "key", []
    yield "metadata", with_role(version.columns, ColumnRole.METADATA, ColumnRole.SCORE)


def _cells(field: str, columns: list[Column], stored: Any) -> list[object]:
    if field == "key":
        return [stored]
    return [dig(stored, column.path if field == "metadata" else (column.name,)) for column in columns]


def _texts(cell: Any) -> Iterator[str]:
    """Without the keys that every chat message has."""
    if isinstance(cell, dict):
        yield from cell.keys() - MESSAGE_KEYS
    for inner in cell.values() if isinstance(cell, dict) else cell if isinstance(cell, list) else ():
        yield from _texts(inner)
    if not isinstance(cell, dict | list):
        yield cell_text(cell)


def _tests(field: str, columns: list[Column], stored: list[Column], phrase: str) -> tuple[Sql, Sql]:
    """What holds of every row that matches in this field, and what holds only of such rows."""
    text, never = connection.ops.quote_name(field), ("1 = 0", list[str]())
    if any(letter.lower() != letter.upper() for letter in phrase if not letter.isascii()):
        # The databases know only ASCII's capitals. So look for a word, whatever its first letter, in either case.
        word = max(re.findall(r"\w+", phrase) or [phrase], key=len)
        forms = {word.lower()[1:], word.upper()[1:], word[1:]} if len(word) > 1 else {word.lower(), word.upper()}
        return _any([_like(text, form) for form in forms]), never
    if field == "key":
        return _like(text, phrase), _like(text, phrase)
    likely = _like(text, _in_json(phrase))
    has_other_columns = len(columns) < sum(column.identity[0] == field for column in stored)
    if has_other_columns or not re.fullmatch(r"[^\W_][^\"\\\x00-\x1f]*", phrase) or phrase.lower() in "null":
        return likely, never
    if phrase[-1] in ",}]:" and (field == "metadata" or not any(map(str.isspace, phrase))):
        return likely, never
    keys = {key for column in columns for key in (column.path if field == "metadata" else (column.name,))}
    keys |= (
        MESSAGE_KEYS if any(column.holds_json and column.type is ValueType.LONG_TEXT for column in columns) else set()
    )
    hidden = [f'"{_in_json(key)}":' for key in keys if phrase.lower() in _in_json(key).lower()]
    tests = [likely]
    if hidden:
        hidden = list(map(_folded, hidden)) if connection.vendor == "postgresql" else hidden
        bare = "replace(" * len(hidden) + text + ", %s, '')" * len(hidden)
        tests.append((_like(bare, phrase)[0], [*hidden, *likely[1]]))
    escapes = [f"\\{phrase}"] * (phrase[0].lower() in "bfnrtu") + ["\\u00"] * (phrase[0].lower() in "0123456789abcdef")
    tests += [(f"NOT {sql}", parameters) for sql, parameters in (_like(text, escape) for escape in escapes)]
    return likely, _joined(tests, "AND")


def _in_json(text: str) -> str:
    return msgspec.json.encode(text).decode()[1:-1]


def _like(text: str, part: str) -> Sql:
    return f"{text} LIKE %s ESCAPE '!'", ["%" + re.sub(r"[%_!]", r"!\g<0>", _folded(part)) + "%"]


def _folded(text: str) -> str:
    """As the databases lower a text: ASCII's capitals only."""
    return text.encode().lower().decode()


def _joined(tests: list[Sql] | tuple[Sql, ...], word: str) -> Sql:
    return f"({f' {word} '.join(sql for sql, _ in tests)})", [each for _, parameters in tests for each in parameters]


def _any(tests: list[Sql] | tuple[Sql, ...]) -> Sql:
    return _joined(tests, "OR")


def _verdicts(table: str, stretch: str, fields: Iterable[str], sure: Sql, likely: Sql) -> Sql:
    """An even number for each row that surely matches, and an odd one for each row to check.

    They come as one text, since a million rows of one number each would take longer to fetch than to find.
    """
    verdict = f"2 * number + CASE WHEN {sure[0]} THEN 0 ELSE 1 END"
    if connection.vendor == "postgresql":
        # ILIKE is several times slower, and depends on the server's locale. OFFSET has each text lowered only once.
        lowered = ", ".join(f'lower({name} COLLATE "C") AS {name}' for name in map(connection.ops.quote_name, fields))
        rows = f"(SELECT number, {lowered} FROM {table} WHERE {stretch} OFFSET 0) AS lowered"
        query = f"SELECT string_agg(({verdict})::text, ',') FROM {rows} WHERE {likely[0]}"
    else:
        query = f"SELECT group_concat({verdict}) FROM {table} WHERE {stretch} AND {likely[0]}"
    return query, [*sure[1], *likely[1]]
