"""python -m benchmarks.transfers [--rows N] [--database sqlite|postgresql]

Imports and exports of the workload in each format, with a tenth of the rows beside them for the memory's growth.
"""

import csv
import json
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import duckdb
import psycopg

from benchmarks import postgres, workload
from benchmarks.installation import Installation, Measured, prepared

EXCEL_ROWS = 100_000


def main() -> None:
    with ExitStack() as stack:
        options, folder, url = prepared(stack, "Time imports and exports against a plain loop over the same file.")
        binaries = postgres.find_binaries() or sys.exit("PostgreSQL's server programs are not installed.")
        server = stack.enter_context(postgres.throwaway_server(binaries, durable=False))
        hive, measured, floors = Installation(folder / "data", url), [], []
        for rows in (options.rows // 10, options.rows):
            workload.write_csv(file := folder / "logs.csv", rows, options.seed)
            began = time.perf_counter()
            workload.plain_loop(file)
            floors.append(time.perf_counter() - began)
            measured.append(dict(_transfers(hive, file, server.new_database(), rows)))
        print(f"{options.rows:,} rows, {options.database}. The plain loop takes {floors[1]:.1f} s.")
        for name, small in measured[0].items():
            large, floor = measured[1].get(name, small), floors[name in measured[1]]
            growth = f"{large.largest_process / small.largest_process:.2f} times that of a tenth"
            memory = f"{large.largest_process / 1e6:5.0f} MB, {'on a tenth of the rows' if large is small else growth}"
            print(f"{name:<24}{large.seconds:7.1f} s {large.seconds / floor:6.2f} times the loop {memory}")


def _transfers(hive: Installation, file: Path, database: str, rows: int) -> Iterator[tuple[str, Measured]]:
    sources: dict[str, list[object]] = {"CSV": [file], **_in_other_formats(file, database)}
    for name, source in sources.items():
        imported = hive.measure("import_dataset", *source, *workload.MAPPING, "--name", f"{name} {rows}")
        if imported.result["rows"] != rows:
            sys.exit(f"{name} gave {imported.result['rows']:,} rows of {rows:,}.")
        yield f"Import {name}", imported
    endings = {"CSV": "csv", "JSON Lines": "jsonl", "Parquet": "parquet"} | (
        {"Excel": "xlsx"} if rows <= EXCEL_ROWS else {}
    )
    for name, ending in endings.items():
        target = file.with_name(f"export.{ending}")
        yield f"Export {name}", hive.measure("export_dataset", f"CSV {rows}", "--to", target)
        if name == "Excel":
            yield "Import Excel", hive.measure("import_dataset", target)
        target.unlink()


def _in_other_formats(file: Path, database: str) -> dict[str, list[object]]:
    lines, parquet = file.with_suffix(".jsonl"), file.with_suffix(".parquet")
    with file.open(newline="", encoding="utf-8") as text, lines.open("w", encoding="utf-8") as written:
        written.writelines(
            json.dumps(row | {"latency_ms": int(row["latency_ms"])}) + "\n" for row in csv.DictReader(text)
        )
    with duckdb.connect() as converter:
        converter.execute("SET enable_progress_bar = false")
        converter.read_csv(str(file)).write_parquet(str(parquet))
    with psycopg.connect(database) as connection, file.open("rb") as content:
        connection.execute(
            "CREATE TABLE logs (article text, expected text, output text, model text, topic text, latency_ms int)"
        )
        with connection.cursor().copy("COPY logs FROM STDIN (FORMAT csv, HEADER)") as copy:
            while chunk := content.read(2**20):
                copy.write(chunk)
    return {"JSON Lines": [lines], "Parquet": [parquet], "PostgreSQL": [database, "--query", "logs"]}


main()
