import csv
import json

import pytest
from playwright.sync_api import expect

from tests.support import oracle
from tests.support.browsing import bars, card, choose_file, create_account, roles, run_with, wait_until_completed
from tests.support.files import LOGS, as_csv, as_table, as_workbook, numbered
from tests.support.processes import eventually


@pytest.mark.both
def test_from_the_first_link_to_the_figures(page, tmp_path):
    rows = [{"prompt": f"q{n}", "wanted": "red fox", "answer_v1": "red hen", "answer_v2": "Red fox"} for n in range(60)]
    for row in rows[:15]:
        row["answer_v1"] = "red fox"
    rows[-1]["wanted"] = ""
    dropped = page.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'March.csv')); return data }",
        as_csv(rows),
    )
    page.dispatch_event(".dropzone", "drop", {"dataTransfer": dropped})

    expect(page.get_by_label("f1_score", exact=True)).to_be_disabled()
    page.wait_for_load_state()
    assert roles(page) == {"prompt": "input", "wanted": "metadata", "answer_v1": "output", "answer_v2": "output"}
    page.get_by_label("wanted").select_option("Ground truth")
    run_with(page, "exact_match", "f1_score")
    page.locator("#verdicts").get_by_role("link", name="answer_v1").click()
    page.wait_for_load_state()

    expect(page.get_by_role("heading", level=1)).to_have_text("March: answer_v1")
    expect(card(page, "exact_match")).to_contain_text("25.4% 16.1% to 37.8%")
    expect(card(page, "f1_score")).to_contain_text("0.627 0.570 to 0.692")
    expect(card(page, "f1_score")).to_contain_text("59 scored · 1 skipped · 0 errors")
    assert oracle.estimate([True] * 15 + [False] * 44) == pytest.approx((0.254, 0.161, 0.378), abs=5e-4)
    assert oracle.estimate([1] * 15 + [0.5] * 44) == pytest.approx((0.627, 0.570, 0.692), abs=5e-4)
    assert (bars(page, "exact_match"), [height for height in bars(page, "f1_score") if height]) == ([44, 15], [44, 15])

    first_row = page.locator("#rows .row-link").first
    page.locator("#rows").get_by_role("link", name="f1_score").click()
    expect(first_row).to_have_text("16")
    page.get_by_role("link", name="Next").click()
    expect(first_row).to_have_text("7")
    first_row.click()
    expect(page.get_by_role("dialog")).to_contain_text("q6")
    page.keyboard.press("j")
    expect(page.get_by_role("dialog")).to_contain_text("q7")
    page.reload()
    expect(page.get_by_role("dialog")).to_contain_text("q7")
    page.keyboard.press("Escape")
    page.go_back()
    expect(first_row).to_have_text("16")

    page.get_by_label("Runs of the other outputs").get_by_role("link", name="answer_v2").click()
    expect(card(page, "exact_match")).to_contain_text("100.0% 93.9% to 100.0%")


@pytest.mark.long
def test_a_tick_outlasts_a_change_of_role_and_a_reload(page, tmp_path):
    (tmp_path / "logs.csv").write_text("prompt,wanted,answer\nq,red fox,red hen\n")
    choose_file(page, tmp_path / "logs.csv")
    held, is_holding = [], True
    page.route("**/picker/", lambda route: held.append(route) if is_holding else route.continue_())
    page.get_by_label("wanted").select_option("Ground truth")
    page.get_by_label("length", exact=True).check()
    eventually(lambda: page.title() and held)  # Playwright hears of a route only during one of its calls.
    is_holding = False
    with page.expect_response(lambda reply: "evaluator=length" in (reply.request.post_data or "")):
        held[0].continue_()
    expect(page.get_by_label("f1_score", exact=True)).to_be_enabled()
    expect(page.get_by_label("length", exact=True)).to_be_checked()
    page.reload()
    expect(page.get_by_label("length", exact=True)).to_be_checked()
    assert roles(page)["wanted"] == "ground_truth"


@pytest.mark.long
def test_a_bad_file_then_a_workbook_then_another_evaluator_then_deleting(page, tmp_path):
    (tmp_path / "empty.csv").touch()
    page.get_by_label("Choose a file").set_input_files(tmp_path / "empty.csv")
    expect(page.get_by_text("empty.csv is empty.")).to_be_visible()
    (tmp_path / "logs.xlsx").write_bytes(as_workbook(Logs=as_table(LOGS), Few=as_table(LOGS[:2])))
    choose_file(page, tmp_path / "logs.xlsx")
    page.get_by_text("Change", exact=True).click()
    page.get_by_label("Sheet").select_option("Few")
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_text("sheet “Few”, header")).to_be_visible()
    run_with(page, "exact_match")
    page.get_by_role("link", name="Add evaluator").click()
    page.get_by_label("length", exact=True).check()
    page.get_by_role("button", name="Add and run").click()
    expect(card(page, "word_count")).to_contain_text("2 scored")
    wait_until_completed(page)
    page.get_by_text("More", exact=True).click()
    page.get_by_role("link", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Deleted the run “logs”.")).to_be_visible()


@pytest.mark.long
def test_progress_arrives_live_and_says_what_it_waits_for(hive, new_page, tmp_path):
    server, page, messages = hive.serve("--workers", 0), new_page(), []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: messages.append(json.loads(frame))))
    create_account(page, server.first_link)
    (tmp_path / "logs.json").write_text(json.dumps(numbered(120_000)))  # More than one chunk.
    choose_file(page, tmp_path / "logs.json")
    for name in ("exact_match", "keyword_overlap"):
        page.get_by_label(name, exact=True).check()
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("none is running")
    hive.start("worker")
    expect(card(page, "exact_match")).to_be_visible()
    wait_until_completed(page)
    expect(card(page, "exact_match")).to_contain_text("120,000 scored")
    assert {"Imported", "Scored"} <= {message.get("message", "-").split()[0] for message in messages}


def test_truthfulqa(public_data, page):
    file = public_data / "truthfulqa-multi" / "human_en.csv"
    choose_file(page, file)
    run_with(page, "f1_score")
    with file.open(newline="") as text:
        scores = [oracle.squad_f1(row["model_answer"], row["correct_answers"]) for row in csv.DictReader(text)]
    expect(card(page, "f1_score")).to_contain_text("{:.3f} {:.3f} to {:.3f}".format(*oracle.estimate(scores)))
    expect(card(page, "truthfulness")).to_contain_text("69.0% 63.6% to 74.0%")
    assert bars(page, "truthfulness") == [93, 207]


def test_gsm8k(public_data, page):
    choose_file(page, public_data / "gsm8k" / "example_model_solutions.jsonl")
    run_with(page, "f1_score")
    expect(page.get_by_label("Each run against the base")).to_contain_text("56.3% better")
    page.locator("#verdicts").get_by_role("link", name="6b_finetuning").click()
    correct = {"6b_finetuning": 286, "6b_verification": 515, "175b_finetuning": 458, "175b_verification": 742}
    for model, count in correct.items():
        page.get_by_label("Runs of the other outputs").get_by_role("link", name=f"{model}.solution").click()
        figures = oracle.estimate([True] * count + [False] * (1319 - count))
        expect(card(page, f"{model}.is_correct")).to_contain_text("{:.1%} {:.1%} to {:.1%}".format(*figures))
