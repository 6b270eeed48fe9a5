"""Steps that a person takes in the browser."""

import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Error, expect

from benchmarks.browser import find_program, launch
from tests.support.needs import unavailable
from tests.support.processes import PATIENCE_SECONDS

EMAIL, PASSWORD = "analyst@example.com", "correct horse battery"
PATIENCE_MS = 1000 * PATIENCE_SECONDS
expect.set_options(timeout=PATIENCE_MS)


def launch_chromium(playwright):
    if not find_program() and not Path(playwright.chromium.executable_path).exists():
        install = subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], capture_output=True)
        if install.returncode:
            unavailable("there is no Chromium on PATH, and Playwright could not install one")
    try:
        return launch(playwright)
    except Error as error:
        unavailable(f"Chromium does not start: {error.message.splitlines()[0]}")


def open_tab(browser, **options):
    context = browser.new_context(**options)
    context.set_default_timeout(PATIENCE_MS)
    return context.new_page()


def create_account(page, link, email=EMAIL):
    page.goto(link)
    page.get_by_label("Email").fill(email)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password (again)").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    expect(page.get_by_role("heading", name="Experiments")).to_be_visible()
    page.wait_for_load_state()


def choose_file(page, path):
    page.get_by_label("Choose a file").set_input_files(path)
    expect(page.get_by_role("heading", name="1. Check each column")).to_be_visible()
    page.wait_for_load_state()


def roles(page):
    return {
        line.locator("label").inner_text(): line.locator("select[name^=role]").input_value()
        for line in page.locator(".roles tbody tr").all()
    }


def run_with(page, *evaluators):
    for name in evaluators:
        page.get_by_label(name, exact=True).check()
    page.get_by_role("button", name="Run", exact=True).click()
    wait_until_completed(page)


def wait_until_completed(page):
    """On a run's page, or on the comparison of a file's outputs."""
    compared = page.locator("#view:not(:has([data-refreshes])) #verdicts")
    expect(page.locator("[data-status]", has_text="completed").or_(compared)).to_be_visible()
    page.wait_for_load_state()


def card(page, name):
    return page.locator(f'[data-metric="{name}"]')


def bar_middles(plot):
    """Where each of the first trace's bars is on the screen."""
    expect(plot.locator(".bars .point").first).to_be_attached()
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    across = plot.evaluate("({ data, _fullLayout: { xaxis } }) => data[0].x.map((x) => xaxis._offset + xaxis.d2p(x))")
    return [(box["x"] + x, box["y"] + box["height"] / 2) for x in across]


def click_bar(page, plot, place):
    page.mouse.move(*bar_middles(plot)[place])
    expect(plot.locator(".hovertext")).to_be_visible()
    page.mouse.down()
    page.mouse.up()


def drag_bars(page, plot, first, last):
    middles = bar_middles(plot)
    page.mouse.move(*middles[first])
    page.mouse.down()
    page.mouse.move(*middles[last], steps=4)
    page.mouse.up()


def bars(page, name, trace=0):
    """The heights that Plotly was given, once it has drawn them."""
    plot = card(page, name).locator(".plot")
    expect(plot.locator(".bars .point").first).to_be_attached()
    return plot.evaluate(f"plot => plot.data[{trace}].y")
