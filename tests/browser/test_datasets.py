import json

import pytest
from playwright.sync_api import expect

from tests.support.browsing import choose_file, run_with


@pytest.mark.long
def test_pasting_mending_editing_joining_and_exporting(page, tmp_path):
    page.get_by_text("Or paste rows").click()
    rows = ["id\tquestion\tanswer\tday", "007\tq1\t=6*7\t01/02/2026", "cut short", "8\tq2\tb\t03/04/2026"]
    page.get_by_label("Pasted rows").fill("\n".join(rows))
    page.get_by_role("button", name="Read these rows").click()
    expect(page.get_by_role("alert").filter(visible=True)).to_contain_text("line 3")
    page.get_by_role("link", name="Leave out such rows").click()
    expect(page.locator(".roles")).to_contain_text("could have its day or its month first")
    page.get_by_label("Type of column 4").select_option("day-first")
    page.get_by_role("button", name="Import only").click()
    expect(page.locator('[data-column="day"]')).to_contain_text("2026-02-01 to 2026-04-03")
    page.wait_for_load_state()

    page.get_by_label("Open row 2").click()
    page.get_by_role("link", name="Edit", exact=True).click()
    page.get_by_label("question input").press_sequentially("jk ")
    page.get_by_role("button", name="Save as version 2").click()
    expect(page.get_by_text("Edited row 2. This is version 2")).to_be_visible()

    (file := tmp_path / "truth.csv").write_text("id;expected\n8;b\n007;42\n")
    page.locator("summary", has_text="Edit").click()
    page.get_by_role("link", name="Join a file by id").click()
    choose_file(page, file)
    page.get_by_role("button", name="Join").click()
    expect(page.locator("[data-changes]")).to_contain_text("New columns: expected")
    page.wait_for_load_state()
    page.get_by_label("Since").select_option("1")
    expect(page.locator("#rows ins")).to_have_text("jk")

    page.get_by_role("link", name="Open version 3").click()
    page.wait_for_load_state()
    page.get_by_label("Search text").fill("q1")
    expect(page.locator("#row-count")).to_have_text("1 of 2 rows")
    page.get_by_role("link", name="Evaluate", exact=True).click()
    run_with(page, "exact_match")
    page.locator("summary", has_text="Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON Lines").click()
    row = json.loads(download.value.path().read_text())
    assert (row["id"], row["outputs"], row["scores"]) == ("007", {"answer": "=6*7"}, {"exact_match": False})
