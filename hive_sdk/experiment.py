"""`evaluate`: run a function over a dataset here, and read the results in Hive."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from hashlib import sha256
from typing import IO, TYPE_CHECKING, Any

from hive_sdk.client import Client, Dataset
from hive_sdk.contract import Datapoint, EvaluatorError
from hive_sdk.encoding import encode_sorted
from hive_sdk.errors import HiveError
from hive_sdk.local import AnyEvaluator, as_evaluators, bind_function
from hive_sdk.patience import PATIENCE_SECONDS
from hive_sdk.progress import progress_bar
from hive_sdk.replies import DatasetReport
from hive_sdk.rows import Columns, Row, as_rows
from hive_sdk.runs import Conditions, Run

if TYPE_CHECKING:
    from hive_sdk.feeding import Job, Work

MOST_WORKERS = 1000
MOST_TRIALS = 100


def evaluate(
    function: Callable[..., Any] | None = None,
    *,
    dataset: Iterable[Any] | None = None,
    dataset_id: Dataset | None = None,
    evaluators: Iterable[AnyEvaluator] = (),
    name: str | None = None,
    columns: Columns | None = None,
    dataset_name: str | None = None,
    where: Conditions = (),
    sample: int | None = None,
    max_workers: int = 8,
    trials: int = 1,
    metadata: Mapping[str, Any] | None = None,
    max_cost: float | None = None,
    max_calls: int | None = None,
    resume: int | None = None,
    quiet: bool = False,
    patience: float = PATIENCE_SECONDS,
    url: str | None = None,
    api_key: str | None = None,
    project: str | None = None,
    hh_api_key: str | None = None,
    hh_project: str | None = None,
) -> Run:
    """Call the function on each row, score what it returns, and store the run in Hive.

    Args:
        function: Sync or async, taking `(inputs)` or `(inputs, ground_truths)`. Without one, logged outputs are scored.
        dataset: Dicts or a DataFrame, with `inputs`, `ground_truths` and perhaps `outputs`, `metadata` and `id`.
        dataset_id: In place of `dataset`: a stored one's id or name.
        evaluators: Callables run here. Built-ins, and the names of saved evaluators, run in Hive.
        columns: For a flat table, the columns' roles. For a stored dataset, which `output` to score.
        dataset_name: Keep `dataset` under this name, with a new version whenever it changes.
        where: Only the rows of a stored dataset that meet these conditions.
        sample: Only so many rows of a stored dataset, drawn at random.
        max_workers: Rows under way at once.
        trials: Calls for each row, whose scores are averaged.
        metadata: Kept with the run, beside the git commit.
        max_cost: In US dollars, for Hive's judges. The run pauses there, as it does at `max_calls`.
        resume: The id of a run that stopped. Only its remaining rows are done, and those on which the function failed.
        quiet: Print no progress and no table.
        patience: Seconds to wait for a Hive that has gone away, or that has no worker to score the run.

    Raises:
        HiveError: Hive refused, is away or has no worker. As `UnsentResults`, it says where the results are kept.
        EvaluatorError: The function, an evaluator or the dataset is not of a shape that Hive can use.
    """
    from hive_sdk.describing import code_version, described, git_state, split_evaluators
    from hive_sdk.feeding import Work

    if not 1 <= max_workers <= MOST_WORKERS:
        raise EvaluatorError(f"max_workers is from 1 to {MOST_WORKERS:,}.")
    if not 1 <= trials <= MOST_TRIALS:
        raise EvaluatorError(f"trials is from 1 to {MOST_TRIALS}.")
    for_hive, given = split_evaluators(
        [evaluators] if isinstance(evaluators, str) or callable(evaluators) else evaluators or ()
    )
    local = as_evaluators(given)
    work = Work(bind_function(function) if function else None, {each.name: each.bind() for each in local})
    program = {"has_function": bool(function), "evaluators": list(map(described, local, given, strict=False))}
    program["version"] = _digest([function and code_version(function), for_hive, trials, metadata or {}])
    rows = _inline_rows(dataset, dataset_id, columns, is_narrowed=bool(where or sample), needs_outputs=not function)
    client = Client(url, api_key or hh_api_key, project or hh_project)
    name = name or getattr(function, "__name__", "")
    stored = _stored(client, dataset_id, rows, dataset_name, name, quiet)
    if resume is not None:
        run = _resumed(client, resume, stored, program, is_inline=bool(rows))
    else:
        run, *_ = client.start_runs(
            stored,
            for_hive,
            name=name,
            outputs=[] if function else _logged_output(stored, None if rows else (columns or {}).get("output")),
            program=program if function or local else None,
            trials=trials,
            where=[where] if isinstance(where, str) else where,
            sample=sample,
            metadata={**git_state(), **(metadata or {})},
            caps={"max_cost": max_cost, "max_calls": max_calls},
        )
    if run.details["results_missing"]:
        with tempfile.TemporaryFile() as file:
            jobs = _all_jobs(rows, trials) if rows and resume is None else _pending_jobs(client, run, rows, file)
            _feed(client, run, work, jobs, max_workers, patience, quiet)
    run.wait(quiet=quiet, patience=patience)
    if not quiet:
        print(run)
    return run


def _inline_rows(
    dataset: Any, dataset_id: Dataset | None, columns: Columns | None, *, is_narrowed: bool, needs_outputs: bool
) -> list[Row]:
    if (dataset is None) == (dataset_id is None):
        raise EvaluatorError("Give either `dataset`, the rows themselves, or `dataset_id`, a stored one's id or name.")
    if dataset is None:
        if (columns or {}).keys() - {"output"}:
            raise EvaluatorError("A stored dataset has its roles already. `columns` can only choose its `output`.")
        return []
    if is_narrowed:
        raise EvaluatorError("`where` and `sample` are for a stored dataset. Pass only the rows that you want.")
    if not (rows := as_rows(dataset, columns)):
        raise EvaluatorError("The dataset has no rows.")
    if needs_outputs and all(row.outputs is None for row in rows):
        raise EvaluatorError(
            "There is nothing to score. Pass a `function`, or give the rows `outputs`, "
            'or name the column that holds them: columns={"output": …}.'
        )
    return rows


def _stored(
    client: Client, dataset_id: Dataset | None, rows: list[Row], dataset_name: str | None, run_name: str, quiet: bool
) -> DatasetReport:
    from hive_sdk.uploading import store_rows

    if dataset_id is not None:
        return client.dataset(dataset_id)
    name = dataset_name or run_name or "Rows from code"
    return store_rows(client.connection, rows, name, is_named=bool(dataset_name), quiet=quiet)


def _logged_output(dataset: DatasetReport, chosen: str | None) -> list[str]:
    outputs = [column["name"] for column in dataset["columns"] if column["role"] == "output"]
    if not chosen and len(outputs) > 1:
        raise EvaluatorError(f'The dataset has the outputs {", ".join(outputs)}. Choose one: columns={{"output": …}}.')
    return [chosen] if chosen else []


def _resumed(client: Client, run_id: int, dataset: DatasetReport, program: dict[str, Any], *, is_inline: bool) -> Run:
    """Results that wait on disk go first, so that no row is paid for twice."""
    client.send_unsent()
    run = client.run(run_id)
    details, versions = run.details, {each["name"]: each["version"] for each in program["evaluators"]}
    same = {
        "other rows": details["dataset_id"] == dataset["id"]
        and (not is_inline or details["version"] == dataset["version"]),
        "other local evaluators, or other code in them": details["local_evaluators"] == versions,
        "outputs from elsewhere": details["source"] == ("function" if program["has_function"] else "log"),
        "another function, or other evaluators, trials or metadata": details["program_version"] == program["version"],
    }
    for difference in (what for what, is_same in same.items() if not is_same):
        raise HiveError(f"Run {run_id} cannot be resumed by this call, because it has {difference}.")
    if details["status"] == "cancelled":
        client.request("POST", f"runs/{run_id}/results")  # Or Hive would still take the program to be gone.
        client.request("POST", f"runs/{run_id}/resume")
    client.request("POST", f"runs/{run_id}/reopen")
    return client.run(run_id)


def _digest(settings: list[Any]) -> str:
    return sha256(encode_sorted(settings)).hexdigest()[:12]


def _all_jobs(rows: list[Row], trials: int) -> Iterator[Job]:
    return ((number, trial, row) for number, row in enumerate(rows, 1) for trial in range(1, trials + 1))


def _pending_jobs(client: Client, run: Run, rows: list[Row], file: IO[bytes]) -> Iterator[Job]:
    """They are all fetched first, so that the work can go on if Hive goes away."""
    client.connection.download(f"runs/{run.run_id}/pending", file)
    file.seek(0)

    def job(pending: dict[str, Any]) -> Job:
        number, trial = pending.pop("row"), pending.pop("trial")
        return number, trial, rows[number - 1] if rows else Datapoint(**pending)

    return map(job, map(json.loads, file))


def _feed(
    client: Client, run: Run, work: Work, jobs: Iterator[Job], workers: int, patience: float, quiet: bool
) -> None:
    from hive_sdk.feeding import feed
    from hive_sdk.outbox import Label, Outbox

    total = run.details["results_missing"]
    outbox = Outbox(client.connection, Label(run.run_id, run.details["uid"], client.connection.url))
    with progress_bar(f"Run {run.run_id}", total, " rows", hidden=quiet, delay=0) as bar:

        def on_progress(count: int) -> None:
            bar.set_postfix_str("Hive is away, so results are kept on disk" if outbox.trouble else "", refresh=False)
            bar.update(count)

        feed(work, jobs, outbox, workers=min(workers, total), patience=patience, on_progress=on_progress)
