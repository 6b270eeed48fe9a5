"""Twenty people browse and save views while a large file is uploaded, imported and scored, and spans arrive."""

import random
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from benchmarks.bench import Bench, timed
from benchmarks.installation import Session
from benchmarks.pages import through_pages
from benchmarks.spans import SPANS_PER_TRACE, export_request
from benchmarks.traffic import BATCH, send_spans

PEOPLE, THINKING_SECONDS, SPANS_A_SECOND = 20, 2.0, 500
PAGES = (
    "",
    "runs/1/",
    "runs/1/?f=latency_ms+>+{}",
    "runs/1/?row={}",
    "datasets/",
    "datasets/1/?page={}",
    "traces/",
    "evaluators/",
)


def measure(bench: Bench) -> None:
    session, done, traces = bench.session, threading.Event(), BATCH // SPANS_PER_TRACE
    people = [session.another() for _ in range(PEOPLE)]

    def send(draw: random.Random) -> None:
        send_spans(session.address, session.key, export_request(traces, draw))

    with ThreadPoolExecutor(PEOPLE + 1) as threads:
        visits = [
            threads.submit(_repeat, _browsing(person), THINKING_SECONDS, done, seed)
            for seed, person in enumerate(people)
        ]
        spans = threads.submit(_repeat, send, BATCH / SPANS_A_SECOND, done, 0)
        try:
            bench.add("Upload, import and score", timed(lambda: through_pages(session, bench.file))[1], "s")
        finally:
            done.set()
    _report(bench, "Pages", [each for visit in visits for each in visit.result()])
    _report(bench, "Batches of spans", spans.result())


def _browsing(person: Session) -> Callable[[random.Random], object]:
    def visit(draw: random.Random) -> object:
        if draw.random() < 0.1:
            return person.post(
                "/p/default/views/", {"kind": "run", "name": f"view {draw.randrange(20)}", "next": "/p/default/"}
            )
        return person.get("/p/default/" + draw.choice(PAGES).format(draw.randint(1, 100)))

    return visit


def _repeat(
    action: Callable[[random.Random], object], pause: float, done: threading.Event, seed: int
) -> list[float | Exception]:
    draw, outcomes = random.Random(seed), list[float | Exception]()
    while not done.wait(draw.uniform(0, 2 * pause)):
        began = time.perf_counter()
        try:
            action(draw)
            outcomes.append(time.perf_counter() - began)
        except OSError as error:
            outcomes.append(error)
    return outcomes


def _report(bench: Bench, name: str, outcomes: list[float | Exception]) -> None:
    seconds = sorted(each for each in outcomes if isinstance(each, float))
    bench.add(f"{name} that failed", len(outcomes) - len(seconds), "", target=0, note=f"of {len(outcomes):,}")
    if seconds:
        bench.add(
            f"{name}, the median and the longest wait", statistics.median(seconds), "s", note=f"{seconds[-1]:.1f}"
        )
