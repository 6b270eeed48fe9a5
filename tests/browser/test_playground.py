import pytest
from playwright.sync_api import expect

from tests.support.browsing import choose_file, wait_until_completed
from tests.support.files import as_csv


@pytest.mark.long
def test_two_prompts_are_tried_run_and_compared(hive, provider, request, tmp_path):
    hive.env |= {"OPENAI_BASE_URL": provider.address, "OPENAI_API_KEY": provider.key}
    provider.script = lambda call: call.prompt[2:] if "number alone" in call.system else f"I think {call.prompt[2:]}"
    page = request.getfixturevalue("page")
    (tmp_path / "sums.csv").write_text(as_csv([{"question": f"q {n}", "expected": n} for n in range(30)]), newline="")
    choose_file(page, tmp_path / "sums.csv")
    page.get_by_role("button", name="Import only").click()
    page.get_by_role("link", name="Try prompts").click()

    first, second = (page.get_by_role("group", name=f"Prompt {place}") for place in (1, 2))
    for prompt, system in ((first, "Answer kindly."), (second, "Answer with the number alone.")):
        prompt.get_by_label("Model").fill("openai:gpt-4o")
        prompt.get_by_label("System").fill(system)
    second.get_by_label("User").fill("{{ questoin }}")
    expect(second.get_by_role("status")).to_contain_text("which the data does not have")
    second.get_by_label("User").fill("")
    page.get_by_role("button", name="inputs.question").click()
    second.get_by_label("Temperature").fill("0.2")
    page.get_by_role("button", name="Try", exact=True).click()
    expect(page.locator("[data-answer]")).to_have_count(6)
    kind, terse = page.locator("[data-answer]").all_inner_texts()[:2]
    assert kind == f"I think {terse}"

    page.get_by_label("exact_match", exact=True).check()
    page.get_by_role("button", name="Run all…").click()
    expect(page.get_by_role("dialog")).to_contain_text("up to 30 calls, for about $")
    page.get_by_role("button", name="Start").click()
    wait_until_completed(page)
    expect(page.locator(".finding")).to_contain_text("better on exact_match")
    expect(page.locator('[data-metric="exact_match"]')).to_contain_text("+100")
    expect(page.locator('[data-metric="cost"]')).to_be_visible()
    expect(page.locator("#setup ins")).to_have_text(["0.2", "with the number alone"])
    assert len(provider.calls) == 60  # The six that were tried were not paid for again.

    page.get_by_role("link", name="Repeat with changes").click()
    expect(second.get_by_label("System")).to_have_value("Answer with the number alone.")
    expect(page.get_by_label("exact_match", exact=True)).to_be_checked()


@pytest.mark.long
def test_the_api_has_a_page_of_its_own(new_page, shared_server):
    page = new_page()
    page.goto(f"{shared_server.url}/api/v1/docs/")
    page.get_by_text("Send results").click()
    expect(page.get_by_text("They may come in any order")).to_be_visible()
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_class("dark-mode")
