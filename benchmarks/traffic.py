"""Times ingest, a monitor's delay, and the pages of traffic while ingest goes on."""

import multiprocessing
import random
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import requests

from benchmarks.bench import Bench, timed
from benchmarks.installation import Session
from benchmarks.spans import SPANS_PER_TRACE, export_request

BATCH = 500
SENDERS = 2
PACES = (1000, 5000)  # Spans a second, beside which the pages are timed.
PER_SECOND = "spans/s"
SECONDS_AT_A_PACE = 40
EVALUATOR = "def is_brief(outputs):\n    return len(outputs) < 600\n"


def measure(bench: Bench) -> None:
    draw, counts = random.Random(bench.seed), [bench.rows, *(pace * SECONDS_AT_A_PACE for pace in PACES)]
    stored, *paced = (
        sorted(bench.input_file(f"spans-{place}", partial(_write_batches, spans=count, draw=draw)).iterdir())
        for place, count in enumerate(counts)
    )
    half, draw = len(stored) // 2, random.Random(bench.seed + 1)
    with bench.new_hive("traffic").signed_in() as session:
        bench.add("Ingest until queryable", _ingest(session, stored[:half]), PER_SECOND)
        session.call("evaluators", {"text": EVALUATOR})
        settings = {
            "name": "answers",
            "where": ["kind = model"],
            "evaluators": ["is_brief", "length"],
            "backfill": "all",
        }
        monitor = session.call("monitors", settings)["id"]
        bench.add("Backfill", half * BATCH / timed(lambda: _caught_up(session, monitor))[1], PER_SECOND)
        bench.add("Ingest with the monitor on", _ingest(session, stored[half:]), PER_SECOND)
        _caught_up(session, monitor)
        _time_pages(bench, session, monitor, draw, "idle")
        for pace, batches in zip(PACES, paced, strict=True):
            with _sending(bench, session, batches, pace):
                _time_pages(bench, session, monitor, draw, f"at {pace:,} a second")


def _write_batches(folder: Path, spans: int, draw: random.Random) -> None:
    """Made beforehand, as making them takes longer than storing them. They are spread over the last day."""
    folder.mkdir()
    paths, start = [folder / f"{place:06}" for place in range(max(2, spans // BATCH))], time.time() - 86_400
    for place, path in enumerate(paths):
        path.write_bytes(export_request(BATCH // SPANS_PER_TRACE, draw, at=start + 86_400 * place / len(paths)))


def send_spans(address: str, key: str, body: bytes) -> None:
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/x-protobuf"}
    requests.post(f"{address}/v1/traces", body, headers=headers, timeout=60).raise_for_status()


def _ingest(session: Session, batches: list[Path]) -> float:
    def models() -> int:
        return int(session.call("spans", where="kind = model", limit=1)["count"])

    before, began = models(), time.perf_counter()
    with ThreadPoolExecutor(SENDERS) as threads:
        list(threads.map(lambda path: send_spans(session.address, session.key, path.read_bytes()), batches))
    assert models() - before == len(batches) * BATCH // SPANS_PER_TRACE
    return len(batches) * BATCH / (time.perf_counter() - began)


def _caught_up(session: Session, monitor: int) -> None:
    while any(session.call(f"monitors/{monitor}")["spans"][each] for each in ("behind_spans", "to_backfill")):
        time.sleep(1)


def _paced(address: str, key: str, batches: list[Path], pace: int, sent: Any) -> None:
    began = time.perf_counter()
    with ThreadPoolExecutor(SENDERS) as threads:
        for place, path in enumerate(batches):
            time.sleep(max(0, began + place * BATCH / pace - time.perf_counter()))
            threads.submit(send_spans, address, key, path.read_bytes()).add_done_callback(lambda _: sent.release())


@contextmanager
def _sending(bench: Bench, session: Session, batches: list[Path], pace: int) -> Iterator[None]:
    sent, began = multiprocessing.Semaphore(0), time.perf_counter()
    sender = multiprocessing.Process(target=_paced, args=(session.address, session.key, batches, pace, sent))
    sender.start()
    yield
    sender.terminate()
    seconds = min(SECONDS_AT_A_PACE, time.perf_counter() - began)
    bench.add(
        f"Taken of {pace:,} a second", sum(iter(lambda: sent.acquire(False), False)) * BATCH / seconds, PER_SECOND
    )


def _time_pages(bench: Bench, session: Session, monitor: int, draw: random.Random, when: str) -> None:
    def spans(_: int) -> str:
        query = urlencode({"show": "spans", "f": f"duration_ms > {draw.randint(100, 2000)}"})
        return session.get(f"/p/default/traces/?{query}")

    page = partial(bench.add_page, target=300, pause=0.1)
    page(f"Trace list, {when}", lambda _: session.get("/p/default/traces/"))
    page(f"Span list, filtered, {when}", spans)
    page(f"Monitor page, {when}", lambda _: session.get(f"/p/default/monitors/{monitor}/"))
    bench.add(f"From a span to its score, {when}", statistics.median(_delay(session, draw) for _ in range(7)), "ms")


def _delay(session: Session, draw: random.Random) -> float:
    seed = draw.random()
    trace_id, began = random.Random(seed).randbytes(16).hex(), time.perf_counter()
    send_spans(session.address, session.key, export_request(1, random.Random(seed)))
    while not any("is_brief" in span["scores"] for span in session.call(f"traces/{trace_id}")["spans"]):
        time.sleep(0.1)
    return 1000 * (time.perf_counter() - began)
