"""Reading a column's texts as numbers, yes/no or dates. The whole column decides, never one cell."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import isfinite
from string import whitespace
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from analysis.filters import BOOLEANS, VERDICTS
from core.text import quoted
from datasets.columns import Column, ColumnRole, Record, ValueType, cells_at, dig, put, stored_text
from datasets.vocabulary import CODES, words

# Blank in a column of numbers, dates or yes/no. In a column of text they are text.
NOT_GIVEN = frozenset({"", "-", "–", "na", "n/a", "#n/a", "nan", "null", "none"})
ISO = "ISO8601"
COUNTED = (
    "counted"  # A spreadsheet's days, or Unix seconds or milliseconds. Only a user can say that numbers are dates.
)
_EXCELS_1970 = 25_569
LOWER_CASE = "lower"
ZERO_OR_ONE = "0/1"
PASS_OR_FAIL = "pass/fail"  # Only for scores, or when chosen. Elsewhere "failed" may be one status of many.
TEXT, NUMBER, YES_NO, DATE, DAY_FIRST, MONTH_FIRST = TYPE_WORDS = (
    "text",
    "number",
    "yes/no",
    "date",
    "day-first",
    "month-first",
)

_CURRENCIES = "$€£¥"
_PHONE = re.compile(r"\+[0-9 ]{8,}")
_AROUND_A_NUMBER = whitespace + _CURRENCIES
_THOUSANDS = {".": ", '’", ",": ". '’"}
_NUMBER = {
    decimal: re.compile(
        rf"[+-]?(?=[{decimal}]?[0-9])(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{3}})+)?"
        rf"(?:[{decimal}][0-9]*)?(?:[eE][+-]?[0-9]+)?(?: ?%)?"
    )
    for decimal, marks in _THOUSANDS.items()
}
_TO_PYTHON = {decimal: str.maketrans(decimal, ".", marks + "%") for decimal, marks in _THOUSANDS.items()}
_EITHER_WAY = (("%d", "%m"), ("%m", "%d"))
_DAYS = (
    ISO,
    *(f"{first}{mark}{second}{mark}%{year}" for year in "Yy" for mark in "/-" for first, second in _EITHER_WAY),
    *("%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
)
_TIMES = ("", *(gap + time for gap in (" ", ", ") for time in ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")))
_DATE_SHAPE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d|.{3,14}[-/. ]\d{4}\b|(\d\d?[-/]\w{1,3}[-/]|\d\d\.\d\d\.)\d\d\b")


@dataclass(frozen=True)
class Reading:
    type: ValueType
    format: str = ""
    doubt: str = ""  # Why it stays text although it looks like more.
    remedy: str = ""
    unread: int = 0  # Cells that are not of this type.


def is_given(text: str) -> bool:
    return text.strip().lower() not in NOT_GIVEN


def read_boolean(text: str) -> bool | None:
    return BOOLEANS.get(_word(text))


def _word(text: str) -> str:
    return normalize("NFKC", text).strip().removesuffix(".").lower()


def read_number(text: str, decimal: str) -> float | None:
    text = (text if text.isascii() else normalize("NFKC", text).replace("−", "-")).strip(_AROUND_A_NUMBER)
    if not _NUMBER[decimal].fullmatch(text):
        return None
    number = float(text.translate(_TO_PYTHON[decimal])) / (100 if text[-1] == "%" else 1)
    return number if isfinite(number) else None


def read_scalar(text: str, column: Column) -> bool | float | None:
    """A cell of a yes/no or number column; None if it is not one."""
    if column.type is ValueType.NUMBER:
        return read_number(text, column.format)
    if column.format == ZERO_OR_ONE:
        number = read_number(text, ".")
        return bool(number) if number in (0, 1) else None
    return VERDICTS.get(_word(text)) if column.format == PASS_OR_FAIL else read_boolean(text)


def give_types(records: list[Record], column: Column) -> None:
    """Put a column's numbers or yes/nos in place of their texts. A cell that is not one stays as it is."""
    # As a bare yes, a pass of "toxicity" would read as the worse answer.
    if column.type not in (ValueType.NUMBER, ValueType.BOOLEAN) or column.format == PASS_OR_FAIL:
        return

    @cache
    def read(text: str) -> Any:
        value = read_scalar(text, column)
        if value is None:
            return text if is_given(text) else None
        is_whole = type(value) is float and value.is_integer() and abs(value) < 2**53 and column.format not in text
        return int(value) if is_whole else value

    above, key = column.path[:-1], column.path[-1]
    for record in records:
        holder = dig(record, above) if above else record
        if type(holder) is dict and type(text := holder.get(key)) is str:
            holder[key] = read(text)


