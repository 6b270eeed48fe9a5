"""JSON values one at a time, in bounded memory.

This drives the standard decoder. The streaming libraries refuse the NaN that Python itself writes into
logs, and turn half a surrogate pair into a question mark without a word.
"""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from datasets.columns import WrittenNumber
from datasets.readers.base import DEEPEST_NESTING, LONGEST_VALUE, BadFile

READ_CHARACTERS = 2**20
LOOKAHEAD = 64  # So that a number or a word is never judged by its first half.
_SPACE = re.compile(r"[\s\ufeff]*")
_LAST_WORD = re.compile(r"[\w\\.+-]*\s*")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class TooLong(BadFile):
    pass


class JsonStream:
    def __init__(self, name: str, text: io.TextIOBase) -> None:
        self.name, self.text = name, text
        self.buffer, self.at, self.lines_dropped, self.ended = "", 0, 0, False
        self.repairs = Counter[str]()
        self.decoder = json.JSONDecoder(parse_float=WrittenNumber, parse_constant=self._not_a_number)
        self.constants_in_value = 0

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while True:
            spaces = _SPACE.match(self.buffer, self.at)
            self.at = spaces.end() if spaces else self.at
            if self.at < len(self.buffer) or not self._read_more():
                return self.buffer[self.at : self.at + 1]

    def take(self, expected: str) -> str:
        """Consume the next character, which must be one of these."""
        found = self.peek()
        if not found or found not in expected:
            raise self.malformed(f"expected {' or '.join(expected)}", self.at)
        self.at += 1
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            self.constants_in_value = 0
            try:
                value, end = self.decoder.raw_decode(self.buffer, self.at)
            except json.JSONDecodeError as error:
                ran_out = error.msg.startswith("Unterminated") or error.pos > len(self.buffer) - LOOKAHEAD
                if not (ran_out and self._read_more()):
                    position = len(self.buffer) if error.msg.startswith("Unterminated") else error.pos
                    raise self.malformed(error.msg.removesuffix(" at").lower(), position) from error
            except RecursionError as error:
                raise self._too_deep() from error
            except ValueError as error:
                raise BadFile(f"{self.place()}: a number has thousands of digits. Put it in quotes.") from error
            else:
                if end <= len(self.buffer) - LOOKAHEAD or not self._read_more():
                    value, self.at = self._checked(value, end), end
                    return value

    def members(self, closing: str) -> Iterator[None]:
        """Inside a list or an object, stop before each member, for the caller to read it."""
        while self.peek() != closing:
            yield
            if self.take("," + closing) == closing:
                return
        self.at += 1

    def place(self, position: int | None = None) -> str:
        line = self.lines_dropped + self.buffer.count("\n", 0, self.at if position is None else position) + 1
        return f"{self.name}, line {line:,}"

    def malformed(self, reason: str, position: int) -> BadFile:
        if self.ended and _LAST_WORD.fullmatch(self.buffer, position):
            end = len(self.buffer.rstrip())
            return BadFile(f"{self.place(end)}: the JSON ends in the middle of a value. The file may be cut short.")
        found = self.buffer[position : position + 20].splitlines()[:1] or [""]
        return BadFile(f"{self.place(position)}: this is not valid JSON: {reason} at {found[0]!r}.")

    def _read_more(self) -> bool:
        pending = len(self.buffer) - self.at
        if pending > LONGEST_VALUE:
            raise TooLong(f"{self.place()}: a row is longer than the limit of {LONGEST_VALUE:,} characters.")
        more = "" if self.ended else self.text.read(max(READ_CHARACTERS, pending))
        if not more:
            self.ended = True
            return False
        self.lines_dropped += self.buffer.count("\n", 0, self.at)
        self.buffer, self.at = self.buffer[self.at :] + more, 0
        return True

    def _checked(self, value: Any, end: int) -> Any:
        buffer, start = self.buffer, self.at
        if self.constants_in_value:
            self.repairs["NaN or Infinity, read as blank"] += 1
        # Looking at the source first spares nearly every row a walk through its values.
        brackets = buffer.count("{", start, end) + buffer.count("[", start, end)
        if brackets > DEEPEST_NESTING and _depth(value) > DEEPEST_NESTING:
            raise self._too_deep()
        if buffer.find("\\", start, end) >= 0 and _SURROGATE_ESCAPE.search(buffer, start, end):
            mended, count = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
            if count:
                self.repairs["half of a character (a lone surrogate), replaced by \ufffd"] += 1
                return self.decoder.decode(mended)
        return value

    def _not_a_number(self, _word: str) -> None:
        self.constants_in_value += 1

    def _too_deep(self) -> BadFile:
        return BadFile(f"{self.place()}: values are nested deeper than the limit of {DEEPEST_NESTING} levels.")


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if type(each) in (dict, list)]:
        level = [inner for each in level for inner in (each.values() if type(each) is dict else each)]
        depth += 1
    return depth
