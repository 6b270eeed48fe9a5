"""`evaluate` against a running Hive."""

import asyncio
import subprocess
import sys
import threading
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest

from hive_sdk import (
    BaseEvaluator,
    EvaluatorError,
    ExactMatchEvaluator,
    HiveError,
    aevaluator,
    evaluate,
    evaluator,
    f1_score,
    uploading,
)
from tests.support.files import LOGS, as_csv
from tests.support.inline import counts
from tests.support.processes import ROOT


def sums(count):
    """Rows that no other test has sent."""
    mark = uuid4().hex
    return [{"inputs": {"a": n, "b": 1, "mark": mark}, "ground_truths": {"sum": n + 1}} for n in range(count)]


def add(inputs):
    return inputs["a"] + inputs["b"]


def correct(outputs, ground_truths):
    return outputs == ground_truths["sum"]


def means(run):
    return {name: metric["mean"] for name, metric in run.summary.items() if name != "latency_ms"}


def test_logged_summaries_are_scored_as_the_specification_calls_it(sdk, shared_server, monkeypatch, capsys):
    @evaluator()
    def compression_ratio(outputs, inputs, ground_truths):
        return len(outputs) / len(inputs["article"])

    def replay(inputs, ground_truths):
        return ground_truths["highlights"]

    monkeypatch.delenv("HIVE_API_KEY")
    monkeypatch.chdir(ROOT)
    dataset = [{"inputs": {"article": "x" * size}, "ground_truths": {"highlights": "y" * 10}} for size in (20, 40)]
    options = {
        "function": replay,
        "hh_api_key": shared_server.key,
        "dataset": dataset,
        "evaluators": [compression_ratio],
    }
    run = evaluate(hh_project="default", name="External Logs", **options)
    printed = capsys.readouterr()
    assert (run.status, run.name, means(run)) == ("completed", "External Logs", {"compression_ratio": 0.375})
    assert ("2/2" in printed.err, "compression_ratio  0.375" in printed.out) == (True, True)
    assert printed.out.endswith(f"{shared_server.url}/p/default/runs/{run.run_id}/\n")
    commit = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True).stdout.strip()
    assert run.details["metadata"].get("git_commit", "") == commit
    with pytest.raises(HiveError, match="for the project 'default', not 'other'"):
        evaluate(hh_project="other", **options)


@pytest.mark.parametrize("largest_direct", [2**22, 10], ids=["one request", "upload"])
def test_the_same_rows_in_any_form_are_one_dataset_and_their_runs_pair(sdk, monkeypatch, largest_direct):
    monkeypatch.setattr(uploading, "LARGEST_DIRECT", largest_direct)
    rows = sums(30)
    reordered = (
        {"ground_truth": row["ground_truths"], "inputs": dict(reversed(row["inputs"].items()))} for row in rows
    )
    good, again = (evaluate(add, dataset=each, evaluators=[correct]) for each in (rows, reordered))
    bad = evaluate(lambda inputs: 1, dataset=pd.DataFrame(rows), evaluators=[correct])
    assert len({run.dataset_id for run in (good, again, bad)}) == 1
    assert again.assert_no_regression(good).details["paired"] == 30
    with pytest.raises(AssertionError, match=r"(?s)worse on correct.*/compare/"):
        bad.assert_no_regression(good.run_id)


def test_a_gate_never_compares_a_run_with_itself_or_passes_on_latency_alone(sdk):
    rows, name = sums(20), uuid4().hex
    first = evaluate(add, dataset=rows, evaluators=[correct], name=name)
    with pytest.raises(HiveError, match="no other completed run named"):
        first.assert_no_regression(name)
    assert evaluate(add, dataset=rows, evaluators=[correct], name=name).compare(name).details["base"] == first.run_id
    bare = [evaluate(add, dataset=rows) for _ in range(2)]
    assert bare[1].compare(bare[0]).regressions == ["No metric has scores in both runs."]


def test_digits_find_the_run_with_that_id_or_else_with_that_name(sdk):
    run = evaluate(add, dataset=sums(2), name="20270108")
    assert [sdk.run(each).run_id for each in ("20270108", str(run.run_id))] == [run.run_id] * 2


def test_every_kind_of_evaluator_scores_one_run_and_values_keep_their_types(sdk):
    class Positive(BaseEvaluator):
        def evaluate(self, inputs, outputs, ground_truth=None, **kwargs):
            return {"score": np.float32(outputs > 0), "passed": np.bool_(True), "explanation": "why"}

    @aevaluator(direction="lower")
    async def size(outputs):
        return outputs

    sdk.save_evaluator("def same_in_hive(outputs, ground_truth):\n    return outputs == ground_truth['sum']")
    stored = sdk.create_dataset(uuid4().hex, sums(3))
    chosen = [correct, Positive("positive"), size, "same_in_hive", ExactMatchEvaluator(), f1_score]
    run = evaluate(add, dataset_id=stored["id"], evaluators=chosen, metadata={"model": "adder"})
    assert means(run) == dict.fromkeys(means(run), 1) | {"size": 2}
    assert (len(means(run)), run.summary["size"]["direction"], run.details["metadata"]["model"]) == (
        7,
        "lower",
        "adder",
    )
    table = run.to_pandas()
    assert (table["outputs"].tolist(), table["inputs.a"].tolist(), table["explanations.positive"][0]) == (
        [1, 2, 3],
        [0, 1, 2],
        "why",
    )


