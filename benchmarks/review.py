"""Labelling a queue, and the pages that read its labels."""

import re
from urllib.parse import urlencode

from benchmarks.bench import Bench, timed
from benchmarks.pages import RUN

QUEUE = "/p/default/review/queues/1/"
QUESTION = {"name": "right", "instructions": "Is it right?", "returns": "boolean", "direction": "higher"}


def measure(bench: Bench) -> None:
    session = bench.session
    session.get(RUN)
    page, seconds = timed(lambda: session.post(f"{RUN}queue/", {"size": 1000, **QUESTION}))
    bench.add("A queue of 1,000 rows, until its first", 1000 * seconds, "ms")

    def answer(turn: int) -> str:
        nonlocal page
        (number,) = re.findall(r'data-number="(\d+)"', page)
        page = session.post(QUEUE, {"number": number, "answer": "yes" if turn % 3 else "no"})
        return page

    def agreement(**query: str) -> str:
        return session.get(f"{RUN}agreement/?{urlencode(query)}")

    bench.add_page("An answer, until the next row", answer, 100)
    bench.add_page("An answer, and the run page after it", lambda turn: answer(turn) and session.get(RUN))
    bench.add_page(
        "An answer, and the agreement after it",
        lambda turn: answer(turn) and agreement(judge="exact_match", human="right"),
    )
    bench.add_page(
        "Agreement of two numbers on all rows",
        lambda n: agreement(judge="f1_score", human="compression_ratio", f=f"latency_ms >= {100 + n}"),
    )
