"""Results that were paid for reach Hive, whatever happens to either side."""

import os
import signal
import subprocess
import sys
import time
from uuid import uuid4

import pytest

from hive_sdk import Client, Unreachable, UnsentResults, evaluate, uploading
from hive_sdk.outbox import folder
from tests.support.processes import ROOT, eventually

SCRIPT = """
import sys, time
from hive_sdk import evaluate

def app(inputs):
    time.sleep(0.02)
    print(inputs["n"], file=open(sys.argv[1], "a"))
    return "answer"

rows = [{"inputs": {"n": n, "name": sys.argv[2]}} for n in range(150)]
options = {"resume": int(sys.argv[3])} if sys.argv[3:] else {"max_workers": 2}
evaluate(app, dataset=rows, evaluators=["length"], name=sys.argv[2], **options)
"""


def python(*arguments, **options):
    return subprocess.run([sys.executable, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True, **options)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
@pytest.mark.long
def test_a_program_that_is_stopped_is_resumed_without_paying_twice(sdk, tmp_path, how):
    (paid := tmp_path / "paid").touch()
    name = uuid4().hex
    with subprocess.Popen(
        [sys.executable, "-c", SCRIPT, paid, name], cwd=ROOT, stderr=subprocess.PIPE, text=True
    ) as script:
        eventually(lambda: len(paid.read_text().split()) >= 30)
        script.send_signal(how)
        said = script.stderr.read()
    run, before = sdk.run(name), len(paid.read_text().split())
    if how == signal.SIGINT:
        stopped = run.wait(quiet=True).details
        assert (stopped["status"], stopped["rows_done"], f"resume={run.run_id}" in said) == ("cancelled", before, True)
    assert python("-c", SCRIPT, paid, name, run.run_id).returncode == 0
    assert (run.wait().status, run.summary["word_count"]["scored"], list(folder().iterdir())) == ("completed", 150, [])
    assert len(paid.read_text().split()) - 150 <= (0 if how == signal.SIGINT else before - 10)


def test_a_run_that_is_cancelled_in_hive_stops_the_program(sdk):
    name, calls = uuid4().hex, []

    def app(inputs):
        calls.append(inputs) if calls else calls.append(sdk.run(name).cancel())
        time.sleep(0.02)

    run = evaluate(app, dataset=[{"inputs": {name: n}} for n in range(2000)], name=name, max_workers=1)
    assert (run.status, run.details["results_missing"], len(calls) < 1000) == ("cancelled", 2000 - len(calls), True)


@pytest.mark.long
def test_results_wait_on_disk_while_hive_is_away_and_are_sent_later(hive, monkeypatch, tmp_path):
    monkeypatch.setenv("HIVE_UNSENT_DIR", str(tmp_path / "unsent"))
    key, server = hive.run("create_key").stdout.strip(), hive.serve("--workers", 0)

    def app(inputs):
        if inputs["n"] == 5:
            hive.kill(server)
        return f"answer {inputs['n']}"

    rows, where = [{"inputs": {"n": n}} for n in range(20)], {"url": server.url, "api_key": key}
    with pytest.raises(UnsentResults, match="Send them later with: python -m hive_sdk"):
        evaluate(app, dataset=rows, evaluators=[lambda outputs: 1], max_workers=1, patience=0.5, **where)
    (kept,) = folder().iterdir()
    assert (kept.stat().st_mode & 0o077, key in kept.read_text()) == (0, False)
    env = os.environ | {"HIVE_URL": server.url, "HIVE_API_KEY": key}
    assert (python("-m", "hive_sdk", env=env).returncode, kept.exists()) == (1, True)

    env["HIVE_URL"] = hive.serve("--workers", 0).url
    whole = kept.read_text()
    kept.write_text(whole.replace('"uid":"', '"uid":"0', 1))
    assert "for another Hive" in python("-m", "hive_sdk", env=env).stderr
    kept.write_text(whole + '{"row": 3, "outp')
    assert (python("-m", "hive_sdk", env=env).returncode, list(folder().iterdir())) == (0, [])
    run = Client(env["HIVE_URL"], key).run("app")
    assert (run.status, run.to_pandas()["outputs"].tolist()) == ("completed", [f"answer {n}" for n in range(20)])


@pytest.mark.long
def test_the_examples_work(sdk, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    logs, capitals = (python(f"examples/{name}.py", check=True).stdout for name in ("score_logs", "async_app"))
    assert ("T-103" in logs, "T-102" in logs, sdk.run("Support logs").summary["apologizes"]["mean"]) == (
        True,
        False,
        0.125,
    )
    assert ("3 trials of each" in capitals, sdk.run("Capitals").summary["exact_match"]["mean"]) == (True, 0.75)

    gate = ["-m", "pytest", "-q", "-p", "no:cacheprovider", "examples/test_gate.py"]
    monkeypatch.setenv("GITHUB_REF_NAME", "12/merge")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    assert "1 skipped" in python(*gate).stdout
    assert python(*gate, env=os.environ | {"GITHUB_REF_NAME": "main"}).returncode == 0
    assert "1 passed" in python(*gate).stdout
    broken = python(*gate, env=os.environ | {"BREAK_THE_APP": "1"})
    assert (broken.returncode, "The new run is worse on correct." in broken.stdout) == (1, True)
    assert len(list(sdk.runs(name="Sums baseline"))) == 1


@pytest.mark.long
def test_a_wait_ends_with_the_cause_when_hive_has_no_worker(hive, monkeypatch, tmp_path):
    monkeypatch.setattr(uploading, "PATIENCE_SECONDS", 0.5)
    key = hive.run("create_key").stdout.strip()
    where = {"url": hive.serve("--workers", 0).url, "api_key": key}
    with pytest.raises(Unreachable, match=r"Run 1 stays queued.*none is running"):
        evaluate(dataset=[{"output": "a b"}], evaluators=["length"], quiet=True, patience=0.5, **where)
    (file := tmp_path / "logs.csv").write_text("question,answer\nHello?,Hello.\n")
    with pytest.raises(Unreachable, match=r"The upload stays queued.*none is running"):
        Client(**where).upload_dataset(file)
    hive.start("worker")
    assert Client(**where).run(1).wait().summary["word_count"]["mean"] == 2
