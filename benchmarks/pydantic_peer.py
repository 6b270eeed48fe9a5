"""Prints the seconds that pydantic-evals takes to score a file of the workload and serialize its report."""

import csv
import sys
import time
from pathlib import Path
from typing import Any

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator
from pydantic_evals.reporting import EvaluationReportAdapter

from benchmarks.evaluators import as_plain_functions

functions = as_plain_functions()


class Scores(Evaluator):
    async def evaluate(self, ctx: Any) -> dict[str, float]:
        return {name: float(function(ctx.output, ctx.inputs)) for name, function in functions.items()}


async def replay(row: dict[str, str]) -> str:
    return row["output"]


began = time.perf_counter()
with Path(sys.argv[1]).open(newline="", encoding="utf-8") as file:
    cases = [Case(name=f"row {place}", inputs=row) for place, row in enumerate(csv.DictReader(file))]
EvaluationReportAdapter.dump_json(
    Dataset(name="logs", cases=cases, evaluators=[Scores()]).evaluate_sync(replay, progress=False)
)
print(time.perf_counter() - began)
