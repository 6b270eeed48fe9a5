"""schemathesis on every route, with real objects for its addresses to name."""

import os
import subprocess
import sys

import pytest
import requests

from hive_sdk import Client
from tests.support.api import questions
from tests.support.traffic import call, request_of

pytestmark = pytest.mark.long

EXAMPLES = os.environ.get("HIVE_FUZZ_EXAMPLES", "5")


def test_no_request_gets_a_server_error_or_a_reply_outside_the_schema(hive):
    key, server = hive.run("create_key").stdout.strip(), hive.serve("--workers", 1)
    client = Client(server.url, key)
    dataset = client.create_dataset("rows", questions(20))
    client.start_runs(dataset, ["f1_score"], program={"evaluators": [{"name": "mine"}]})
    client.save_evaluator("def short(outputs):\n    return len(outputs) < 5")
    client.request("POST", "uploads", {"file_name": "x.csv", "size": 4})
    client.request("PUT", "uploads/1/chunks/0", b"a\nb\n")
    ids = "\n".join(f'"path.{kind}_id" = 1' for kind in ("dataset", "run", "upload", "evaluator"))
    monitor = client.request("POST", "monitors", {"name": "all", "evaluators": ["length"]})["id"]
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    requests.post(f"{server.url}/v1/traces", request_of([call("answer", trace=1)]), headers=headers, timeout=30)
    ids += f'\n"path.monitor_id" = {monitor}\n"path.trace_id" = "{1:032x}"'
    (hive.folder / "schemathesis.toml").write_text(f'[parameters]\n{ids}\n"query.base" = 1\n"query.new" = 1')
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/v1/schema/", "--seed=1"]
    command += [f"--header=Authorization: Bearer {key}", f"--max-examples={EXAMPLES}", "--suppress-health-check=all"]
    command += ["--checks=not_a_server_error,status_code_conformance,response_schema_conformance"]
    command += [] if "HIVE_FUZZ_EXAMPLES" in os.environ else ["--phases=examples,fuzzing"]
    owners = "^(delete_(dataset|run|evaluator|monitor)|cancel_upload)$"
    for which in ("exclude", "include"):  # Those that take the objects away go last.
        done = subprocess.run(
            [*command, f"--{which}-operation-id-regex={owners}"], cwd=hive.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-6000:] + server.output()[-6000:]
    assert "Traceback" not in server.output()

    too_large = requests.post(f"{server.url}/api/v1/datasets/", b" " * (2**23 + 1), timeout=30)
    assert too_large.json()["error"] == {"code": "too_large", "message": "A request can hold at most 8 MB."}
