"""Where to draw a mean and its interval, in percent of a row's width."""

from collections.abc import Iterable
from dataclasses import dataclass

MARGIN = 4


@dataclass(frozen=True)
class Ruler:
    start: float
    stop: float

    def at(self, value: float) -> str:
        span = self.stop / 2 - self.start / 2
        share = min(1.0, max(0.0, (value / 2 - self.start / 2) / span)) if span else 0.5
        return f"{MARGIN + share * (100 - 2 * MARGIN):.1f}%"

    def whisker(self, mean: float | None, low: float | None, high: float | None, mark: float | None) -> dict[str, str]:
        """`mark` is the value that it is read against."""
        places = {"mean": mean, "low": low, "high": high, "mark": mark}
        return {name: self.at(value) for name, value in places.items() if value is not None}


def ruler_for(values: Iterable[float | None]) -> Ruler:
    given = [value for value in values if value is not None] or [0]
    return Ruler(min(given), max(given))
