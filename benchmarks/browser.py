"""Starting the machine's Chromium, for the benchmarks and the tests."""

import shutil

from playwright.sync_api import Browser, Playwright

# The shell has the same engine and no window around it, which would take half of a test's time.
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


def find_program() -> str | None:
    return next(filter(None, map(shutil.which, PROGRAMS)), None)


def launch(playwright: Playwright) -> Browser:
    """With none on PATH, it is the one that Playwright has installed."""
    return playwright.chromium.launch(
        executable_path=find_program(), args=["--disable-background-networking", "--disable-gpu"]
    )
