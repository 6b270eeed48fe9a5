from collections.abc import Mapping
from dataclasses import dataclass

MOST_TIME_GROWTH, MOST_MEMORY_GROWTH = 12, 2


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    target: float | None = None  # The most that it should be.
    note: str = ""
    seconds: float | None = None  # Of a job whose work grows with the rows.

    def __str__(self) -> str:
        digits = 0 if self.value >= 100 or self.unit in ("ms", "") else 1 if self.value >= 10 else 2
        text = f"{self.value:,.{digits}f} {self.unit}".strip()
        is_missed = self.target is not None and self.value > self.target
        return (f"**{text}**" if is_missed else text) + (f" ({self.note})" if self.note else "")


def growth(fewer: list[Figure], more: list[Figure]) -> list[Figure]:
    """Of each job's time and memory, from some rows to ten times as many."""
    before, found = {figure.name: figure for figure in fewer}, []
    for after in (each for each in more if each.name in before):
        if after.seconds and (seconds := before[after.name].seconds):
            found.append(Figure(after.name, after.seconds / seconds, "×", MOST_TIME_GROWTH))
        elif after.unit == "MB":
            found.append(Figure(after.name, after.value / before[after.name].value, "×", MOST_MEMORY_GROWTH))
    return found


def table(title: str, columns: Mapping[str, list[Figure]]) -> str:
    """In Markdown. A figure that misses its target is bold."""
    cells = {
        heading: {figure.name: str(figure) for figure in figures} for heading, figures in columns.items() if figures
    }
    names = dict.fromkeys(name for column in cells.values() for name in column)
    lines = [[title, *cells], ["---"] * (len(cells) + 1)]
    lines += [[name, *(column.get(name, "") for column in cells.values())] for name in names]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
