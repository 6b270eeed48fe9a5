"""Passes over many rows, shared among cores. NumPy lets go of the GIL for them."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

MOST_THREADS = 4


def on_all_cores[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` must not read the database, as each thread would open a connection of its own."""
    with ThreadPoolExecutor(min(MOST_THREADS, os.process_cpu_count() or 1)) as threads:
        return list(threads.map(work, items))
