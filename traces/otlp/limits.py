"""How much one export may hold. It is counted before anything is built, as an empty span takes only two bytes."""

from collections import Counter

from core.errors import Refusal

MOST_SPANS = 50_000


class TooMany(Refusal):
    pass


class Tally:
    """No export needs more resources or scopes than it has spans."""

    def __init__(self) -> None:
        self.counts = Counter[str]()

    def add(self, parts: str, most: int = MOST_SPANS) -> None:
        self.counts[parts] += 1
        if self.counts[parts] > most:
            raise TooMany(f"A request can hold at most {most:,} {parts}. Export smaller batches.")
