"""The pages of runs and comparisons. Each filter is one that no earlier request had, so no figure is cached."""

import json
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from benchmarks import workload
from benchmarks.installation import Session

REQUESTS = 20
RUN, WIDE_RUN, COMPARISON = "/p/default/runs/1/", "/p/default/runs/3/", "/p/default/compare/?base=1&new=2"
DATASET = "/p/default/datasets/1/"

Query = Callable[[int], dict[str, object]]


def milliseconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - began)


def repeat(name: str, request: Callable[[int], str]) -> None:
    sizes: list[int] = []
    first, *rest = (milliseconds(lambda n=n: sizes.append(len(request(n)))) for n in range(REQUESTS + 1))  # type: ignore[misc]
    slow = statistics.quantiles(rest, n=20, method="inclusive")[-1]
    times = f"{statistics.median(rest):7.0f} ms median {slow:5.0f} ms p95 {first:6.0f} ms first"
    print(f"{name:<44}{times} {max(sizes) / 1000:6.0f} kB", flush=True)


def time_pages(session: Session, rows: int, words: list[str]) -> None:
    """`words` are some of the file's, from common to rare."""

    def timed(name: str, path: str, part: str, query: Query) -> None:
        joint = "&" if "?" in path else "?"
        repeat(name, lambda n: session.get(path + joint + urlencode(query(n), doseq=True), part))

    def slower(base: int) -> Query:
        return lambda n: {"f": f"latency_ms >= {base + n}"}  # Nearly all rows, which is the most work.

    def by(field: str, base: int) -> Query:
        return lambda n: {**slower(base)(n), "metric": "f1_score", "by": field}

    timed("Run page", RUN, "", lambda n: {})
    timed("Filter that keeps most rows", RUN, "view", slower(100))
    timed(
        "Filter on a score and a category", RUN, "view", lambda n: {"f": [f"f1_score < {0.5 + n / 99}", "model = tiny"]}
    )
    timed("Sort by a score", RUN, "rows", lambda n: {"sort": "f1_score", "page": n + 1})
    timed(
        "Middle page, filtered and sorted",
        RUN,
        "rows",
        lambda n: {**slower(100)(n), "sort": "-topic", "page": rows // 100},
    )
    timed("Row drawer", RUN, "drawer", lambda n: {"row": n + 1})
    timed("Breakdown by a category", RUN, "chart", by("topic", 100))
    timed("Breakdown by a number", RUN, "chart", by("article.length", 100))
    timed("Scatter", RUN, "chart", lambda n: {**by("compression_ratio", 100)(n), "chart": "scatter"})
    timed("Weak spots", RUN, "spots", slower(100))
    timed("Text search, common to rare words", RUN, "view", lambda n: {"q": words[n]})
    with ThreadPoolExecutor(1) as thread:
        searches = [thread.submit(session.get, f"{RUN}?q={word}+a", "view") for word in words]
        timed("Filter, during a search", RUN, "view", slower(50))
        thread.shutdown(cancel_futures=True)
    searches[0].result()
    timed("Comparison of two files", COMPARISON, "", lambda n: {})
    timed("Comparison, filtered", COMPARISON, "view", slower(100))
    changes = {"f": "f1_score.outcome != better", "sort": "f1_score.change"}
    timed("Comparison's rows, sorted by change", COMPARISON, "rows", lambda n: {**changes, "page": n + 1})
    timed("Comparison, where it got worse", COMPARISON, "spots", slower(100))
    timed("30 metrics: filter", WIDE_RUN, "view", slower(100))
    timed("30 metrics: weak spots", WIDE_RUN, "spots", slower(100))
    timed("100,000 values: filter", WIDE_RUN, "rows", lambda n: {"f": f"user = u{n}"})
    timed("100,000 values: suggestions", WIDE_RUN, "filter-values", lambda n: {"on": "user", "holding": f"u{n}"})
    timed("100,000 values: breakdown", WIDE_RUN, "chart", lambda n: {**slower(100)(n), "by": "user"})
    timed("List of runs", "/p/default/", "", lambda n: {})
    timed("Dataset page, sorted", DATASET, "", lambda n: {"sort": "latency_ms"})
    timed("API: one run", "/api/v1/runs/1/", "", lambda n: {})


def time_changes(session: Session, rows: int) -> None:
    """Each makes a version of the first dataset, so these come after the pages that read it."""

    def edit(n: int) -> str:
        return session.post(f"{DATASET}row/?row={1 + n * (rows // 25)}", {"cell-1": f"edit {n}"})

    repeat("Edit a row, and the page after it", edit)
    repeat("What an edit changed", lambda n: session.get(f"{DATASET}changes/?version={n + 2}"))
    repeat("Edited dataset, filtered", lambda n: session.get(f"{DATASET}?f=latency_ms+%3E{100 + n}", "view"))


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
    return [run["status"] for run in json.loads(session.get("/api/v1/runs/"))["results"]]
