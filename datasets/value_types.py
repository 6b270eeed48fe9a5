"""Reading a column's texts as numbers, yes/no or dates. The whole column decides, never one cell."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import isfinite
from string import whitespace
from unicodedata import normalize

import pandas as pd

from core.text import quoted
from datasets.columns import Column, ValueType

BOOLEANS = {"yes": True, "no": False, "true": True, "false": False}
# Blank in a column of numbers, dates or yes/no. In a column of text they are text.
NOT_GIVEN = frozenset({"", "-", "–", "na", "n/a", "#n/a", "nan", "null", "none"})
LOWER_CASE = "lower"
ZERO_OR_ONE = "0/1"

_AROUND_A_NUMBER = whitespace + "$€£¥"
_THOUSANDS = {".": ", '’", ",": ". '’"}
_NUMBER = {
    decimal: re.compile(
        rf"[+-]?(?=[{decimal}]?[0-9])(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{3}})+)?"
        rf"(?:[{decimal}][0-9]*)?(?:[eE][+-]?[0-9]+)?(?: ?%)?"
    )
    for decimal, marks in _THOUSANDS.items()
}
_TO_PYTHON = {decimal: str.maketrans(decimal, ".", marks + "%") for decimal, marks in _THOUSANDS.items()}
_DAYS = (
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d.%m.%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
)
_DATE_FORMATS = (
    "ISO8601",
    *(day + time for day in _DAYS for time in ("", " %H:%M", " %H:%M:%S", " %I:%M %p")),
)
_DATE_SHAPE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d|.{3,14}[-/. ]\d{4}\b")


@dataclass(frozen=True)
class Reading:
    type: ValueType
    format: str = ""
    doubt: str = ""  # Why it stays text although it looks like more.
    unread: int = 0  # Cells that are not of this type.


def is_given(text: str) -> bool:
    return text.strip().lower() not in NOT_GIVEN


def read_boolean(text: str) -> bool | None:
    return BOOLEANS.get(text.strip().lower())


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
        return None if number is None else bool(number)
    return read_boolean(text)


def read_dates(texts: Sequence[str], date_format: str) -> pd.DatetimeIndex:
    stripped = pd.Index([text.strip() if _DATE_SHAPE.match(text.strip()) else "" for text in texts], dtype=object)
    return pd.to_datetime(stripped, format=date_format, errors="coerce", utc=True).tz_localize(None)


def are_numbers(texts: Collection[str]) -> bool:
    """Most of those that are given."""
    given = list(filter(is_given, texts))
    return sum(any(read_number(text, decimal) is not None for decimal in _NUMBER) for text in given) > len(given) / 2


def looks_like_scores(texts: Collection[str]) -> bool:
    return bool(texts) and (are_numbers(texts) or all(len(text.split()) <= 2 and len(text) < 30 for text in texts))


def infer(texts: Collection[str], decimals: str) -> Reading:
    """For a column's distinct texts. `decimals` are the marks that 1,234 or 1.234 may be taken to use."""
    given = [text for text in texts if is_given(text)]
    if not given:
        return Reading(ValueType.TEXT)
    if all(read_boolean(text) is not None for text in given):
        return Reading(ValueType.BOOLEAN)
    fitting = [mark for mark in _NUMBER if all(_is_exact(read_number(text, mark)) for text in given)]
    return _number_reading(given, fitting, decimals) if fitting else _date_reading(given)


def infer_scores(counts: Counter[str], decimals: str) -> Reading:
    """Like `infer`, but a stray word fails its own row instead of making them all labels."""
    given = {text: count for text, count in counts.items() if is_given(text)}
    strays = sum(count for text, count in given.items() if read_boolean(text) is None)
    if given and strays * 10 <= sum(given.values()):  # More than that is a third answer, such as "partly".
        return Reading(ValueType.BOOLEAN, unread=strays)
    read = {
        mark: sum(count for text, count in given.items() if read_number(text, mark) is not None) for mark in _NUMBER
    }
    most, total = max(read.values()), sum(given.values())
    if most * 2 > total or not given:
        reading = _number_reading(list(given), [mark for mark in read if read[mark] == most], decimals)
        if most == total > 0 and not reading.doubt and {read_number(text, ".") for text in given} <= {0, 1}:
            return Reading(ValueType.BOOLEAN, ZERO_OR_ONE)
        return Reading(reading.type, reading.format, reading.doubt, total - most)
    labels = {text.strip() for text in counts}
    return Reading(ValueType.TEXT, LOWER_CASE if len({label.lower() for label in labels}) < len(labels) else "")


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
                return Reading(ValueType.TEXT, doubt=f"{quoted(unclear)} could have a decimal or a thousands mark")
    return Reading(ValueType.NUMBER, fitting[0])


def _date_reading(texts: list[str]) -> Reading:
    if not all(_DATE_SHAPE.match(text.strip()) for text in texts):
        return Reading(ValueType.TEXT)
    likely = [form for form in _DATE_FORMATS if not read_dates(texts[:20], form).hasnans]
    readings = {form: dates for form in likely if not (dates := read_dates(texts, form)).hasnans}
    if not readings:
        return Reading(ValueType.TEXT)
    form, dates = next(iter(readings.items()))
    for others in readings.values():
        if not dates.equals(others):
            unclear = texts[int((dates != others).argmax())]
            return Reading(ValueType.TEXT, doubt=f"{quoted(unclear)} could have its day or its month first")
    return Reading(ValueType.DATE, form)
