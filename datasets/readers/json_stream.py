"""JSON values one at a time, in bounded memory.

This drives the standard decoder. The streaming libraries refuse the NaN that Python itself writes into
logs, and turn half a surrogate pair into a question mark without a word.
"""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from core.text import DEEPEST_NESTING
from datasets.columns import WrittenNumber, depth_of
from datasets.readers.base import BadFile
from datasets.readers.limits import LONGEST_VALUE, MOST_COLUMNS
from datasets.readers.log import Log

READ_CHARACTERS = 2**20
LOOKAHEAD = 64  # So that a number or a word is never judged by its first half.
_decode_object = msgspec.json.Decoder(dict[str, Any], float_hook=WrittenNumber).decode
_CONTAINERS = {dict, list}
_SPACE = re.compile(r"(?:[\s\ufeff]+|```\w*)*+")  # A Markdown fence is no part of any value.
_LAST_WORD = re.compile(r"[\w\\.+-]*\s*")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class TooLong(BadFile):
    pass


class Malformed(BadFile):
    def __init__(self, name: str, line: str, cause: str) -> None:
        super().__init__(f"{name}, {line}: {cause}")
        self.cause = cause


class JsonStream:
    def __init__(self, name: str, text: io.TextIOBase, log: Log) -> None:
        self.name, self.text, self.log = name, text, log
        self.buffer, self.at, self.lines_dropped, self.ended = "", 0, 0, False
        self.lines_counted = self.counted_to = 0  # Of the buffer, so that many faults do not each count them all.
        # A method of its own as the hook would make a cycle, and keep the buffer until the collector next ran.
        self.constants_in_value: list[str] = []
        self.decoder = json.JSONDecoder(parse_float=WrittenNumber, parse_constant=self.constants_in_value.append)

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
            self.constants_in_value.clear()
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
                if end - self.at > LONGEST_VALUE:
                    raise self._too_long()
                if end <= len(self.buffer) - LOOKAHEAD or not self._read_more():
                    value, self.at = self._checked(value, end), end
                    return value

    def plain_lines(self) -> Iterator[dict[str, Any]]:
        """The objects that each fill one of the next lines, for as long as they need nothing mended or checked.

        That is nearly every row of JSON Lines, and they are read much faster this way.
        """
        buffer = self.buffer
        while (end := buffer.find("\n", self.at)) > 0:
            line = buffer[self.at : end]
            try:
                row = _decode_object(line)
            except ValueError, RecursionError:
                return
            is_nested = not _CONTAINERS.isdisjoint(map(type, row.values()))
            if len(row) > MOST_COLUMNS or (is_nested and line.count("{") + line.count("[") > DEEPEST_NESTING):
                return
            self.at = end + 1
            yield row

    def members(self, closing: str) -> Iterator[None]:
        """Inside a list or an object, stop before each member, for the caller to read it."""
        while self.peek() != closing:
            yield
            if self.take("," + closing) == closing:
                return
        self.at += 1

    def line(self, position: int | None = None) -> str:
        position = self.at if position is None else position
        if position < self.counted_to:
            self.lines_counted = self.counted_to = 0
        self.lines_counted += self.buffer.count("\n", self.counted_to, position)
        self.counted_to = position
        return f"line {self.lines_dropped + self.lines_counted + 1:,}"

    def place(self) -> str:
        return f"{self.name}, {self.line()}"

    def rest_of_line(self) -> str:
        """Consume it."""
        while (end := self.buffer.find("\n", self.at)) < 0 and self._read_more():
            pass
        start, self.at = self.at, len(self.buffer) if end < 0 else end
        return self.buffer[start : self.at]

    def malformed(self, reason: str, position: int) -> Malformed:
        if self.ended and _LAST_WORD.fullmatch(self.buffer, position):
            end = len(self.buffer.rstrip())
            return Malformed(
                self.name, self.line(end), "the JSON ends in the middle of a value. The file may be cut short."
            )
        found = self.buffer[position : position + 20].splitlines()[:1] or [""]
        return Malformed(self.name, self.line(position), f"this is not valid JSON: {reason} at {found[0]!r}.")

    def _read_more(self) -> bool:
        pending = len(self.buffer) - self.at
        if (room := LONGEST_VALUE + LOOKAHEAD - pending) <= 0:
            raise self._too_long()
        # A value is decoded from its start after each read, so the reads grow quickly.
        more = "" if self.ended else self.text.read(min(room, max(READ_CHARACTERS, 7 * pending)))
        if not more:
            self.ended = True
            return False
        self.lines_dropped += self.buffer.count("\n", 0, self.at)
        self.buffer, self.at, self.lines_counted, self.counted_to = self.buffer[self.at :] + more, 0, 0, 0
        return True

    def _checked(self, value: Any, end: int) -> Any:
        buffer, start = self.buffer, self.at
        if self.constants_in_value:
            self._note("Read NaN or Infinity as blank in {}", end)
        # Looking at the source first spares nearly every row a walk through its values.
        brackets = buffer.count("{", start, end) + buffer.count("[", start, end)
        if brackets > DEEPEST_NESTING and depth_of(value) > DEEPEST_NESTING:
            raise self._too_deep()
        if buffer.find("\\", start, end) >= 0 and _SURROGATE_ESCAPE.search(buffer, start, end):
            mended, count = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
            if count:
                self._note("Replaced half of a character (a lone surrogate) by \ufffd in {}", end)
                return self.decoder.decode(mended)
        return value

    def _note(self, sentence: str, end: int) -> None:
        self.log.note_row(sentence, self.line(), self.buffer[self.at : end])

    def _too_long(self) -> TooLong:
        return TooLong(f"{self.place()}: a row is longer than the limit of {LONGEST_VALUE:,} characters.")

    def _too_deep(self) -> BadFile:
        return BadFile(f"{self.place()}: values are nested deeper than the limit of {DEEPEST_NESTING} levels.")