def as_read(records: list[Record], column: Column) -> None:
    """Write a column's cells so that nobody has to guess a decimal mark or a day again."""
    if column.type is not ValueType.DATE:
        is_counted = column.format == ZERO_OR_ONE
        give_types(records, replace(column, type=ValueType.NUMBER, format=".") if is_counted else column)
    elif column.format != ISO:
        moments = read_dates(list(map(stored_text, cells_at(records, column.path))), column.format)
        for record, text in zip(records, moments.strftime("%Y-%m-%d %H:%M:%S"), strict=True):
            if isinstance(text, str):
                put(record, column.path, text.removesuffix(" 00:00:00"))


def read_dates(texts: Sequence[str], date_format: str) -> pd.DatetimeIndex:
    if date_format == COUNTED:
        numbers = np.array([read_number(text, ".") for text in texts], np.float64)
        ranges = [(numbers >= low) & (numbers < high) for low, high in ((1, 1e5), (1e8, 1e11), (1e11, 1e14))]
        seconds = np.select(ranges, [(numbers - _EXCELS_1970) * 86_400, numbers, numbers / 1000], np.nan)
        return pd.DatetimeIndex(seconds.round().astype("M8[s]")).as_unit("us")
    stripped = pd.Index([text.strip() if _DATE_SHAPE.match(text.strip()) else "" for text in texts], dtype=object)
    moments, left = np.full(len(texts), "NaT", "M8[us]"), np.flatnonzero(stripped != "")
    for time in _TIMES[: 1 if date_format == ISO else None]:  # A spreadsheet leaves out a time of midnight.
        read = pd.to_datetime(stripped[left], format=date_format + time, errors="coerce", utc=True).tz_localize(None)
        moments[left], left = read.as_unit("us").to_numpy(), left[read.isna()]
        if not len(left):
            break
    return pd.DatetimeIndex(moments)


def are_numbers(texts: Collection[str]) -> bool:
    """Most of those that are given."""
    given = list(filter(is_given, texts))
    return sum(any(read_number(text, decimal) is not None for decimal in _NUMBER) for text in given) > len(given) / 2


def are_verdicts(texts: Collection[str]) -> bool:
    """Passes and fails, with some of each."""
    return {VERDICTS.get(_word(text)) for text in texts if is_given(text)} == {True, False}


def looks_like_scores(texts: Collection[str]) -> bool:
    return bool(texts) and (are_numbers(texts) or all(len(text.split()) <= 2 and len(text) < 30 for text in texts))


def _are_codes(name: str, texts: Collection[str]) -> bool:
    """Whether reading them as numbers would lose what tells them apart: version 3.10, +4915112345, $5 beside €5."""
    if len({sign for sign in _CURRENCIES for text in texts if sign in text}) > 1:
        return True
    is_named = not CODES.isdisjoint(words(name)[-1:])
    return any(_PHONE.fullmatch(text) or (is_named and "." in text) for text in texts)


def infer(texts: Collection[str], decimals: str, name: str) -> Reading:
    """For a column's distinct texts. `decimals` are the marks that 1,234 or 1.234 may be taken to use."""
    given = [text for text in texts if is_given(text)]
    if not given:
        return Reading(ValueType.TEXT)
    if all(read_boolean(text) is not None for text in given):
        return Reading(ValueType.BOOLEAN)
    fitting = [mark for mark in _NUMBER if all(_is_exact(read_number(text, mark)) for text in given)]
    if fitting and _are_codes(name, given):
        return Reading(ValueType.TEXT)
    return _number_reading(given, fitting, decimals) if fitting else _date_reading(given)


