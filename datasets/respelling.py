"""New rows' numbers and dates, written the way that their dataset's column writes them.

A column is read by one rule. Without this, a file with decimal commas would turn the dataset's 1.250 into 1250.
"""

from collections import Counter

from core.errors import Refusal
from core.text import counted, quoted
from datasets import value_types
from datasets.columns import Column, Record, ValueType, cells_at, put, stored_text
from datasets.frame_builder import PLAIN_DECIMALS
from datasets.value_types import COUNTED, ISO, read_dates, read_number


class Respelling:
    def __init__(self, column: Column, decimals: str, chosen: str, known_format: str | None) -> None:
        """The last three say how to read the new rows. Those from another dataset have a known format."""
        self.column, self.decimals, self.chosen = column, decimals, chosen
        self.format = known_format  # Theirs, once some have shown it.
        self.rows, self.doubt = 0, ""

    def apply(self, records: list[Record]) -> None:
        texts = list(map(stored_text, cells_at(records, self.column.path)))
        counts = Counter(filter(value_types.is_given, texts))
        self.format = self.format or self._format_of(counts)
        if self.format in (None, self.column.format):
            return
        spellings = self._numbers(list(counts)) if self.column.type is ValueType.NUMBER else self._dates(list(counts))
        for record, text in zip(records, texts, strict=True):
            if spellings.get(text, text) != text:
                put(record, self.column.path, spellings[text])
                self.rows += 1

    @property
    def notes(self) -> list[str]:
        name = quoted(self.column.name)
        if self.rows:
            return [f"Wrote {name} the dataset's way in {counted(self.rows, 'new row')}."]
        return (
            [f"In {name}, {self.doubt}. It was read like the dataset's own rows."]
            if self.doubt and not self.format
            else []
        )

    def _format_of(self, counts: Counter[str]) -> str | None:
        """None where they could be written either way, and so are taken to be written like the dataset's."""
        is_number = self.column.type is ValueType.NUMBER
        if not counts or (is_number and not any("," in text or "." in text for text in counts)):
            return None
        reading = value_types.as_chosen(
            counts, self.chosen or (value_types.NUMBER if is_number else value_types.DATE), self.decimals
        )
        if reading.doubt and is_number and self.column.format != self.decimals[0]:
            raise Refusal(f"In the column {quoted(self.column.name)}, {reading.doubt}. {reading.remedy}")
        self.doubt = self.doubt or reading.doubt
        is_guessed_count = reading.format == COUNTED and not self.chosen
        is_read = reading.type is self.column.type and reading.unread < counts.total() and not is_guessed_count
        return reading.format if is_read else None

    def _numbers(self, texts: list[str]) -> dict[str, str]:
        swap = str.maketrans(".,", ",.")
        return {text: text.translate(swap) for text in texts if read_number(text, str(self.format)) is not None}

    def _dates(self, texts: list[str]) -> dict[str, str]:
        form = {ISO: "%Y-%m-%d %H:%M:%S", COUNTED: None}.get(self.column.format, f"{self.column.format} %H:%M:%S")
        moments = zip(texts, read_dates(texts, str(self.format)), strict=True)
        return {
            text: moment.strftime(form).removesuffix(" 00:00:00") if form else str(int(moment.timestamp()))
            for text, moment in moments
            if moment == moment
        }


def is_respelt(column: Column) -> bool:
    return column.is_in_metadata and column.type in (ValueType.NUMBER, ValueType.DATE)


def respell_sent(columns: list[Column], records: list[Record]) -> None:
    """For metadata that a program sends in place of a row's, as the API gives it: with points and ISO dates."""
    for column in filter(is_respelt, columns):
        Respelling(column, PLAIN_DECIMALS, "", None).apply(records)
