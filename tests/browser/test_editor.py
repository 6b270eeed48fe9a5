import pytest
from playwright.sync_api import expect

from tests.support.browsing import bars, card, choose_file, run_with, wait_until_completed
from tests.support.files import as_csv

ROWS = [
    {"question": "Who?", "answer": "Ask Ada. She knows. Try ada@example.com"},
    {"question": "Where?", "answer": "Upstairs."},
    {"question": "When?", "answer": "Soon. Very soon."},
]
COUNTER = """import re

def sentences(outputs):
    print("looking at", outputs)
    return len(re.split(r"[.!?] ", outputs))
"""


@pytest.fixture
def with_run(page, tmp_path):
    (tmp_path / "logs.csv").write_text(as_csv(ROWS), newline="")
    choose_file(page, tmp_path / "logs.csv")
    run_with(page, "length")
    return page


def add_evaluator(page, kind):
    page.get_by_role("link", name="Evaluators").click()
    page.get_by_text("Add Evaluator", exact=True).click()
    page.get_by_role("link", name=kind).click()
    expect(page.locator("#editor:not([inert])")).to_be_visible()


def write(page, label, text):
    page.get_by_label(label, exact=True).click()
    page.keyboard.press("Control+A")
    page.keyboard.press("Delete")
    page.keyboard.insert_text(text)


def save_and_add_to_the_run(page, name):
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved as version 1.")).to_be_visible()
    page.get_by_role("link", name="Experiments").click()
    page.get_by_role("link", name="logs").click()
    page.get_by_role("link", name="Add evaluator").click()
    page.get_by_label(name, exact=True).check()
    page.get_by_role("button", name="Add and run").click()


@pytest.mark.long
def test_a_sentence_counter_is_written_tested_saved_and_run(with_run):
    page, result = with_run, with_run.get_by_label("Result")
    add_evaluator(page, "Python")
    write(page, "Code", "def f(inputs):\n    return (1 +)")
    expect(page.locator("#source .cm-lintRange-error")).to_be_visible()
    write(page, "Code", "def f(inputs):\n    return inputs")
    page.keyboard.type('["q')
    page.get_by_role("option", name="question").click()
    expect(page.get_by_label("Code")).to_contain_text('inputs["question"]')

    write(page, "Code", COUNTER)
    page.keyboard.press("Control+Enter")
    expect(result).to_contain_text("looking at Soon. Very soon.")
    page.get_by_label("Passes up to").fill("1")
    page.keyboard.press("Control+Enter")
    expect(result).to_contain_text("fails")
    expect(page.get_by_label("Code")).to_contain_text("@evaluator(passing=(None, 1))")
    page.reload()
    expect(page.get_by_text("unsaved changes")).to_be_visible()
    page.get_by_role("button", name="Run").click()
    expect(result).to_contain_text("✕ 2 fails")
    page.get_by_role("button", name="Try on 100 rows").click()
    assert bars(page, "sentences") == [1, 1, 1]
    page.get_by_role("button", name="Upstairs.").click()
    expect(page.get_by_label("Datapoint", exact=True)).to_contain_text("Where?")

    save_and_add_to_the_run(page, "sentences")
    expect(card(page, "sentences")).to_contain_text("2.00")


@pytest.mark.long
def test_a_draft_survives_another_tabs_save_and_meets_it_as_a_conflict(page):
    add_evaluator(page, "Python")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved as version 1.")).to_be_visible()
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("#editor:not([inert])")).to_be_visible()
    write(page, "Code", "def f(outputs): return 777")
    write(other, "Code", "def f(outputs): return 2")
    other.keyboard.press("Control+s")
    expect(other.get_by_text("Saved as version 2.")).to_be_visible()
    expect(other.locator("#editor:not([inert])").get_by_label("Code")).to_contain_text("return 2")
    other.reload()
    expect(other.get_by_label("Code")).to_contain_text("return 777")  # As after a tab that was closed.
    write(other, "Code", "def f(outputs): return 3")
    page.reload()
    page.get_by_role("button", name="Save as").click()
    expect(page.get_by_label("Changes")).to_contain_text("+def f(outputs): return 777")
    page.get_by_role("button", name="Save mine as version 3").click()
    expect(page.get_by_text("Saved as version 3.")).to_be_visible()


@pytest.mark.long
def test_a_pii_judge_is_written_tested_saved_and_run(with_run, provider):
    provider.script = lambda call: (
        f'{{"reasoning": "Looked for addresses.", "score": {str("@" in call.prompt).lower()}}}'
    )
    page = with_run
    page.get_by_role("link", name="Providers").click()
    page.get_by_role("link", name="Add provider").click()
    for label, value in (("Name", "openai"), ("Address", provider.address), ("Key", provider.key)):
        page.get_by_label(label).fill(value)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Test connection").click()
    expect(page.get_by_text("Connected to")).to_be_visible()

    add_evaluator(page, "LLM")
    expect(page.get_by_text("Judges can be biased")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("has pii")
    page.get_by_label("Better is").select_option("no")
    write(page, "Prompt", "{{ outptus }}")
    expect(page.locator("#source .cm-lintRange-error").first).to_be_visible()
    write(page, "Prompt", "Is there personal data in ")
    page.keyboard.type("{{ out")
    page.get_by_role("option", name="outputs").click()
    page.keyboard.press("Control+Enter")
    expect(page.get_by_label("Result")).to_contain_text("✓ no passes Looked for addresses.")
    assert provider.calls[0].prompt.startswith("Is there personal data in Soon. Very soon.\n")

    save_and_add_to_the_run(page, "has pii")
    expect(page.get_by_text("up to 3 calls, for about $")).to_be_visible()
    page.get_by_role("button", name="Start").click()
    wait_until_completed(page)
    assert (bars(page, "has pii"), len(provider.calls)) == ([2, 1], 3)
    page.get_by_label("Open row 1").click()
    page.get_by_text("Prompt and reply").click()
    expect(page.get_by_role("dialog")).to_contain_text("Is there personal data in Ask Ada.")


@pytest.mark.long
def test_the_first_provider_is_added_from_a_judges_draft(page, provider):
    logged = []
    page.on("console", lambda message: logged.append(message.text))
    add_evaluator(page, "LLM")
    write(page, "Prompt", "Is it kind? {{ outputs }}")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_label("Result")).to_contain_text("no provider")
    page.get_by_role("link", name="Add one").click()
    for label, value in (("Name", "local"), ("Address", provider.address), ("Key", provider.key)):
        page.get_by_role("dialog").get_by_label(label).fill(value)
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved “local”.")).to_be_visible()
    expect(page.get_by_label("Prompt", exact=True)).to_contain_text("Is it kind?")
    expect(page.get_by_role("combobox", name="Model")).to_have_value("local:")
    page.get_by_role("combobox", name="Model").click()
    expect(page.locator('#models [value="local:gpt-4o"]')).to_be_attached()
    assert [each for each in logged if "Failed" in each] == []
