"""One column of the table: a database and a number of rows, with what the suites share."""

import statistics
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from benchmarks import postgres, workload
from benchmarks.figures import Figure
from benchmarks.installation import Installation, Measured, Session

REQUESTS = 20
PAGE_MILLISECONDS = 200


def timed[Result](action: Callable[[], Result]) -> tuple[Result, float]:
    began = time.perf_counter()
    return action(), time.perf_counter() - began


@dataclass
class Bench:
    stack: ExitStack
    folder: Path
    inputs: Path  # Of files that every database is given.
    database: str
    rows: int
    seed: int
    figures: list[Figure] = field(default_factory=list)

    def add(self, name: str, value: float, unit: str, **details: Any) -> None:
        self.figures.append(figure := Figure(name, value, unit, **details))
        print(f"{self.database}, {self.rows:,} rows. {name}: {figure}", file=sys.stderr, flush=True)

    def add_job(self, name: str, seconds: float, loop: float | None = None, target: float | None = None) -> None:
        """Beside the plain loop, unless that is so short that start-up would be all that the ratio showed."""
        if (loop := loop or self.loop[1]) < 1:
            self.add(name, seconds, "s", seconds=seconds)
        else:
            self.add(name, seconds / loop, "×", target=target, note=f"{seconds:.1f} s", seconds=seconds)

    def add_page(
        self, name: str, request: Callable[[int], object], target: float | None = PAGE_MILLISECONDS, *, pause: float = 0
    ) -> None:
        times = []
        for number in range(REQUESTS + 1):
            time.sleep(pause)
            times.append(1000 * timed(partial(request, number))[1])
        first, *rest = times
        slow = statistics.quantiles(rest, n=20, method="inclusive")[-1]
        self.add(name, slow, "ms", target=target, note=f"{first:,.0f}")

    @cached_property
    def postgres(self) -> postgres.Server:
        binaries = postgres.find_binaries() or sys.exit("PostgreSQL's server programs are not installed.")
        return self.stack.enter_context(postgres.throwaway_server(binaries, durable=True))

    def new_hive(self, name: str) -> Installation:
        return Installation(self.folder / name, self.postgres.new_database() if self.database == "postgresql" else "")

    def input_file(self, name: str, write: Callable[[Path], object]) -> Path:
        if not (file := self.inputs / name).exists():
            write(file)
        return file

    @property
    def file(self) -> Path:
        return self.input_file("logs.csv", partial(workload.write_csv, rows=self.rows, seed=self.seed))

    @cached_property
    def loop(self) -> tuple[dict[str, float], float]:
        """The plain loop's means, and its seconds."""
        file = self.file
        return timed(lambda: workload.plain_loop(file))

    @cached_property
    def scored(self) -> tuple[Installation, Measured]:
        """A Hive whose run 1 is the file's, and what making that took."""
        hive = self.new_hive("data")
        return hive, hive.evaluate(self.file, workload.EVALUATORS, self.loop[0])

    @cached_property
    def session(self) -> Session:
        return self.stack.enter_context(self.scored[0].signed_in())
