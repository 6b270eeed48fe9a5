"""Times Hive on each database and size, and prints a table for each suite."""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from benchmarks import (
    commands,
    crowd,
    editor,
    footprint,
    pages,
    recovery,
    review,
    runs,
    sdk,
    shapes,
    traffic,
    transfers,
)
from benchmarks.bench import Bench
from benchmarks.figures import Figure, growth, table

DATABASES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}
# Those that change the shared run or its dataset come after those that read it.
SUITES = {
    "commands": commands,
    "footprint": footprint,
    "pages": pages,
    "editor": editor,
    "review": review,
    "sdk": sdk,
    "shapes": shapes,
    "transfers": transfers,
    "traffic": traffic,
    "crowd": crowd,
    "runs": runs,
    "recovery": recovery,
}
OF_ONE_SIZE = {"runs", "recovery"}

Results = dict[str, dict[tuple[str, int], list[Figure]]]  # By suite, then by database and rows.


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 100_000, 1_000_000])
    parser.add_argument("--database", nargs="+", choices=DATABASES, default=list(DATABASES))
    parser.add_argument("--suite", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--seed", type=int, default=1)
    options, found = parser.parse_args(), defaultdict[str, dict[tuple[str, int], list[Figure]]](dict)
    try:
        for rows in options.rows:
            names = [name for name in SUITES if name in options.suite and not (name in OF_ONE_SIZE and found.get(name))]
            with tempfile.TemporaryDirectory(prefix="hive-inputs-") as inputs:
                for database in options.database:
                    with ExitStack() as stack:
                        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hive-benchmark-")))
                        bench = Bench(stack, folder, Path(inputs), database, rows, options.seed)
                        for name in names:
                            bench.figures = found[name][DATABASES[database], rows] = []
                            SUITES[name].measure(bench)
    finally:
        print("\n\n".join(_tables(found)))


def _tables(found: Results) -> Iterator[str]:
    together = defaultdict[tuple[str, int], list[Figure]](list)
    for name, columns in found.items():
        yield table(name.capitalize(), {f"{database}, {rows:,}": each for (database, rows), each in columns.items()})
    for column, figures in chain.from_iterable(columns.items() for columns in found.values()):
        together[column] += figures
    if tenfold := {
        f"{database}, from {rows:,}": growth(figures, together[database, 10 * rows])
        for (database, rows), figures in together.items()
        if (database, 10 * rows) in together
    }:
        yield table("Ten times the rows", tenfold)


if __name__ == "__main__":
    main()
