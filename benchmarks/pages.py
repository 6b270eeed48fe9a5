"""Pages of runs, comparisons and datasets. No filter is used twice, so no figure comes from a cache."""

import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from benchmarks import workload
from benchmarks.bench import REQUESTS, Bench, timed
from benchmarks.installation import Session

RUN, DATASET = "/p/default/runs/1/", "/p/default/datasets/1/"

Query = Callable[[int], dict[str, object]]


def measure(bench: Bench) -> None:
    again = bench.input_file("again.csv", partial(workload.write_csv, rows=bench.rows, seed=bench.seed, attempt=1))
    session = bench.session
    bench.add_job("Upload, import and score over HTTP", timed(lambda: through_pages(session, again))[1])
    _read(bench, f"/p/default/compare/?base=1&new={session.call('runs')['results'][0]['run']}")
    _change(bench)


def add_view(bench: Bench, session: Session, name: str, path: str, part: str, query: Query) -> None:
    joint = "&" if "?" in path else "?"
    bench.add_page(name, lambda n: session.get(path + joint + urlencode(query(n), doseq=True), part))


def slower(base: int) -> Query:
    return lambda n: {"f": f"latency_ms >= {base + n}"}  # Nearly all rows, which is the most work.


def _read(bench: Bench, comparison: str) -> None:
    session, rows, words = bench.session, bench.rows, workload.some_words(bench.file, REQUESTS + 1)
    page = partial(add_view, bench, session)

    def by(field: str, base: int) -> Query:
        return lambda n: {**slower(base)(n), "metric": "f1_score", "by": field}

    page("Run page", RUN, "", lambda n: {})
    page("Filter that keeps most rows", RUN, "view", slower(100))
    page(
        "Filter on a score and a category", RUN, "view", lambda n: {"f": [f"f1_score < {0.5 + n / 99}", "model = tiny"]}
    )
    page("Sort by a score", RUN, "rows", lambda n: {"sort": "f1_score", "page": n + 1})
    page(
        "Middle page, filtered and sorted",
        RUN,
        "rows",
        lambda n: {**slower(100)(n), "sort": "-topic", "page": rows // 100},
    )
    page("Row drawer", RUN, "drawer", lambda n: {"row": n + 1})
    page("Breakdown by a category", RUN, "chart", by("topic", 100))
    page("Breakdown by a number", RUN, "chart", by("article.length", 100))
    page("Scatter", RUN, "chart", lambda n: {**by("compression_ratio", 100)(n), "chart": "scatter"})
    page("Weak spots", RUN, "spots", slower(100))
    page("Text search, common to rare words", RUN, "view", lambda n: {"q": words[n]})
    with ThreadPoolExecutor(1) as thread:
        searches = [thread.submit(session.get, f"{RUN}?q={word}+a", "view") for word in words]
        page("Filter, during a search", RUN, "view", slower(50))
        thread.shutdown(cancel_futures=True)
    searches[0].result()
    page("Comparison of two files", comparison, "", lambda n: {})
    page("Comparison, filtered", comparison, "view", slower(100))
    changes = {"f": "f1_score.outcome != better", "sort": "f1_score.change"}
    page("Comparison's rows, sorted by change", comparison, "rows", lambda n: {**changes, "page": n + 1})
    page("Comparison, where it got worse", comparison, "spots", slower(100))
    page("List of runs", "/p/default/", "", lambda n: {})
    page("Dataset page, sorted", DATASET, "", lambda n: {"sort": "latency_ms"})
    page("List of datasets", "/p/default/datasets/", "", lambda n: {})
    page("API: a page of rows, filtered", "/api/v1/runs/1/rows/", "", lambda n: {"where": f"latency_ms >= {100 + n}"})
    page("API: one run", "/api/v1/runs/1/", "", lambda n: {})


def _change(bench: Bench) -> None:
    """Each makes a version of the first dataset, so these come after the pages that read it."""
    session, step = bench.session, bench.rows // 25
    bench.add_page(
        "Edit a row, and the page after it",
        lambda n: session.post(f"{DATASET}row/?row={1 + n * step}", {"cell-1": f"edit {n}"}),
        None,
    )
    bench.add_page("What an edit changed", lambda n: session.get(f"{DATASET}changes/?version={n + 2}"))


def through_pages(session: Session, file: Path) -> None:
    """The requests that the upload page makes."""
    earlier = len(_statuses(session))
    upload = json.loads(session.post("/p/default/uploads/", {"name": file.name, "size": file.stat().st_size}))
    with file.open("rb") as content:
        for number, chunk in enumerate(iter(partial(content.read, upload["chunk_bytes"]), b"")):
            session.post(f"{upload['url']}chunks/{number}/", chunk)
    session.get(upload["url"])
    session.post(upload["url"], {"evaluator": workload.EVALUATORS})
    while _statuses(session) != ["completed"] * (earlier + 1):
        time.sleep(0.5)


def _statuses(session: Session) -> list[str]:
    return [run["status"] for run in session.call("runs")["results"]]
