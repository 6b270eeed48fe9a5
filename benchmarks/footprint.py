"""What a server takes to start and to sit idle, and how soon a browser has drawn a run."""

import statistics
import time

from playwright.sync_api import sync_playwright

from benchmarks.bench import Bench, timed
from benchmarks.browser import launch
from benchmarks.pages import RUN

IDLE_SECONDS = 8
DRAWN = "[...document.querySelectorAll('[data-figure]')].every(chart => chart.querySelector('svg'))"


def measure(bench: Bench) -> None:
    hive = bench.scored[0]
    with hive.signed_in() as session:
        bench.add("`serve`, until the first page", hive.start_seconds, "s", target=3.5)
        time.sleep(IDLE_SECONDS)
        family = [hive.server, *hive.server.children(recursive=True)]
        bench.add(
            "Idle memory of all its processes (PSS)",
            sum(each.memory_full_info().pss for each in family) / 1e6,
            "MB",
            target=400,
        )
        bench.add("The first view of a run after a start", 1000 * timed(lambda: session.get(RUN))[1], "ms")
        with sync_playwright() as playwright, launch(playwright) as browser:
            context = browser.new_context(viewport={"width": 1280, "height": 800}, bypass_csp=True)
            context.add_cookies(
                [{"name": each.name, "value": str(each.value), "url": session.address} for each in session.cookies]
            )
            page = context.new_page()

            def draw() -> None:
                page.goto(session.address + RUN)
                page.wait_for_function(f"document.querySelector('[data-figure]') && {DRAWN}")

            first, *rest = (timed(draw)[1] for _ in range(6))
        bench.add(
            "A run in Chromium, until its charts are drawn", statistics.median(rest), "s", target=1, note=f"{first:.2f}"
        )
