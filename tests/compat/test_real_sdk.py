"""The honeyhive SDK as it is published, each release in an environment of its own."""

import json
import subprocess
from pathlib import Path

import pytest

from hive_sdk import Client
from tests.support.environments import python_with
from tests.support.processes import eventually

pytestmark = pytest.mark.long

HERE = Path(__file__).parent


@pytest.mark.parametrize("release", ["1.7.0", "0.2.44"])
def test_its_experiments_are_runs_and_its_traces_are_monitored(hive, release):
    python, key, server = (
        python_with(f"honeyhive-{release}"),
        hive.run("create_key").stdout.strip(),
        hive.serve("--workers", 1),
    )

    def run(job):
        done = subprocess.run(
            [python, "-I", HERE / "program.py", server.url, key, job], cwd=hive.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-3000:] + server.output()
        return json.loads((hive.folder / "saw.json").read_text())

    client = Client(server.url, key)
    assert run("experiments") == ["is_right"]
    inline, stored = client.run("inline"), client.run("stored")
    assert (stored.details["dataset"], stored.details["status"]) == ("capitals", "completed")
    # Release 0.2 sends its rows from several threads, and with no place in the list.
    rows = inline.to_pandas().sort_values("outputs", ascending=False, ignore_index=True)
    assert (rows["outputs"].tolist()[:2], rows["scores.letters"].tolist()[:2]) == (["Paris", "Lima"], [5, 4])
    assert rows["explanations.letters"][0] == "counted"
    if release == "0.2.44":  # It hides the failure, and has its evaluators score None.
        assert not rows["scores.is_right"][2]
    else:
        assert rows["errors.is_right"][2].startswith("No output")
    (own,) = client.start_runs(
        client.create_dataset("logs", [{"inputs": {"country": "Peru"}, "outputs": "Lima"}]), ["length"]
    )
    assert client.request("GET", "comparison", base=own.wait(quiet=True).run_id, new=stored.run_id)["paired"] == 1

    client.request(
        "POST", "monitors", {"name": "live", "where": ["source = prod", "plan = gold"], "evaluators": ["exact_match"]}
    )
    trace = f"traces/{run('tracing')}"
    spans = eventually(
        lambda: "exact_match" in (found := client.request("GET", trace)["spans"])[-1]["scores"] and found
    )
    assert [(each["metadata"]["kind"], each["depth"]) for each in spans] == [("session", 0), ("chain", 1), ("model", 2)]
    assert (spans[0]["scores"], spans[2]["scores"]) == ({"liked": True}, {"grounded": True, "exact_match": True})
    assert spans[2]["inputs"] == {"question": "Capital of Peru?"}
    assert "Traceback" not in server.output()
