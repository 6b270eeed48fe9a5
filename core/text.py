"""Users' text on its way into the database or a message."""

import re
from collections.abc import Container, Iterable
from difflib import get_close_matches
from itertools import count as count_from

from core.errors import Refusal

DEEPEST_NESTING = 100  # Of JSON that users send.
LONGEST_NAME = 200

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """With U+FFFD for each NUL and lone surrogate, which PostgreSQL's text columns refuse."""
    return _UNSTORABLE.sub("\ufffd", text)


def clean_name(name: str) -> str:
    name = " ".join(storable(name).split())
    if not name:
        raise Refusal("A name cannot be blank.")
    if len(name) > LONGEST_NAME:
        raise Refusal(f"A name can have at most {LONGEST_NAME} characters.")
    return name


def unused_name(name: str, taken: Container[str | None]) -> str:
    if name not in taken:
        return name
    suffixes = (f" ({number})" for number in count_from(2))
    numbered = (name[: LONGEST_NAME - len(suffix)] + suffix for suffix in suffixes)
    return next(candidate for candidate in numbered if candidate not in taken)


def without_count(name: str) -> str:
    """As it was before `unused_name`, or before a version set it apart."""
    return re.sub(r" \(v?\d+\)(?=\.|$)", "", name)


def whole_number(text: str | None) -> int:
    """From an address or a form. Anything else, or anything too large for a database, is 0."""
    return int(text) if text and text.isdecimal() and len(text) < 19 else 0


def shorten(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def quoted(text: str) -> str:
    return f"“{shorten(storable(text), 80)}”"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 20) -> str:
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(shorten(name) for name in names[:most]) + rest


def choices_hint(wanted: str, choices: Iterable[str]) -> str:
    """What to say after a name that was not found."""
    choices = list(choices)
    if not choices:
        return "There are none yet."
    close = get_close_matches(wanted[:LONGEST_NAME], choices, n=1)
    return (f"Did you mean {quoted(close[0])}? " if close else "") + f"Choose from: {listed(choices)}."
