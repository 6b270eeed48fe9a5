import re

import pytest
from playwright.sync_api import expect

from tests.support.browsing import bars, card, click_bar, drag_bars, open_tab, wait_until_completed


def open_sample(page):
    page.get_by_role("button", name="Try with sample").click()
    wait_until_completed(page)


def chips(page):
    return page.locator(".filter-chip")


@pytest.mark.long
def test_clicking_dragging_reloading_going_back_and_saving_a_view(page):
    open_sample(page)
    page.locator("#verdicts").get_by_role("link", name="answer_v2").click()
    wait_until_completed(page)
    count, f1 = page.locator("#row-count"), card(page, "f1_score").locator(".plot")
    wrong, heights = bars(page, "correct_v2")[0], bars(page, "f1_score")

    click_bar(page, card(page, "correct_v2").locator(".plot"), 0)
    expect(count).to_have_text(f"{wrong} of 360 rows")
    expect(card(page, "correct_v2")).to_contain_text("0.0%")
    page.go_back()
    expect(count).to_be_empty()

    drag_bars(page, f1, 12, 15)
    expect(chips(page)).to_have_text(["f1_score is 0.6 to under 0.8"])
    expect(count).to_have_text(f"{sum(heights[12:16])} of 360 rows")
    assert bars(page, "f1_score", trace=1) == [0] * 12 + heights[12:16] + [0] * 4
    click_bar(page, f1, -1)
    expect(count).to_have_text(f"{heights[-1]} of 360 rows")

    chips(page).click()
    page.get_by_role("link", name="Scatter").click()
    for name in ("semantic_similarity", "exact_match"):  # As points, and as a grid.
        page.get_by_label("Against", exact=True).select_option(name)
        box = page.get_by_role("img", name=f"f1_score against {name}").locator(".nsewdrag").bounding_box()
        page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 5)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * 0.9, box["y"] + box["height"] * 0.4, steps=4)
        page.mouse.up()
        expect(chips(page)).to_have_count(2)
        expect(chips(page).first).to_contain_text(name)
        page.go_back()
        expect(chips(page)).to_have_count(0)
    page.get_by_role("link", name="Breakdown").click()
    click_bar(page, f1, -1)
    expect(chips(page)).to_have_count(1)

    page.get_by_label("Break down by").select_option("model")
    page.locator("#rows").get_by_role("link", name="latency_ms").click()
    expect(page.locator("[aria-sort]")).to_have_text("latency_ms")
    page.get_by_text("+ Filter").click()
    page.get_by_role("button", name="topic").click()
    for topic in ("billing", "returns"):
        page.get_by_role("checkbox", name=topic).check()
    page.get_by_role("button", name="Apply").click()
    expect(chips(page)).to_have_count(2)
    page.get_by_label("Search text").fill("REFUND")
    page.wait_for_url("**q=REFUND*")
    expect(page.locator("#view")).to_have_attribute("aria-busy", "false")
    shown = page.locator("main").inner_text().partition("+ Filter")[2]
    page.reload()
    assert page.locator("main").inner_text().partition("+ Filter")[2] == shown

    page.get_by_text("Views", exact=True).click()
    page.get_by_label("Name this view").fill("Refunds")
    page.get_by_role("button", name="Save").click()
    page.get_by_label("Runs of the other outputs").get_by_role("link", name="answer_v1").click()
    expect(chips(page)).to_have_count(0)
    page.get_by_text("Views", exact=True).click()
    page.get_by_role("link", name="Refunds").click()
    expect(chips(page)).to_have_count(2)
    expect(page.get_by_label("Break down by")).to_have_value("model")


@pytest.mark.long
def test_walking_a_comparison_and_reading_its_report_offline(page, browser, tmp_path):
    open_sample(page)
    expect(page.locator("#verdicts")).to_contain_text("Against answer_v1, answer_v2 is better on f1_score")
    worse = card(page, "correct").get_by_title("Rows that got worse")
    regressed = worse.inner_text().split()[1]
    worse.click()
    expect(page.locator("#row-count")).to_have_text(f"{regressed} of 360 rows")
    expect(card(page, "correct")).to_contain_text("better")
    chips(page).click()
    expect(chips(page)).to_have_count(0)

    page.locator("#rows .row-link").last.click()
    drawer = page.get_by_role("dialog")
    expect(drawer).to_contain_text("Row 50")
    page.keyboard.press("ArrowRight")
    expect(drawer).to_contain_text("Row 51")
    expect(drawer.locator("ins, del").first).to_be_visible()
    page.keyboard.press("Escape")

    page.get_by_role("link", name="topic is billing and model is small").click()
    expect(card(page, "correct").locator(".pill")).to_have_text("worse")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download report").click()
    download.value.save_as(file := tmp_path / "report.html")
    report, fetched = open_tab(browser, offline=True), []
    report.on("request", lambda request: fetched.append(request.url))
    report.on("console", lambda message: fetched.append(message.text))
    report.goto(file.as_uri())
    expect(report.locator(".bars .point").first).to_be_attached()
    assert card(report, "correct").inner_text() == card(page, "correct").inner_text()
    assert (fetched, report.locator("a[href]").count()) == ([file.as_uri()], 0)

    page.get_by_label("Swap the sides").click()
    expect(page.locator("#verdicts")).to_contain_text("Against answer_v2, answer_v1 is worse on f1_score")


@pytest.mark.long
def test_a_filter_that_overtakes_another_wins_and_logs_no_error(page):
    open_sample(page)
    page.locator("#verdicts").get_by_role("link", name="answer_v2").click()
    wait_until_completed(page)
    first_alone = re.compile(r"\?(?!.*correct_v2).*f1_score")
    page.route(first_alone, lambda held: None)  # Not with `times`, after which Playwright lets it go.
    with page.expect_request(first_alone):
        card(page, "f1_score").get_by_role("link", name="scored").click()
    card(page, "correct_v2").get_by_role("link", name="scored").click()
    expect(chips(page).last).to_contain_text("correct_v2")
