"""Times ingest, a monitor's delay, and the pages of traffic while ingest goes on."""

import json
import multiprocessing
import random
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import requests

from benchmarks.installation import Installation, Session, prepared
from benchmarks.spans import SPANS_PER_TRACE, export_request

BATCH = 500
SENDERS = 2
PACES = (1000, 5000)  # Spans a second, beside which the pages are timed.
VIEWS = 20
SECONDS_AT_A_PACE = 60
EVALUATOR = "def is_brief(outputs):\n    return len(outputs) < 600\n"


def main() -> None:
    with ExitStack() as stack:
        options, folder, url = prepared(stack, str(__doc__))
        draw, hive = random.Random(options.seed), Installation(folder, url)
        counts = [options.rows, *(pace * SECONDS_AT_A_PACE for pace in PACES)]
        stored, *paced = (_batches(folder / f"spans-{place}", count, draw) for place, count in enumerate(counts))
        session = stack.enter_context(hive.signed_in())
        half = len(stored) // 2
        _say("Ingest until queryable, spans a second", _ingest(session, stored[:half]))
        _call(session, "evaluators", {"text": EVALUATOR})
        settings = {
            "name": "answers",
            "where": ["kind = model"],
            "evaluators": ["is_brief", "length"],
            "backfill": "all",
        }
        monitor, began = _call(session, "monitors", settings)["id"], time.perf_counter()
        _caught_up(session, monitor)
        _say("Backfill, spans a second", half * BATCH / (time.perf_counter() - began))
        _say("Ingest with the monitor on, spans a second", _ingest(session, stored[half:]))
        _caught_up(session, monitor)
        _time_pages(session, monitor, draw, "idle")
        for pace, batches in zip(PACES, paced, strict=True):
            with _sending(session, batches, pace):
                _time_pages(session, monitor, draw, f"at {pace:,} spans a second")


def _batches(folder: Path, spans: int, draw: random.Random) -> list[Path]:
    """Made beforehand, as making them takes longer than storing them. They are spread over the last day."""
    folder.mkdir()
    paths, start = [folder / str(place) for place in range(max(2, spans // BATCH))], time.time() - 86_400
    for place, path in enumerate(paths):
        path.write_bytes(export_request(BATCH // SPANS_PER_TRACE, draw, at=start + 86_400 * place / len(paths)))
    return paths


def send_spans(address: str, key: str, body: bytes) -> None:
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/x-protobuf"}
    requests.post(f"{address}/v1/traces", body, headers=headers, timeout=60).raise_for_status()


def _call(session: Session, route: str, body: Any = None, **query: Any) -> Any:
    address, headers = f"{session.address}/api/v1/{route}/", {"Authorization": f"Bearer {session.key}"}
    reply = requests.request("POST" if body else "GET", address, params=query, json=body, headers=headers, timeout=120)
    reply.raise_for_status()
    return reply.json()


def _ingest(session: Session, batches: list[Path]) -> float:
    def models() -> int:
        return int(_call(session, "spans", where="kind = model", limit=1)["count"])

    before, began = models(), time.perf_counter()
    with ThreadPoolExecutor(SENDERS) as threads:
        list(threads.map(lambda path: send_spans(session.address, session.key, path.read_bytes()), batches))
    assert models() - before == len(batches) * BATCH // SPANS_PER_TRACE
    return len(batches) * BATCH / (time.perf_counter() - began)


def _caught_up(session: Session, monitor: int) -> None:
    while any(_call(session, f"monitors/{monitor}")["spans"][each] for each in ("behind_spans", "to_backfill")):
        time.sleep(1)


def _paced(address: str, key: str, batches: list[Path], pace: int, sent: Any) -> None:
    began = time.perf_counter()
    with ThreadPoolExecutor(SENDERS) as threads:
        for place, path in enumerate(batches):
            time.sleep(max(0, began + place * BATCH / pace - time.perf_counter()))
            threads.submit(send_spans, address, key, path.read_bytes()).add_done_callback(lambda _: sent.release())


@contextmanager
def _sending(session: Session, batches: list[Path], pace: int) -> Iterator[None]:
    sent, began = multiprocessing.Semaphore(0), time.perf_counter()
    sender = multiprocessing.Process(target=_paced, args=(session.address, session.key, batches, pace, sent))
    sender.start()
    yield
    sender.terminate()
    seconds = min(SECONDS_AT_A_PACE, time.perf_counter() - began)
    _say("  Ingest meanwhile, spans a second", sum(iter(lambda: sent.acquire(False), False)) * BATCH / seconds)


def _time_pages(session: Session, monitor: int, draw: random.Random, when: str) -> None:
    print(f"Milliseconds, {when}: the first, the median, the 95th percentile")
    pages: dict[str, Callable[[], str]] = {
        "Trace list": lambda: "/p/default/traces/",
        "Span list, filtered": lambda: (
            "/p/default/traces/?" + urlencode({"show": "spans", "f": f"duration_ms > {draw.randint(100, 2000)}"})
        ),
        "Monitor page": lambda: f"/p/default/monitors/{monitor}/",
        "Monitor page, last hour": lambda: f"/p/default/monitors/{monitor}/?window=1h",
    }
    for name, address in pages.items():
        _say_times(name, [_timed(session, address()) for _ in range(VIEWS + 1)])
    _say_times("From a span to its score", [_delay(session, draw) for _ in range(8)])


def _timed(session: Session, path: str) -> float:
    time.sleep(0.1)
    began = time.perf_counter()
    session.get(path)
    return 1000 * (time.perf_counter() - began)


def _delay(session: Session, draw: random.Random) -> float:
    seed = draw.random()
    trace_id, began = random.Random(seed).randbytes(16).hex(), time.perf_counter()
    send_spans(session.address, session.key, export_request(1, random.Random(seed)))
    while not any(
        "is_brief" in span["scores"] for span in json.loads(session.get(f"/api/v1/traces/{trace_id}/"))["spans"]
    ):
        time.sleep(0.1)
    return 1000 * (time.perf_counter() - began)


def _say(name: str, figure: float) -> None:
    print(f"{name}: {figure:,.0f}", flush=True)


def _say_times(name: str, times: list[float]) -> None:
    first, *rest = times
    highest = statistics.quantiles(rest, n=20, method="inclusive")[-1]
    print(f"  {name}: {first:,.0f}, {statistics.median(rest):,.0f}, {highest:,.0f}", flush=True)


if __name__ == "__main__":
    main()