def infer_scores(counts: Counter[str], decimals: str) -> Reading:
    """Like `infer`, but a stray word fails its own row instead of making them all labels."""
    given = {text: count for text, count in counts.items() if is_given(text)}
    for form in ("", PASS_OR_FAIL):
        column = _yes_no(form)
        strays = sum(count for text, count in given.items() if read_scalar(text, column) is None)
        if given and strays * 10 <= sum(given.values()):  # More than that is a third answer, such as "partly".
            return Reading(ValueType.BOOLEAN, form, unread=strays)
    read = {
        mark: sum(count for text, count in given.items() if read_number(text, mark) is not None) for mark in _NUMBER
    }
    most, total = max(read.values()), sum(given.values())
    if most * 2 > total or not given:
        reading = _number_reading(list(given), [mark for mark in read if read[mark] == most], decimals)
        if most == total > 0 and not reading.doubt and {read_number(text, ".") for text in given} <= {0, 1}:
            return Reading(ValueType.BOOLEAN, ZERO_OR_ONE)
        return Reading(reading.type, reading.format, reading.doubt, reading.remedy, total - most)
    labels = {text.strip() for text in counts}
    return Reading(ValueType.TEXT, LOWER_CASE if len({label.lower() for label in labels}) < len(labels) else "")


def as_chosen(counts: Counter[str], word: str, decimals: str) -> Reading:
    """For a type that a user chose. Cells that are not of it are counted."""
    given = [text for text in counts if is_given(text)]
    rows = np.array([counts[text] for text in given], int)
    if word == TEXT:
        return Reading(ValueType.TEXT)
    if word == YES_NO:
        unread = {
            form: [read_scalar(text, _yes_no(form)) is None for text in given]
            for form in ("", ZERO_OR_ONE, PASS_OR_FAIL)
        }
    elif word == NUMBER:
        unread = {mark: [read_number(text, mark) is None for text in given] for mark in _NUMBER}
    else:
        unwanted = {DAY_FIRST: "%m", MONTH_FIRST: "%d"}.get(word, " ")
        forms = [form for form in (*_DAYS, COUNTED) if not (form.startswith(unwanted) and "%m" in form)]
        unread = {
            form: read_dates(given, form).isna().tolist() for form in _likely(given, forms, share=0.01) or forms[:1]
        }
    missed = {form: int(rows[flags].sum()) for form, flags in unread.items()}
    best = [form for form in missed if missed[form] == min(missed.values())]
    read = [text for text, flag in zip(given, unread[best[0]], strict=True) if not flag]
    if word == YES_NO:
        reading = Reading(ValueType.BOOLEAN, best[0])
    else:
        reading = _number_reading(read, best, decimals) if word == NUMBER else _one_date_reading(read, best)
    return replace(reading, unread=missed[best[0]])


def _yes_no(form: str) -> Column:
    return Column("", (), ColumnRole.METADATA, ValueType.BOOLEAN, form)


def _is_exact(number: float | None) -> bool:
    """Longer whole numbers are identifiers, which a float would merge."""
    return number is not None and abs(number) < 2**53


def _number_reading(texts: list[str], fitting: list[str], decimals: str) -> Reading:
    if len(fitting) > 1:
        marked = (text for text in texts if "," in text or "." in text)
        unclear = next((text for text in marked if None not in (read_number(text, "."), read_number(text, ","))), None)
        if unclear is not None:
            if len(decimals) == 1:
                return Reading(ValueType.NUMBER, decimals)
            if "," in unclear or decimals[0] == ",":
                doubt = f"{quoted(unclear)} could have a decimal or a thousands mark"
                return Reading(ValueType.TEXT, doubt=doubt, remedy="Choose the file's decimal mark.")
    return Reading(ValueType.NUMBER, fitting[0])


def _date_reading(texts: list[str]) -> Reading:
    if not all(_DATE_SHAPE.match(text.strip()) for text in texts):
        return Reading(ValueType.TEXT)
    fitting = [form for form in _likely(texts, _DAYS, share=1) if not read_dates(texts, form).hasnans]
    return _one_date_reading(texts, fitting) if fitting else Reading(ValueType.TEXT)


def _likely(texts: list[str], forms: Sequence[str], share: float) -> list[str]:
    """Those that read this share of a few of the texts."""
    some = texts[:: len(texts) // 30 + 1]
    return [form for form in forms if np.count_nonzero(read_dates(some, form).notna()) >= share * len(some)]


def _one_date_reading(texts: list[str], forms: list[str]) -> Reading:
    for other in forms[1:]:
        if (differ := read_dates(texts, forms[0]) != read_dates(texts, other)).any():
            doubt = f"{quoted(texts[int(differ.argmax())])} could have its day or its month first"
            return Reading(ValueType.TEXT, doubt=doubt, remedy=f"Choose its type: {DAY_FIRST} or {MONTH_FIRST}.")
    return Reading(ValueType.DATE, forms[0])
