"""python -m benchmarks [--rows N] [--database sqlite|postgresql]"""

import json
import math
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import workload
from benchmarks.evaluators import AS_USERS_FILE
from benchmarks.installation import Installation, Measured, Session, prepared
from benchmarks.pages import REQUESTS, RUN, milliseconds, repeat, through_pages, time_changes, time_pages
from benchmarks.provider import ScriptedProvider
from evaluators.library import templates

JUDGE_CALLS, JUDGE_LATENCY, JUDGE_LIMIT = 5000, 0.2, 64


def main() -> None:
    with ExitStack() as stack:
        options, folder, url = prepared(stack, "Time Hive against a plain loop over the same file.")
        workload.write_csv(folder / "logs.csv", options.rows, options.seed)
        workload.write_csv(folder / "again.csv", options.rows, options.seed, attempt=1)
        print(f"{options.rows:,} rows, {(folder / 'logs.csv').stat().st_size / 1e6:,.1f} MB, {options.database}")
        _measure(Installation(folder / "data", url), folder / "logs.csv", options.rows)


def _measure(hive: Installation, file: Path, rows: int) -> None:
    began = time.perf_counter()
    means = workload.plain_loop(file)
    floor = time.perf_counter() - began

    def report(name: str, seconds: float, more: str = "") -> None:
        print(f"{name:<44}{seconds:8.2f} s {seconds / floor:8,.2f} times the loop  {more}", flush=True)

    report("Plain loop", floor)
    (users_file := file.with_name("metrics.py")).write_text(AS_USERS_FILE)
    built_in = _evaluate(hive, file, workload.EVALUATORS, means)
    report("evaluate", built_in.seconds, f"largest process {built_in.largest_process / 1e6:,.0f} MB")
    again = file.with_name("again.csv")
    users = _evaluate(hive, again, [str(users_file)], workload.plain_loop(again))
    report("evaluate, as a user's Python", users.seconds, f"{users.seconds / built_in.seconds:.2f} times the built-ins")
    report("show", hive.measure("show", 1).seconds)
    report("export_run, as CSV", hive.measure("export_run", 1, "--to", exported := file.with_name("run.csv")).seconds)
    exported.unlink()
    report("compare, two files", hive.measure("compare", 1, 2).seconds)
    workload.write_wide_csv(wide := file.with_name("wide.csv"), rows)
    scores = (f"--score=score_{number}" for number in range(workload.WIDE_METRICS))
    report("evaluate, 30 columns of scores", hive.measure("evaluate", wide, "--input=question", *scores).seconds)
    with hive.signed_in() as session:
        print(f"{'First view after a start':<44}{milliseconds(partial(session.get, RUN)):7.0f} ms")
        time_pages(session, rows, workload.some_words(file, REQUESTS + 1))
        time_changes(session, rows)
        repeat("Test pane: sentence_count", lambda _: _test_pane(session, "sentence_count", "test"))
        repeat("Test pane: keyword_overlap", lambda _: _test_pane(session, "keyword_overlap", "test"))
        repeat("Try on 100 rows: sentence_count", lambda _: _test_pane(session, "sentence_count", "try"))
        report("Upload, import and score over HTTP", milliseconds(partial(through_pages, session, file)) / 1000)
        _judge(hive, session, file.parent)


def _evaluate(hive: Installation, file: Path, evaluators: Iterable[str], means: dict[str, float]) -> Measured:
    run = hive.measure("evaluate", file, *workload.MAPPING, *(f"-e{name}" for name in evaluators))
    for name, mean in means.items():
        if not math.isclose(run.result["metrics"][name]["mean"], mean, rel_tol=1e-9):
            sys.exit(f"{name}: Hive gives {run.result['metrics'][name]['mean']}, and the plain loop {mean}.")
    return run


def _test_pane(session: Session, template: str, action: str) -> str:
    row = {"inputs": {"article": "Bees keep their hive warm. " * 40}, "outputs": "Bees are warm. They hum."}
    draft = {"language": "python", "text": templates()[template].text, "datapoint": json.dumps(row)}
    return session.post(f"/p/default/evaluators/draft/{action}/", draft)


def _judge(hive: Installation, session: Session, folder: Path) -> None:
    """From the first call's arrival until the command has the figures, against what the latency and limit allow."""
    workload.write_csv(folder / "judged.csv", JUDGE_CALLS, seed=2)
    judge = 'model = "scripted:gpt-4o"\nreturns = "boolean"\nprompt = "Is {{ outputs }} true of {{ article }}?"'
    (folder / "judge.toml").write_text(judge)
    with ScriptedProvider(latency=JUDGE_LATENCY).serving() as provider:
        settings = {"name": "scripted", "protocol": "openai", "address": provider.address, "key": provider.key}
        session.post("/providers/new/", {**settings, "concurrency": JUDGE_LIMIT})
        run = hive.measure("evaluate", folder / "judged.csv", *workload.MAPPING, "-e", folder / "judge.toml")
        seconds, ideal = time.monotonic() - provider.calls[0].at, len(provider.calls) * JUDGE_LATENCY / JUDGE_LIMIT
    print(
        f"{f'{len(provider.calls):,} judge calls':<44}{seconds:8.2f} s {ideal / seconds:8.0%} of the ideal rate; "
        f"{ideal / run.seconds:.0%} for the whole command; at most {provider.most_at_once} at once"
    )


main()
