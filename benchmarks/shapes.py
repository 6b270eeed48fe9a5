"""Files unlike the reference workload."""

import csv
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import workload
from benchmarks.bench import Bench, timed
from benchmarks.installation import Installation, Session
from benchmarks.pages import add_view, slower

_TO_CHINESE = {ord(" "): None} | {code: 0x4E00 + 37 * code for code in range(ord("a"), ord("z") + 1)}

Row = dict[str, Any]


def _long(row: Row) -> Row:
    return row | {"article": row["article"] * 50}


def _wide(row: Row) -> Row:
    return row | {
        f"field_{n}": row["latency_ms"] * n % 997 if n % 2 else f"kind {row['latency_ms'] % (n + 2)}"
        for n in range(194)
    }


def _deep(row: Row) -> Row:
    inner: Row = {"topic": row["topic"]}
    for level in range(20):
        inner = {"level": level, "steps": [row["latency_ms"], row["model"]], "inner": inner}
    return row | {"context": inner}


def _chinese(row: Row) -> Row:
    return row | {name: row[name][::2].translate(_TO_CHINESE) for name in ("article", "expected", "output")}


# Each with what the number of rows is divided by, to keep its file near the reference's size.
SHAPES: dict[str, tuple[Callable[[Row], Row], int, str]] = {
    "50 kB texts": (_long, 50, "csv"),
    "200 columns": (_wide, 5, "csv"),
    "JSON 20 deep": (_deep, 2, "jsonl"),
    "Chinese": (_chinese, 1, "csv"),
}


def measure(bench: Bench) -> None:
    hive = bench.new_hive("shapes")
    with hive.signed_in() as session:
        for name, (reshape, divisor, ending) in SHAPES.items():
            write = partial(_write, rows=max(100, bench.rows // divisor), seed=bench.seed, reshape=reshape)
            file = bench.input_file(f"{name}.{ending}", write)
            means, loop = timed(partial(workload.plain_loop, file))
            run = hive.evaluate(file, workload.EVALUATORS, means)
            bench.add_job(f"{name}: `evaluate`", run.seconds, loop)
            _pages(bench, session, name, run.result)
        _many_metrics(bench, hive, session)


def _write(path: Path, rows: int, seed: int, reshape: Callable[[Row], Row]) -> None:
    records = (reshape(dict(zip(workload.COLUMNS, row, strict=True))) for row in workload.logs(rows, seed))
    with path.open("w", newline="", encoding="utf-8") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(record) + "\n" for record in records)
        else:
            csv.writer(file).writerows([first := next(records), first.values()])
            csv.writer(file).writerows(record.values() for record in records)


def _pages(bench: Bench, session: Session, name: str, run: Row) -> None:
    page, address = partial(add_view, bench, session), f"/p/default/runs/{run['run']}/"
    page(f"{name}: run page, filtered", address, "", slower(100))
    page(f"{name}: weak spots", address, "spots", slower(200))
    page(f"{name}: dataset page", f"/p/default/datasets/{run['dataset_id']}/", "", lambda n: {"page": n + 1})


def _many_metrics(bench: Bench, hive: Installation, session: Session) -> None:
    file = bench.input_file("wide.csv", partial(workload.write_wide_csv, rows=bench.rows))
    scores = (f"--score=score_{number}" for number in range(workload.WIDE_METRICS))
    run = hive.measure("evaluate", file, "--input=question", *scores)
    bench.add_job("30 metrics: `evaluate`", run.seconds)
    _pages(bench, session, "30 metrics", run.result)
    page, address = partial(add_view, bench, session), f"/p/default/runs/{run.result['run']}/"
    page("100,000 values: filter", address, "rows", lambda n: {"f": f"user = u{n}"})
    page("100,000 values: suggestions", address, "filter-values", lambda n: {"on": "user", "holding": f"u{n}"})
    page("100,000 values: breakdown", address, "chart", lambda n: {**slower(100)(n), "by": "user"})
