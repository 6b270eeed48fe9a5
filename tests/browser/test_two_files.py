"""An analyst with two exports says whether the new prompt is better, and where it is worse."""

import pytest
from playwright.sync_api import expect

from tests.support.browsing import choose_file, open_tab, run_with, wait_until_completed
from tests.support.files import as_table, as_workbook


def export(path, topic, is_right, order):
    rows = [
        {
            "Question": f"What is {n} and {n}?",
            topic: ("Time", "Money", "Counting", "Shapes")[n % 4],
            "Approved": 2 * n,
            "Answer": 2 * n if is_right(n) else "no idea",
        }
        for n in order
    ]
    path.write_bytes(as_workbook(Export=[["Bot answers"], [], *as_table(rows)]))
    return path


def download_report(page, path):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download report").click()
    download.value.save_as(path)
    (report := open_tab(page.context.browser)).goto(path.as_uri())
    return report, download.value.suggested_filename


@pytest.mark.both
@pytest.mark.long
def test_from_two_workbooks_to_a_report(page, tmp_path):
    choose_file(page, export(tmp_path / "Old.xlsx", "Topic", lambda n: n % 4 == 0, range(200)))
    page.get_by_label("Approved", exact=True).select_option("Ground truth")
    run_with(page, "exact_match")
    page.get_by_role("link", name="Compare…").click()
    page.get_by_role("link", name="Upload another file").click()
    page.wait_for_load_state()
    choose_file(page, export(tmp_path / "New.xlsx", "TOPIC", lambda n: n % 4, reversed(range(200))))
    expect(page.get_by_label("exact_match", exact=True)).to_be_checked()
    page.get_by_role("button", name="Run", exact=True).click()
    wait_until_completed(page)

    expect(page.locator(".finding")).to_contain_text("Against Old, New is better on exact_match.")
    report, _ = download_report(page, tmp_path / "bars.html")
    expect(report.locator(".plot .ytick").first).to_have_text("0%")
    page.get_by_label("Break down by").select_option("by TOPIC")
    expect(page.locator("#chart tr", has_text="Time")).to_contain_text("100.0% → 0.0% −100.0 pt")
    report, name = download_report(page, tmp_path / "all.html")
    expect(report.locator(".finding")).to_contain_text("It got worse on exact_match where TOPIC is Time.")
    expect(report.locator(".rows tbody tr").first).to_contain_text("yes → no")

    page.locator("#spots").get_by_role("link", name="TOPIC is Time").click()
    finding = (
        "Where TOPIC is Time, against Old, New is worse on exact_match. Over all rows, it is better on exact_match."
    )
    expect(page.locator(".finding")).to_contain_text(finding)
    report, other_name = download_report(page, tmp_path / "time.html")
    expect(report.locator(".finding")).to_contain_text(finding)
    assert name != other_name
