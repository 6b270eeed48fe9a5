"""Score answers that are already in a CSV file. Its eight rows are synthetic."""

from pathlib import Path

import pandas as pd

from hive_sdk import evaluate, evaluator


@evaluator(direction="lower")
def apologizes(outputs: str) -> bool:
    return "sorry" in outputs.lower()


logs = pd.read_csv(Path(__file__).with_name("support_logs.csv"))

run = evaluate(
    dataset=logs,
    columns={"id": "ticket", "input": "question", "expected": "expected", "output": "answer"},
    evaluators=["f1_score", apologizes],
    name="Support logs",
)

print(run.to_pandas(where="f1_score < 0.3")[["id", "outputs", "scores.f1_score"]])
