"""python -m benchmarks.sdk [--rows N] [--database sqlite|postgresql]

`evaluate()` over HTTP with three local evaluators, from reading the file to a completed run, beside a plain loop and,
if PEER_PYTHON names an interpreter that has it, pydantic-evals.
"""

import csv
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import hive_sdk
from benchmarks import workload
from benchmarks.evaluators import AS_USERS_FILE
from benchmarks.installation import Installation, prepared


def main() -> None:
    with ExitStack() as stack:
        options, folder, url = prepared(stack, "Time the SDK against a plain loop and pydantic-evals.", rows=50_000)
        workload.write_csv(file := folder / "logs.csv", options.rows, options.seed)
        os.environ["HIVE_UNSENT_DIR"] = str(folder / "unsent")
        began = time.perf_counter()
        means = workload.plain_loop(file)
        floor = time.perf_counter() - began
        print(f"{options.rows:,} rows, {options.database}. The plain loop takes {floor:.2f} s.")
        peer = _peer_seconds(file)
        session = stack.enter_context(Installation(folder / "data", url).signed_in())
        for name in ("New rows", "The same rows again"):
            began = time.perf_counter()
            run = _evaluate(file, session.address, session.key)
            seconds = time.perf_counter() - began
            if any(abs((run.summary[metric]["mean"] or 0) - mean) > 1e-9 for metric, mean in means.items()):
                sys.exit(f"The means differ: {run.summary} against {means}")
            beside = f", {peer / seconds:.1f} times as fast as pydantic-evals ({peer:.1f} s)" if peer else ""
            print(f"{name:<20}{seconds:7.2f} s {seconds / floor:5.1f} times the loop{beside}")


def _evaluate(file: Path, address: str, key: str) -> hive_sdk.Run:
    names: dict[str, Any] = {"evaluator": hive_sdk.evaluator}
    exec(AS_USERS_FILE, names)
    with file.open(newline="", encoding="utf-8") as text:
        rows = [
            {
                "inputs": {"article": row.pop("article")},
                "ground_truths": {"expected": row.pop("expected")},
                "metadata": row,
            }
            for row in csv.DictReader(text)
        ]
    return hive_sdk.evaluate(
        lambda inputs, metadata: metadata["output"],
        dataset=rows,
        evaluators=[names[name] for name in workload.EVALUATORS],
        name="Workload",
        url=address,
        api_key=key,
        quiet=True,
    )


def _peer_seconds(file: Path) -> float | None:
    if not (python := os.environ.get("PEER_PYTHON")):
        return None
    command = [python, "-m", "benchmarks.pydantic_peer", str(file)]
    return float(subprocess.check_output(command, cwd=Path(__file__).parent.parent))


main()
