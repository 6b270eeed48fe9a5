import json

import pytest

from tests.support.evaluators import answers
from tests.support.processes import eventually, has_ended

FINAL_ANSWER = """
def final(text):
    return text.rpartition("A:")[2].replace(",", "").strip()

def right(outputs, ground_truth):
    return final(outputs) == final(ground_truth["ground_truth"])
"""


def test_a_python_file_reproduces_the_gsm8k_counts(hive, public_data):
    (hive.folder / "check.py").write_text(FINAL_ANSWER)
    runs = hive.json("evaluate", public_data / "gsm8k" / "example_model_solutions.jsonl", "-e", "check.py")
    assert [round(run["metrics"]["right"]["mean"] * 1319) for run in runs] == [286, 515, 458, 742]


@pytest.mark.long
def test_a_judge_file_uses_the_commands_environment_whoever_does_the_work(hive, provider):
    hive.serve("--workers", 1)
    hive.env |= {"OPENAI_API_KEY": provider.key, "OPENAI_BASE_URL": provider.address}
    (hive.folder / "logs.csv").write_text(answers(30))
    (hive.folder / "polite.toml").write_text(
        'model = "openai:gpt-4o"\nreturns = "boolean"\nprompt = "Rate {{ answer }}"'
    )
    capped = hive.run("evaluate", "logs.csv", "-e", "polite.toml", "--max-calls", 12, "--json", status=1)
    assert ("up to 30 calls, for about $" in capped.stderr, json.loads(capped.stdout)["status"]) == (True, "paused")
    run = hive.json("evaluate", "logs", "-e", "polite.toml")
    assert (run["metrics"]["polite"]["scored"], run["calls"], len(provider.calls)) == (30, 18, 30)
    assert not any(provider.key.encode() in file.read_bytes() for file in hive.data.glob("hive.sqlite3*"))


@pytest.mark.long
def test_no_evaluator_outlives_a_killed_worker(hive):
    (hive.folder / "logs.csv").write_text(answers(3))
    (hive.folder / "stuck.py").write_text("def stuck(outputs):\n    while True: pass")
    hive.json("evaluate", "logs.csv", "-e", "stuck.py", "--no-wait")
    worker = hive.start("worker")
    eventually(lambda: any(sum(each.cpu_times()[:2]) > 0.7 for each in worker.children(recursive=True)[1:]))
    family = worker.children(recursive=True)
    worker.kill()
    assert eventually(lambda: all(map(has_ended, family)))
