"""python -m benchmarks [--rows N] [--database sqlite|postgresql]"""

import argparse
import json
import math
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import postgres, workload
from benchmarks.installation import Installation, Session

REQUESTS = 20
PAGES = {
    "List of runs": "/p/default/",
    "Run page": "/p/default/runs/1/",
    "Run page, sorted by a score": "/p/default/runs/1/?sort=metric.f1_score",
    "Run page, middle page by metadata": "/p/default/runs/1/?sort=-metadata.topic&page={middle}",
    "Run page with a row open": "/p/default/runs/1/?row=7",
    "Dataset page, sorted": "/p/default/datasets/1/?sort=metadata.latency_ms",
    "API: one run": "/api/v1/runs/1/",
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time Hive against a plain loop over the same file.")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder, url = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hive-benchmark-"))), ""
        if options.database == "postgresql":
            binaries = postgres.find_binaries() or sys.exit("PostgreSQL's server programs are not installed.")
            url = postgres.new_database(stack.enter_context(postgres.throwaway_server(binaries, durable=True)))
        workload.write_csv(folder / "logs.csv", options.rows, options.seed)
        print(f"{options.rows:,} rows, {(folder / 'logs.csv').stat().st_size / 1e6:,.1f} MB, {options.database}")
        _measure(Installation(folder / "data", url), folder / "logs.csv", options.rows)


def _measure(hive: Installation, file: Path, rows: int) -> None:
    began = time.perf_counter()
    means = workload.plain_loop(file)
    floor = time.perf_counter() - began

    def report(name: str, seconds: float, more: str = "") -> None:
        print(f"{name:<36}{seconds:8.2f} s {seconds / floor:8,.2f} times the loop  {more}", flush=True)

    report("Plain loop", floor)
    run = hive.measure("evaluate", file, *workload.MAPPING, *(f"-e{name}" for name in workload.EVALUATORS))
    for name, mean in means.items():
        if not math.isclose(run.result["metrics"][name]["mean"], mean, rel_tol=1e-9):
            sys.exit(f"{name}: Hive gives {run.result['metrics'][name]['mean']}, and the plain loop {mean}.")
    report("evaluate", run.seconds, f"same means; largest process {run.largest_process / 1e6:,.0f} MB")
    report("show", hive.measure("show", 1).seconds)
    with hive.signed_in() as session:
        for name, path in PAGES.items():
            first, *rest = (
                _milliseconds(partial(session.get, path.format(middle=rows // 100))) for _ in range(REQUESTS + 1)
            )
            slow = statistics.quantiles(rest, n=20, method="inclusive")[-1]
            print(f"{name:<36}{statistics.median(rest):7.0f} ms median {slow:5.0f} ms p95 {first:6.0f} ms first")
        report("Upload, import and score over HTTP", _milliseconds(partial(_through_pages, session, file)) / 1000)
    report("import_dataset", hive.measure("import_dataset", file, *workload.MAPPING).seconds)


def _through_pages(session: Session, file: Path) -> None:
    """The requests that the upload page makes."""
    upload = json.loads(session.post("/p/default/uploads/", {"name": file.name, "size": file.stat().st_size}))
    with file.open("rb") as content:
        for number, chunk in enumerate(iter(partial(content.read, upload["chunk_bytes"]), b"")):
            session.post(f"{upload['url']}chunks/{number}/", chunk)
    session.get(upload["url"])
    session.post(upload["url"], {"evaluator": workload.EVALUATORS})
    while [run["status"] for run in json.loads(session.get("/api/v1/runs/"))["results"]] != ["completed"] * 2:
        time.sleep(0.5)


def _milliseconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - began)


main()
