"""Imports and exports of the workload in each format."""

import csv
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import duckdb
import psycopg

from benchmarks import workload
from benchmarks.bench import Bench
from benchmarks.installation import Installation, Measured

EXCEL_ROWS = 100_000


def measure(bench: Bench) -> None:
    measured = dict(_transfers(bench.new_hive("transfers"), bench.file, bench.postgres.new_database(), bench.rows))
    for name, each in measured.items():
        bench.add_job(name, each.seconds)
    for name in ("Import CSV", "Import Parquet", "Export CSV", "Export Parquet"):
        bench.add(f"{name}: largest process", measured[name].largest_process / 1e6, "MB")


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