def test_a_failure_in_one_row_is_recorded_and_the_rest_go_on(sdk):
    def app(inputs):
        returns = {0: lambda: 1 / 0, 1: sys.exit, 2: lambda: iter("ab"), 3: lambda: "x" * 2**23}
        return returns.get(inputs.pop("a"), lambda: "nice \ud83c\0")()

    def odd(inputs):
        return {4: float("nan"), 5: None, 6: [1], 7: 0.5}[inputs["a"]]

    run = evaluate(app, dataset=sums(9), evaluators=[odd])
    rows = list(run.rows())
    causes = [
        "ZeroDivisionError",
        "SystemExit",
        "iterator cannot be stored",
        "limit of 5 MB",
        "nan",
        "",
        "not list",
        "",
        "KeyError",
    ]
    assert [cause in row["errors"].get("odd", "") for cause, row in zip(causes, rows, strict=True)] == [True] * 9
    assert (run.status, counts(run.summary["odd"]), rows[8]["outputs"]) == ("completed", (1, 1, 7), "nice \ufffd\0")


def test_async_functions_share_one_loop_and_run_inside_a_running_one(sdk):
    loops, together = set(), threading.Barrier(4, timeout=20)

    async def app(inputs):
        loops.add(asyncio.get_running_loop())
        await asyncio.to_thread(together.wait)
        return add(inputs)

    async def notebook():
        return [evaluate(app, dataset=sums(2), evaluators=[correct], trials=2, max_workers=4) for _ in range(2)]

    assert ([means(run) for run in asyncio.run(notebook())], len(loops)) == ([{"correct": 1}] * 2, 1)


def test_logged_outputs_of_a_table_or_a_stored_file(sdk, tmp_path):
    def shouts(outputs, metadata):
        return outputs.istitle() and metadata["topic"] == "maps"

    (file := tmp_path / "logs.csv").write_text(as_csv([row | {"answer_2": "Paris"} for row in LOGS]), newline="")
    columns = {"input": "question", "output": "answer"}
    inline = evaluate(dataset=pd.read_csv(file), columns=columns, evaluators=["exact_match", shouts])
    stored = sdk.upload_dataset(file, name=uuid4().hex)
    with pytest.raises(EvaluatorError, match=r"answer, answer_2\. Choose one"):
        evaluate(dataset_id=stored["dataset"], evaluators=[shouts])
    again = evaluate(dataset_id=stored["dataset"], columns={"output": "answer"}, evaluators=["exact_match", shouts])
    assert (again.summary, counts(inline.summary["exact_match"]), means(inline)["shouts"]) == (
        inline.summary,
        (3, 1, 0),
        0.25,
    )
    some = evaluate(dataset_id=stored, columns={"output": "answer_2"}, evaluators=[shouts], where="topic = maps")
    assert some.to_pandas()[["id", "outputs", "scores.shouts"]].values.tolist() == [
        [id_, "Paris", True] for id_ in ("a1", "a2", "a4")
    ]


def test_a_named_dataset_gets_a_version_only_when_its_rows_change(sdk):
    name, first, second = uuid4().hex, sums(2), sums(3)
    assert [sdk.create_dataset(name, rows)["version"] for rows in (first, first, second, first)] == [1, 1, 2, 3]
    assert [row["inputs"]["a"] for row in sdk.rows(name)] == [0, 1]
    sdk.delete_dataset(name)
    assert name not in [each["dataset"] for each in sdk.datasets()]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"evaluators": ["f1_scor"]}, "Did you mean “f1_score”"),
        ({"evaluators": [lambda output: 1]}, "argument named “output”"),
        ({"evaluators": [correct, correct]}, "Several evaluators are named correct"),
        ({"function": lambda inputs, truths, model: 1}, "argument named “model”"),
        ({"function": None}, "nothing to score"),
        ({"dataset": []}, "no rows"),
        ({"dataset": ["text"]}, "Row 1 is a str"),
        ({"dataset_id": 1}, "either `dataset`"),
        ({"trials": 0}, "trials"),
        ({"api_key": "hive_wrong"}, "unknown, or has been revoked"),
    ],
)
def test_a_call_that_cannot_work_is_refused_before_any_row_is_paid_for(sdk, options, words):
    called = []
    with pytest.raises((EvaluatorError, HiveError), match=words):
        evaluate(**{"function": called.append, "dataset": sums(1)} | options)
    assert called == []


def test_importing_it_loads_no_slow_library():
    slow = {"django", "pandas", "numpy", "requests", "asyncio", "tqdm"}
    check = f"import sys; from hive_sdk import *; print({slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], cwd=ROOT, text=True) == "set()\n"
