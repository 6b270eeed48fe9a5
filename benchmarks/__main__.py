"""Times Hive on each database and size, and prints a table for each suite."""

import argparse
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from itertools import product
from pathlib import Path

from benchmarks import commands, crowd, editor, footprint, pages, review, sdk, shapes, traffic, transfers
from benchmarks.bench import Bench
from benchmarks.figures import Figure, table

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
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 100_000, 1_000_000])
    parser.add_argument("--database", nargs="+", choices=DATABASES, default=list(DATABASES))
    parser.add_argument("--suite", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--seed", type=int, default=1)
    options, found = parser.parse_args(), defaultdict[str, dict[str, list[Figure]]](dict)
    try:
        for database, rows in product(options.database, options.rows):
            with ExitStack() as stack:
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hive-benchmark-")))
                bench = Bench(stack, folder, database, rows, options.seed)
                for name in (name for name in SUITES if name in options.suite):
                    bench.figures = found[name][f"{DATABASES[database]}, {rows:,}"] = []
                    SUITES[name].measure(bench)
    finally:
        print("\n\n".join(table(name.capitalize(), columns) for name, columns in found.items()))


if __name__ == "__main__":
    main()
