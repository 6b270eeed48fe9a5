import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.browsing import create_account, wait_until_completed


@pytest.fixture
def sample_page(page):
    page.get_by_role("button", name="Try with sample data").click()
    wait_until_completed(page)
    return page


def tab_to(page, text):
    for _ in range(99):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent") == text:
            return page.keyboard.press("Enter")
    raise AssertionError(f"the keyboard does not reach {text}")


@pytest.mark.long
def test_the_keyboard_reaches_rows_dialogs_and_the_theme(sample_page):
    page = sample_page
    page.locator("#verdicts").get_by_role("link", name="answer_v1").click()
    wait_until_completed(page)
    tab_to(page, "analyst@example.com")
    tab_to(page, "Dark theme")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 28)")
    tab_to(page, "More")
    tab_to(page, "Rename")
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    page.keyboard.press("Escape")
    tab_to(page, "Open row 2")
    expect(page.get_by_role("dialog")).to_contain_text("synthetic-002")
    page.keyboard.press("Escape")
    expect(page.get_by_label("Open row 2", exact=True)).to_be_focused()


@pytest.mark.long
def test_a_refused_dialog_stays_over_its_page(sample_page, harmless):
    page = sample_page
    page.locator("#verdicts").get_by_role("link", name="answer_v1").click()
    wait_until_completed(page)
    page.get_by_text("More", exact=True).click()
    page.get_by_role("link", name="Rename").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill("  ")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_be_visible()
    dialog.get_by_label("Name").fill("First try")
    harmless.append("Response Status Error Code 404")
    page.route("**/rename/", lambda held: held.fulfill(status=404), times=1)
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("That is no longer there.")
    page.evaluate("htmx.ajax('GET', location.href, { source: '#navigator', target: '#view' })")  # As new scores do.
    expect(dialog).to_contain_text("That is no longer there.")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="First try")).to_be_visible()
    expect(dialog).to_be_hidden()


@pytest.mark.long
def test_an_invited_viewer_reads_but_is_offered_no_changes(sample_page, new_page):
    sample_page.get_by_role("link", name="Settings").click()
    sample_page.get_by_role("button", name="Make an invitation link").click()
    viewer = new_page()
    create_account(viewer, sample_page.get_by_label("Send this link").input_value(), "viewer@example.com")
    viewer.get_by_role("link", name="answer_v2").click()
    wait_until_completed(viewer)
    expect(viewer.get_by_role("link", name="Delete")).to_have_count(0)


@pytest.mark.long
def test_a_socket_needs_a_member_on_hives_own_page(sample_page, server):
    cookie = "; ".join(f"{each['name']}={each['value']}" for each in sample_page.context.cookies())

    def listen(origin=server.url, cookie=cookie, run=1):
        address = f"ws{server.url[4:]}/p/default/runs/{run}/progress/"
        with connect(address, origin=origin, additional_headers={"Cookie": cookie}, proxy=None) as socket:
            return socket.recv(10)

    assert '"finished": true' in listen()
    for change in ({"origin": "http://127.0.0.1:1"}, {"origin": None}, {"cookie": ""}, {"run": 99}):
        with pytest.raises(InvalidStatus, match="403"):
            listen(**change)
