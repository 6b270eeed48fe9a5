"""The one grammar of filters. A filter is a list of conditions, all of which a row must meet.

    topic = billing, returns      topic != ""      model ~ gpt      latency_ms >= 500      0.2 <= f1_score < 0.5

A name or a value that holds any of = ! < > ~ , " is written as a JSON string, and "" stands for a blank.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.fields import LENGTH, Field, FieldKind, Mask
from analysis.intervals import Numbers

BLANK = ""
LONGEST_CONDITION = 20_000
MOST_NAMED = 3
EXAMPLES = "Write one like topic = billing, model != small, f1_score < 0.5 or 100 <= latency_ms < 500."

_BARE = re.compile(r'[^=!<>~,"]+')
_TOKEN = re.compile(rf'\s*(?:(?P<quoted>"(?:[^"\\]|\\.)*")|(?P<sign>[!<>]=|[=<>~,])|(?P<bare>{_BARE.pattern}))', re.S)
_DATE = re.compile(r"\d{4}(-\d\d(-\d\d([T ]\d\d(:\d\d(:\d\d(\.\d{1,6})?)?)?)?)?)?")
BOOLEANS = {"yes": True, "no": False, "true": True, "false": False}
VERDICTS = dict.fromkeys(("pass", "passed", "correct"), True) | dict.fromkeys(("fail", "failed", "incorrect"), False)
_YES_NO = {word: float(is_yes) for word, is_yes in (BOOLEANS | VERDICTS).items()}


class BadFilter(ValueError):
    """Its message is for the user."""


@dataclass(frozen=True)
class OneOf:
    key: str
    values: tuple[str, ...]
    negated: bool = False

    def __str__(self) -> str:
        return f"{written(self.key)} {'!=' if self.negated else '='} {', '.join(map(written, self.values))}"

    def matches(self, field: Field) -> Mask:
        values, given = field.values, [value for value in self.values if value != BLANK]
        if field.kind is FieldKind.CATEGORY:
            places = values.categories.get_indexer(given)
            wanted = np.zeros(len(values.categories), bool)
            wanted[places[places >= 0]] = True
            found = _with_category(values, wanted)
        else:
            found = np.zeros(len(values), bool)
            for value in given:
                found |= Range(self.key, value, value, high_open=False).matches(field)
        if BLANK in self.values:
            found |= pd.isna(values)
        return ~found if self.negated else found

    def phrase(self) -> str:
        names = [value or "blank" for value in self.values]
        if len(names) > MOST_NAMED:
            names[MOST_NAMED - 1 :] = [f"{len(names) - MOST_NAMED + 1} others"]
        return ("not " if self.negated else "") + " or ".join(names)


@dataclass(frozen=True)
class Contains:
    key: str
    text: str

    def __str__(self) -> str:
        return f"{written(self.key)} ~ {written(self.text)}"

    def matches(self, field: Field) -> Mask:
        if field.holding:
            return field.holding(self.text)
        if field.kind is not FieldKind.CATEGORY:
            raise BadFilter(f"{field.label} holds no text, so ~ cannot search it.")
        return _with_category(field.values, containing(field.values, self.text))

    def phrase(self) -> str:
        return f"anything with “{self.text}”"


@dataclass(frozen=True)
class Range:
    """Its ends are kept as text, so that a chart and its filter read the very same numbers."""

    key: str
    low: str | None = None
    high: str | None = None
    low_open: bool = False
    high_open: bool = True

    def __str__(self) -> str:
        if self.high is None:
            return f"{written(self.key)} {'>' if self.low_open else '>='} {self.low}"
        return "".join(self.halves())

    def halves(self) -> tuple[str, str]:
        """One range's first half and another's second make the range from the one to the other."""
        start = "" if self.low is None else f"{self.low} {'<' if self.low_open else '<='} "
        end = "" if self.high is None else f" {'<' if self.high_open else '<='} {self.high}"
        return start, written(self.key) + end

    def matches(self, field: Field) -> Mask:
        if field.kind is FieldKind.CATEGORY:
            raise BadFilter(f"{field.label} holds text, so it has no range. Use = or ~.")
        values = field.values
        found: Mask = ~pd.isna(values)
        # A date stands for the whole of its day, or month, or hour.
        is_date = field.kind is FieldKind.DATE
        if self.low is not None:
            low = _bound(self.low, field)
            found &= (
                values >= _after(low, self.low_open) if is_date else values > low if self.low_open else values >= low
            )
        if self.high is not None:
            high = _bound(self.high, field)
            closed = not self.high_open
            found &= values < _after(high, closed) if is_date else values <= high if closed else values < high
        return found

    def count_in(self, ordered: Numbers) -> int:
        """How many of these sorted numbers it matches."""
        start, stop = 0, len(ordered)
        if self.low is not None:
            start = int(ordered.searchsorted(float(self.low), "right" if self.low_open else "left"))
        if self.high is not None:
            stop = int(ordered.searchsorted(float(self.high), "left" if self.high_open else "right"))
        return max(0, stop - start)

    def phrase(self) -> str:
        low, high = (end and _readable(end) for end in (self.low, self.high))
        if high is None:
            return f"over {low}" if self.low_open else f"at least {low}"
        if low is None:
            return f"under {high}" if self.high_open else f"at most {high}"
        if low == high and not (self.low_open or self.high_open):
            return low
        return f"{'over ' if self.low_open else ''}{low} to {'under ' if self.high_open else ''}{high}"


Condition = OneOf | Contains | Range


def parse(text: str) -> Condition:
    if len(text) > LONGEST_CONDITION:
        raise BadFilter(f"A condition can have at most {LONGEST_CONDITION:,} characters.")
    tokens = _tokens(text)
    words, signs = [word for _, word in tokens[::2]], [sign for _, sign in tokens[1::2]]
    if [is_sign for is_sign, _ in tokens] == [False, True] * len(signs) + [False]:
        match signs:
            case ["=" | "!=" as sign, *commas] if set(commas) <= {","}:
                return OneOf(words[0], tuple(dict.fromkeys(words[1:])), sign == "!=")
            case ["~"]:
                return Contains(*words)
            case ["<" | "<=" as sign]:
                return _one_sided(words, sign)
            case [">" | ">=" as sign]:
                return Range(words[0], low=words[1], low_open=sign == ">")
            case ["<" | "<=" as first, "<" | "<=" as second]:
                return Range(words[1], words[0], words[2], first == "<", second == "<")
    raise BadFilter(f"“{text[:80]}” is not a condition. {EXAMPLES}")


def field_of(condition: Condition, fields: Mapping[str, Field]) -> Field:
    if (key := condition.key) in fields:
        return fields[key]
    if key + LENGTH in fields:
        if isinstance(condition, Contains):
            return fields[key + LENGTH]
        raise BadFilter(f"{key} holds long texts. Write {key} ~ some words, or {key}{LENGTH} > 100.")
    alike = [each for each in fields if each.casefold() == key.casefold()]
    if len(alike) == 1:
        return fields[alike[0]]
    close = get_close_matches(key[:200], fields, n=1)
    raise BadFilter(f"These rows have no field “{key[:80]}”." + (f" Did you mean “{close[0]}”?" if close else ""))


def in_words(condition: Condition, fields: Mapping[str, Field]) -> str:
    field, phrase = field_of(condition, fields), condition.phrase()
    if isinstance(condition, Contains):
        return f"{field.label.removesuffix(' length') if field.holding else field.label} holds “{condition.text}”"
    if field.kind is FieldKind.DATE and isinstance(condition, Range):
        for plain, of_time in (("at least", "from"), ("at most", "up to"), ("under", "before"), ("over", "after")):
            phrase = phrase.replace(plain, of_time)
    return f"{field.label} {field.verb} {phrase}"


def containing(values: pd.Categorical, text: str) -> Mask:
    """Which categories hold the text, in any letter case."""
    wanted = text.casefold()
    return np.array([wanted in name.casefold() for name in values.categories.tolist()], bool)


def number_text(number: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def _one_sided(words: list[str], sign: str) -> Range:
    """`x < 5`, or `5 < x`."""
    if _is_bound(words[0]) and not _is_bound(words[1]):
        return Range(words[1], low=words[0], low_open=sign == "<")
    return Range(words[0], high=words[1], high_open=sign == "<")


def _is_bound(word: str) -> bool:
    return bool(_DATE.fullmatch(word)) or _number(word) is not None


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return number if isfinite(number := float(text)) else None
    return None


def _after(moment: Any, steps: int) -> Any:
    """In its own unit."""
    unit: Any = np.datetime_data(moment.dtype)
    return moment + np.timedelta64(int(steps), unit)


def _bound(text: str, field: Field) -> Any:
    if field.kind is FieldKind.DATE:
        with suppress(ValueError):
            if _DATE.fullmatch(text):
                return np.datetime64(text)
        raise BadFilter(f"{field.label} holds dates, and “{text[:80]}” is not one like 2026-03-31 or 2026-03-31 14:30.")
    number = _YES_NO.get(text.lower(), _number(text)) if field.kind is FieldKind.BOOLEAN else _number(text)
    if number is None:
        holds = "yes or no" if field.kind is FieldKind.BOOLEAN else "numbers"
        raise BadFilter(f"{field.label} holds {holds}, not “{text[:80]}”.")
    return number


def _readable(bound: str) -> str:
    return f"{int(bound):,}" if re.fullmatch(r"-?[1-9][0-9]{4,14}", bound) else bound


def _with_category(values: pd.Categorical, wanted: NDArray[np.bool_]) -> Mask:
    found: Mask = np.append(wanted, False).take(values.codes)  # The last place is for the blanks' -1.
    return found


def _tokens(text: str) -> list[tuple[bool, str]]:
    """Each with whether it is a sign. None at all if the text cannot be read."""
    tokens, text, at = [], text.strip(), 0
    while at < len(text):
        if not (match := _TOKEN.match(text, at)):
            return []
        try:
            word = json.loads(match["quoted"], strict=False) if match["quoted"] else match[0].strip()
            word.encode()
        except ValueError:
            return []
        tokens.append((bool(match["sign"]), word))
        at = match.end()
    return tokens


def written(word: str) -> str:
    is_plain = _BARE.fullmatch(word) and word == word.strip() and word.isprintable()
    return word if is_plain else json.dumps(word, ensure_ascii=False)
