"""Twenty people browse and save views while a large file is uploaded, imported and scored, and spans arrive."""

import random
import statistics
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from benchmarks import workload
from benchmarks.installation import Installation, Session, prepared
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


def main() -> None:
    with ExitStack() as stack:
        options, folder, url = prepared(stack, str(__doc__))
        workload.write_csv(large := folder / "large.csv", options.rows, options.seed)
        workload.write_csv(small := folder / "small.csv", options.rows // 10, options.seed + 1)
        hive = Installation(folder / "data", url)
        hive.measure("evaluate", small, *workload.MAPPING, *(f"-e{name}" for name in workload.EVALUATORS))
        session, done = stack.enter_context(hive.signed_in()), threading.Event()
        people, batch = [session.another() for _ in range(PEOPLE)], BATCH // SPANS_PER_TRACE
        with ThreadPoolExecutor(PEOPLE + 1) as threads:
            visits = [
                threads.submit(_repeat, _browsing(person), THINKING_SECONDS, done, seed)
                for seed, person in enumerate(people)
            ]
            spans = threads.submit(
                _repeat,
                lambda draw: send_spans(session.address, session.key, export_request(batch, draw)),
                BATCH / SPANS_A_SECOND,
                done,
                0,
            )
            began = time.perf_counter()
            try:
                through_pages(session, large)
            finally:
                done.set()
        print(f"Uploaded, imported and scored {options.rows:,} rows in {time.perf_counter() - began:.0f} s")
        failures = _report("Pages", [each for visit in visits for each in visit.result()]) + _report(
            "Batches of spans", spans.result()
        )
        sys.exit(bool(failures))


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


def _report(name: str, outcomes: list[float | Exception]) -> int:
    seconds, failures = (
        [each for each in outcomes if isinstance(each, float)],
        [str(each) for each in outcomes if isinstance(each, Exception)],
    )
    figures = statistics.median(seconds), statistics.quantiles(seconds, n=20, method="inclusive")[-1], max(seconds)
    print(f"{name}: {len(outcomes):,}, of which {len(failures)} failed {set(failures) or ''}")
    print("  {:.2f} s at the median, {:.2f} s at the 95th percentile, {:.2f} s at most".format(*figures))
    return len(failures)


if __name__ == "__main__":
    main()
