"""JSON as a list of rows, as an object that wraps such a list, or as JSON Lines."""

from collections.abc import Iterator

from core.text import counted, quoted
from datasets.columns import Record
from datasets.readers.base import MOST_COLUMNS, BadFile, Reader
from datasets.readers.decoding import decoded
from datasets.readers.json_stream import JsonStream, TooLong


class JsonReader(Reader):
    def records(self) -> Iterator[Record]:
        self.notes = [*self.standing_notes]
        is_wrapper = self._is_wrapper()
        with decoded(self.source, self.options.encoding or "utf-8") as text:
            stream = JsonStream(self.source.name, text)
            if not stream.peek():
                raise BadFile(f"{self.source.name} is empty.")
            if is_wrapper:
                yield from self._wrapped_rows(stream)
            while start := stream.peek():
                if start == "[":
                    stream.take("[")
                    yield from _listed_rows(stream)
                else:
                    yield _row(stream)
            self.notes += [f"Found in {counted(count, 'row')}: {what}." for what, count in stream.repairs.items()]

    def _is_wrapper(self) -> bool:
        """Whether the file is one object that holds its rows, rather than beginning with a row."""
        if self.source.name.lower().endswith((".jsonl", ".ndjson")):
            return False
        with decoded(self.source, self.options.encoding or "utf-8") as text:
            stream = JsonStream(self.source.name, text)
            if stream.peek() != "{":
                return False
            try:
                values = stream.value().values()
            except TooLong:
                return True
            return not stream.peek() and (
                all(isinstance(value, dict | list) for value in values)
                or any(isinstance(value, list) and value and isinstance(value[0], dict) for value in values)
            )

    def _wrapped_rows(self, stream: JsonStream) -> Iterator[Record]:
        found = None
        stream.take("{")
        for _ in stream.members("}"):
            key = str(stream.value())
            stream.take(":")
            if stream.peek() != "[":
                stream.value()
                continue
            stream.take("[")
            if stream.peek() != "{":
                for _ in stream.members("]"):
                    stream.value()
                continue
            if found is not None:
                raise BadFile(
                    f"{self.source.name} has lists of rows under both {quoted(found)} and {quoted(key)}. "
                    "Save the one to import as a file of its own."
                )
            found = key
            self.notes.append(f"Read the rows under {quoted(key)}, and nothing beside them.")
            yield from _listed_rows(stream)
        if found is None:
            raise BadFile(
                f"{self.source.name} is one object with no list of rows in it. Save the rows as a list of "
                'objects; in pandas, that is to_json(orient="records").'
            )


def _listed_rows(stream: JsonStream) -> Iterator[Record]:
    for _ in stream.members("]"):
        yield _row(stream)


def _row(stream: JsonStream) -> Record:
    row = stream.value()
    if not isinstance(row, dict):
        raise BadFile(f'{stream.place()}: a row must be an object, such as {{"question": "…"}}, and this is not.')
    if len(row) > MOST_COLUMNS:
        raise BadFile(f"{stream.place()}: this row has {len(row):,} columns, and the limit is {MOST_COLUMNS:,}.")
    return row
