import re

import pytest
from playwright.sync_api import expect

from hive_sdk import Client
from tests.support.browsing import card, create_account
from tests.support.reviewing import graded_rows, lenient

JUDGE = 'model = "openai:gpt-4o"\nreturns = "boolean"\ndescription = "Is it right?"\nprompt = "Rate {{ outputs }}"'


def answer(page, *, wrongly=False):
    """Press a key, and wait for the next row."""
    turn = page.locator(".turn")
    number, is_good = turn.get_attribute("data-number"), "good answer" in turn.locator(".texts").inner_text()
    page.keyboard.press("y" if is_good != wrongly else "n")
    expect(page.locator(f'.turn[data-number="{number}"]')).to_have_count(0)


@pytest.mark.both
@pytest.mark.long
def test_two_reviewers_label_by_keyboard_and_read_the_corrected_figure(hive, provider, new_page):
    provider.script = lenient
    hive.env |= {"OPENAI_API_KEY": provider.key, "OPENAI_BASE_URL": provider.address}
    key, server = hive.run("create_key").stdout.strip(), hive.serve("--workers", 1)
    (hive.folder / "logs.csv").write_text(graded_rows(300))
    client, first, second = Client(server.url, key), new_page(), new_page()
    client.request("POST", "evaluators", {"name": "fair", "language": "judge", "text": JUDGE})
    run = client.start_runs(client.upload_dataset(hive.folder / "logs.csv"), ["fair"])[0].wait(quiet=True)
    create_account(first, server.first_link)
    first.get_by_role("link", name="Settings").click()
    first.get_by_label("Role for the invitation").select_option(label="Reviewer")
    first.get_by_role("button", name="Make an invitation link").click()
    create_account(second, first.get_by_label("Send this link").input_value(), "reviewer@example.com")

    first.goto(run.url)
    expect(card(first, "fair")).to_contain_text("Nobody has checked this judge")
    first.get_by_role("link", name="Check it").click()
    first.get_by_label("Draw").first.fill("22")
    first.get_by_label("Have two people label each row").check()
    first.get_by_role("button", name="Start labelling").click()
    expect(first.get_by_text("0 of 44 labels")).to_be_visible()
    first.wait_for_load_state()
    second.goto(first.url)

    answer(first, wrongly=True)
    expect(first.locator("[data-last]")).to_contain_text("fair said")
    first.keyboard.press("u")
    expect(first.locator("[data-done]")).to_have_text("0")
    second.keyboard.press("c")
    second.keyboard.type("unsure, you know")
    second.keyboard.press("Escape")
    for key in "su":
        with second.expect_response(second.url):
            second.keyboard.press(key)
        expect(second.get_by_label("Comment")).to_have_value("" if key == "s" else "unsure, you know")
    for place in range(22):
        answer(first)
        answer(second, wrongly=place == 0)
    expect(second.get_by_role("heading", name="The queue is done")).to_be_visible()
    second.keyboard.press("r")
    expect(second.locator("[data-reviewers-agree]")).to_contain_text("on 22 rows")
    expect(second.locator("#disputes")).to_contain_text("unsure, you know")

    second.get_by_role("link", name="Open the run").click()
    expect(card(second, "fair").locator("[data-corrected]")).to_contain_text(
        re.compile(r"People would say \d+.*% to \d+")
    )
    second.locator("#rows [data-row]").first.click()
    second.locator("#labels").get_by_role("button", name="no", exact=True).click()
    expect(second.locator("#labels")).to_contain_text("no by reviewer@example.com, picked by hand")
    second.keyboard.press("Escape")
    expect(card(second, "fair by people")).to_contain_text("not chosen at random")
    second.get_by_role("link", name="Agreement with people").click()
    expect(second.locator("[data-kappa]")).to_contain_text(" to ")
    second.wait_for_load_state()
    cell = second.locator(".matrix .agrees a[href]").last
    count = int(cell.inner_text())
    cell.click()
    expect(second.locator("#rows tbody tr")).to_have_count(count)
    assert "Traceback" not in server.output()
