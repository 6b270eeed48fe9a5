"""`evaluate()` over HTTP with three local evaluators, from reading the file to a completed run, and the peers.

PEER_PYTHON names an interpreter that has pydantic-evals and MLflow.
"""

import csv
import os
import subprocess
from pathlib import Path
from typing import Any

import hive_sdk
from benchmarks import workload
from benchmarks.bench import Bench, timed
from benchmarks.evaluators import AS_USERS_FILE

# The most rows that each is given. It would take too long on more.
PEERS = {"pydantic-evals": ("pydantic_peer", 100_000), "MLflow": ("mlflow_peer", 1000)}


def measure(bench: Bench) -> None:
    os.environ["HIVE_UNSENT_DIR"], session = str(bench.folder / "unsent"), bench.session
    for name in ("`evaluate()`, new rows", "`evaluate()`, the same rows again"):
        run, seconds = timed(lambda: _evaluate(bench.file, session.address, session.key))
        workload.check_means(run.summary, bench.loop[0])
        bench.add_job(name, seconds)
    for name, (module, most) in PEERS.items():
        if (python := os.environ.get("PEER_PYTHON")) and bench.rows <= most and bench.database == "sqlite":
            command = [python, "-m", f"benchmarks.{module}", str(bench.file)]
            printed = subprocess.check_output(
                command, cwd=Path(__file__).parent.parent, stderr=subprocess.DEVNULL, timeout=600
            )
            bench.add_job(name, float(printed.split()[-1]))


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
