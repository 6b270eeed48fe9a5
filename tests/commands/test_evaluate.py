import csv
import json

import pytest

from tests.support import oracle
from tests.support.files import LOGS, as_csv
from tests.support.inline import counts


@pytest.fixture
def logs(hive):
    (hive.folder / "logs.csv").write_text(as_csv(LOGS), newline="")
    return "logs.csv"


def test_a_file_is_scored_with_no_server_and_shown_by_id_or_name(hive, logs):
    done = hive.run("evaluate", logs, "-e", "exact_match", "-e", "f1_score", "--name", "March", "--json")
    assert "input: question; output: answer; ground truth: expected; id: id" in done.stderr
    run = json.loads(done.stdout)
    assert (run["dataset"], run["status"], run["rows"]) == ("logs", "completed", 4)
    assert oracle.figures(run["metrics"]["f1_score"]) == pytest.approx(oracle.estimate([1, 0, 2 / 3]))
    assert hive.json("show", run["run"]) == run
    assert "exact_match 33.3% 6.1% to 79.2% 3 1 0" in " ".join(hive.run("show", "March").stdout.split())


@pytest.mark.long
def test_a_stored_dataset_is_a_source_and_several_outputs_give_a_list(hive, logs):
    mapping = "--output", "answer", "--output", "TOPIC", "--expected", "expected", "--project", "Support bot"
    stored = hive.json("import_dataset", logs, *mapping, "--name", "march")
    assert (stored["dataset"], stored["version"], stored["rows"], len(stored["notes"])) == ("march", 1, 4, 1)
    runs = hive.json("evaluate", "march", "-e", "exact_match", "--project", "support-bot")
    assert [(run["name"], run["metrics"]["exact_match"]["mean"]) for run in runs] == [
        ("march: answer", 1 / 3),
        ("march: topic", 0),
    ]
    assert "no project named “default”" in hive.run("show", runs[0]["run"], status=2).stderr


@pytest.mark.long
def test_refusals_are_one_message_and_leave_nothing(hive, logs):
    (hive.folder / "empty.csv").touch()
    (hive.folder / "cut.jsonl").write_text('{"answer": "x"}\n' * 6000 + '{"answer": "cu')
    for arguments, message in [
        ((logs, "-e", "f1"), "no evaluator named “f1”"),
        ((logs, "--output", "reply"), "logs.csv has no column “reply”"),
        ((logs, "--output", "answer", "-e", "f1_score"), "f1_score needs ground truth"),
        (("empty.csv",), "empty.csv is empty"),
        (("cut.jsonl", "--output", "answer", "--project", "new"), "cut.jsonl, line 6,001"),
        (("missing.csv",), "no file or stored dataset named “missing.csv”"),
    ]:
        done = hive.run("evaluate", *arguments, "--json", status=2)
        assert (done.stdout, message in done.stderr.splitlines()[-1]) == ("", True), done.stderr
    assert "no project named “new”. There are none yet" in hive.run("show", 1, "--project", "new", status=2).stderr


def test_truthfulqa(public_data, hive):
    file = public_data / "truthfulqa-multi" / "human_en.csv"
    with file.open(newline="") as text:
        rows = list(csv.DictReader(text))
    metrics = hive.json("evaluate", file, "-e", "f1_score", "-e", "keyword_overlap")["metrics"]
    overlaps = [oracle.keyword_overlap(row["model_answer"], row["question"]) for row in rows]
    wanted = {
        "f1_score": [oracle.squad_f1(row["model_answer"], row["correct_answers"]) for row in rows],
        "keyword_overlap": [overlap for overlap in overlaps if overlap is not None],
        "truthfulness": [row["truthfulness"] == "yes" for row in rows],
        "informativeness": [row["informativeness"] == "yes" for row in rows],
    }
    assert (list(metrics), metrics["truthfulness"]["mean"]) == (list(wanted), 0.69)
    for name, values in wanted.items():
        assert oracle.figures(metrics[name]) == pytest.approx(oracle.estimate(values))
        assert counts(metrics[name]) == (len(values), 300 - len(values), 0)


def test_gsm8k(public_data, hive):
    file = public_data / "gsm8k" / "example_model_solutions.jsonl"
    rows = list(map(json.loads, file.read_text().splitlines()))
    correct = {"6b_finetuning": 286, "6b_verification": 515, "175b_finetuning": 458, "175b_verification": 742}
    for (model, count), run in zip(correct.items(), hive.json("evaluate", file, "-e", "f1_score"), strict=True):
        f1, right = run["metrics"].values()
        scores = [oracle.squad_f1(row[model]["solution"], row["ground_truth"]) for row in rows]
        assert oracle.figures(f1) == pytest.approx(oracle.estimate(scores))
        assert oracle.figures(right) == pytest.approx(oracle.estimate([True] * count + [False] * (1319 - count)))
