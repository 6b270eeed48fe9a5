"""JSON as a list of rows, as an object that wraps such a list, or as JSON Lines."""

import re
from collections.abc import Iterator

from core.errors import Refusal
from core.text import listed, quoted
from datasets.columns import Record, cell_text, loose_name
from datasets.readers.base import BadFile, Reader
from datasets.readers.decoding import decoded
from datasets.readers.json_stream import JsonStream, Malformed, TooLong
from datasets.readers.limits import MOST_COLUMNS
from datasets.readers.log import Log

SAMPLE = 100_000
DEEPEST_WRAPPER = 3
_ROWS = {"data", "items", "rows", "records", "results"}
_NOT_ROWS = {"columns", "fields", "schema", "features", "links", "errors", "warnings", "meta", "metadata", "config"}


class JsonReader(Reader):
    format = "JSON"
    has_fixed_columns = False

    def plain_records(self) -> Iterator[Record]:
        """Logs that were put together may spell one key two ways. The first spelling stands for both."""
        known: set[str] = set()
        first_spellings: dict[str, str] = {}
        for number, row in enumerate(self._rows(), 1):
            if not known.issuperset(row):
                for key in [key for key in row if key not in known]:
                    first = first_spellings.setdefault(loose_name(key), key)
                    if first in row:  # It is the first, or a row has both and so they differ.
                        known.add(key)
                    else:
                        row[first] = row.pop(key)
                        self.log.note_row(f"Read {quoted(key)} as {quoted(first)} in {{}}", f"row {number:,}", "")
                if len(known) > MOST_COLUMNS:
                    raise BadFile(f"{self.source.name} has more columns than the limit of {MOST_COLUMNS:,}.")
            yield row

    def _rows(self) -> Iterator[Record]:
        is_wrapper = self._is_wrapper()
        with decoded(self.source, self.options.encoding or "utf-8", mends=self.options.skip_bad_rows) as text:
            stream = JsonStream(self.source.name, text, self.log)
            if not (start := stream.peek()):
                raise BadFile(f"{self.source.name} is empty.")
            if is_wrapper:
                yield from self._wrapped_rows(stream)
            has_lists = start == "["
            while start := stream.peek():
                if start == "[" and has_lists:
                    stream.take("[")
                    yield from self._listed_rows(stream)
                    continue
                try:
                    row = self._row(stream)
                except Malformed as error:  # In JSON Lines, the next line is a fresh start.
                    self.bad_row(stream.line(), error.cause, stream.rest_of_line())
                else:
                    if row is not None:
                        yield row
                if stream.peek():
                    yield from stream.plain_lines()

    def _is_wrapper(self) -> bool:
        """Whether the file is one object that holds its rows, rather than beginning with a row."""
        if self.source.name.lower().endswith((".jsonl", ".ndjson")):
            return False
        with decoded(self.source, self.options.encoding or "utf-8", mends=self.options.skip_bad_rows) as text:
            stream = JsonStream(self.source.name, text, Log())
            if stream.peek() != "{":
                return False
            try:
                values = stream.value().values()
            except TooLong:
                return True
            except Malformed:  # It may be the first of many lines, each of which begins a row.
                return not re.search(r"\n\{", stream.buffer[:SAMPLE])
            return not stream.peek() and (
                bool(self.options.sheet)
                or all(isinstance(value, dict | list) for value in values)
                or any(isinstance(value, dict) and _ROWS & value.keys() for value in values)
                or any(isinstance(value, list) and value and isinstance(value[0], dict) for value in values)
            )

    def _wrapped_rows(self, stream: JsonStream) -> Iterator[Record]:
        name, wanted, found, passed = self.source.name, self.options.sheet, None, []
        for key in _lists_of_objects(stream, 1):
            if key.casefold() != wanted.casefold() if wanted else key.lower() in _NOT_ROWS:
                passed.append(key)
                for _ in stream.members("]"):
                    stream.value()
                continue
            if found is not None:
                raise Refusal(
                    f"{name} has lists of rows under both {quoted(found)} and {quoted(key)}. "
                    "Choose one by its key (in a command, --sheet KEY)."
                )
            found = key
            self.log.notes.append(f"Read the rows under {quoted(key)}, and nothing beside them.")
            yield from self._listed_rows(stream)
        if found is None and passed:
            raise Refusal(
                f"{name} has lists only under {listed(passed)}. Choose one by its key (in a command, --sheet KEY)."
            )
        if found is None:
            raise BadFile(
                f"{name} is one object with no list of rows in it. Save the rows as a list of "
                'objects; in pandas, that is to_json(orient="records").'
            )

    def _listed_rows(self, stream: JsonStream) -> Iterator[Record]:
        for _ in stream.members("]"):
            if (row := self._row(stream)) is not None:
                yield row

    def _row(self, stream: JsonStream) -> Record | None:
        row = stream.value()
        if not isinstance(row, dict):
            self.bad_row(
                stream.line(), 'a row must be an object, such as {"question": "…"}, and this is not.', cell_text(row)
            )
            return None
        if len(row) > MOST_COLUMNS:
            raise BadFile(f"{stream.place()}: this row has {len(row):,} columns, and the limit is {MOST_COLUMNS:,}.")
        return row


def _lists_of_objects(stream: JsonStream, depth: int) -> Iterator[str]:
    """Stops inside each, with its key, for the caller to read it to its end."""
    stream.take("{")
    for _ in stream.members("}"):
        key = str(stream.value())
        stream.take(":")
        if (start := stream.peek()) == "{" and depth < DEEPEST_WRAPPER and key.lower() not in _NOT_ROWS:
            yield from _lists_of_objects(stream, depth + 1)
        elif start != "[":
            stream.value()
        elif stream.take("[") and stream.peek() == "{":
            yield key
        else:
            for _ in stream.members("]"):
                stream.value()
