import pytest
from playwright.sync_api import sync_playwright

from tests.support.browsing import create_account, launch_chromium, open_tab


# Playwright keeps an event loop running, beside which Django refuses to query, so it lasts for one test.
@pytest.fixture
def browser():
    with sync_playwright() as playwright, launch_chromium(playwright) as chromium:
        yield chromium


@pytest.fixture
def harmless():
    """How the errors begin that a page may log: what Chromium says of a refusal, and of a page that was left."""
    return ["Failed to load", "WebSocket connection"]


@pytest.fixture
def new_page(browser, harmless):
    """Pages that fail the test on a script error, a breach of the content policy or a call to another host."""
    problems = []

    def note_error(message):
        if message.type == "error" and not message.text.startswith(tuple(harmless)):
            problems.append(message.text)

    def open_page():
        page = open_tab(browser, viewport={"width": 1280, "height": 800})
        page.on("pageerror", problems.append)
        page.on("console", note_error)
        page.on("response", lambda reply: reply.status >= 500 and problems.append(reply.url))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or problems.append(request.url))
        return page

    yield open_page
    assert problems == []


@pytest.fixture
def server(hive):
    server = hive.serve("--workers", 1)
    yield server
    assert "Traceback" not in server.output()


@pytest.fixture
def page(new_page, server):
    """Signed in as the site admin, in the empty default project."""
    page = new_page()
    create_account(page, server.first_link)
    return page
