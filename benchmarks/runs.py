"""A project with many runs, each of 20 rows."""

import time
from functools import partial

from benchmarks.bench import Bench, timed
from benchmarks.pages import add_view

RUNS = 500


def measure(bench: Bench) -> None:
    session = bench.stack.enter_context(bench.new_hive("runs").signed_in())
    rows = [
        {"inputs": {"question": f"q {n}"}, "ground_truth": {"expected": f"a {n % 2}"}, "outputs": "a 1"}
        for n in range(20)
    ]
    dataset = session.call("datasets", {"name": "small", "rows": rows})["id"]

    def run_all() -> int:
        for _ in range(RUNS):
            (run,) = session.call("runs", {"dataset_id": dataset, "evaluators": ["exact_match", "f1_score"]})["runs"]
        while any(session.call("runs", status=status, limit=1)["results"] for status in ("waiting", "running")):
            time.sleep(0.5)
        return int(run["run"])

    last, seconds = timed(run_all)
    bench.add("500 runs: started by the API, until all are scored", seconds, "s")
    page = partial(add_view, bench, session)
    page("500 runs: their list", "/p/default/", "", lambda n: {"page": n % 5 + 1})
    page("500 runs: their dataset", f"/p/default/datasets/{dataset}/", "", lambda n: {})
    page("500 runs: a comparison", "/p/default/compare/", "", lambda n: {"base": last - n - 1, "new": last})
    page("500 runs: the API's list", "/api/v1/runs/", "", lambda n: {})
