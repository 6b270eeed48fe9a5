"""Prints the seconds that MLflow takes to score a file of the workload and keep it in its SQLite store."""

import csv
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_SQLALCHEMYSTORE_POOL_SIZE"] = "100"  # With the default, its threads wait for each other for good.

import mlflow
from mlflow.genai.scorers import scorer

from benchmarks.evaluators import as_plain_functions


def scorer_of(name: str, function: Any) -> Any:
    return scorer(lambda inputs, outputs: float(function(outputs, inputs)), name=name)


scorers = [scorer_of(*each) for each in as_plain_functions().items()]
with tempfile.TemporaryDirectory() as folder, Path(sys.argv[1]).open(newline="", encoding="utf-8") as file:
    mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
    mlflow.set_experiment(experiment_id=mlflow.create_experiment("logs", artifact_location=folder))
    began = time.perf_counter()
    mlflow.genai.evaluate([{"inputs": row, "outputs": row["output"]} for row in csv.DictReader(file)], scorers)
    print(time.perf_counter() - began)
