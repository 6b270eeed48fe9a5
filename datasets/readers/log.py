"""What a reading guessed, left out or changed: nothing happens to a row without a count and a way to see it."""

from collections import Counter
from dataclasses import dataclass

from core.text import counted, shorten, storable

MOST_KEPT = 1000  # Rows, for each reason.
LONGEST_TEXT = 1000
MOST_NAMED = 5


@dataclass(frozen=True)
class NotedRow:
    place: str  # Such as "line 7".
    reason: str
    text: str


class Log:
    def __init__(self) -> None:
        self.notes: list[str] = []
        self.rows: list[NotedRow] = []
        self._counts = Counter[str]()

    def restart(self, notes: list[str]) -> None:
        self.notes, self.rows, self._counts = [*notes], [], Counter()

    def left_out(self, place: str, which: str, text: str) -> None:
        """`which` ends the sentence "Left out 3 rows …"."""
        self.note_row(f"Left out {{}} {which}", place, text)

    def note_row(self, sentence: str, place: str, text: str) -> None:
        """The sentence has {} for the count."""
        self._counts[sentence] += 1
        if self._counts[sentence] <= MOST_KEPT:
            self.rows.append(NotedRow(shorten(storable(place), 200), sentence, storable(shorten(text, LONGEST_TEXT))))

    def all_notes(self) -> list[str]:
        notes = [*self.notes]
        for sentence, count in self._counts.items():
            places = [row.place for row in self.rows if row.reason == sentence][:MOST_NAMED]
            more = " and others" if count > len(places) else ""
            notes.append(f"{sentence.replace('{}', counted(count, 'row'), 1)}: {'; '.join(places)}{more}.")
        return notes
