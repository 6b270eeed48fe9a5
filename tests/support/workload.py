"""An import, a Python run and a judge run on a real Hive, and the check that a fault has left no mark on them."""

import json
import time
from functools import cache
from itertools import count

import pytest
import requests
from scipy.stats import binomtest

from benchmarks.postgres import free_port
from tests.support.files import as_csv, numbered
from tests.support.processes import eventually

IMPORTED, SCORED, JUDGED = 60_000, 3000, 400
PYTHON = """
import time

def tens(inputs):
    time.sleep(0.001)
    return int(inputs["question"].split()[1]) % 10
"""
JUDGE = 'model = "openai:gpt-4o"\nreturns = "boolean"\nprompt = "{{ question }} %s"'
_rounds = count(1)


@cache
def csv_of(rows):
    return as_csv([row | {"notes": "many words " * 25} for row in numbered(rows)]).encode()


class Site:
    """A server that can be started again at one address."""

    def __init__(self, hive, provider, workers=1):
        self.hive, self.provider, self.workers, self.port = hive, provider, workers, free_port()
        provider.latency = 0.15
        provider.script = self.verdict
        hive.env |= {"OPENAI_BASE_URL": provider.address, "OPENAI_API_KEY": provider.key}
        self.headers = {"Authorization": f"Bearer {hive.run('create_key').stdout.strip()}"}
        self.start()

    def verdict(self, call):
        """It says which call it answers."""
        return json.dumps(
            {"reasoning": str(len(self.provider.calls) - 1), "score": int(call.prompt.split()[1]) % 4 == 0}
        )

    def start(self):
        self.server = self.hive.serve("--port", self.port, "--workers", self.workers)

    def send(self, method, route, body=None):
        content = {"data": body} if isinstance(body, bytes) else {"json": body}
        return requests.request(
            method, f"{self.server.url}/api/v1/{route}/", headers=self.headers, timeout=90, **content
        )

    def __call__(self, method, route, body=None):
        reply = self.send(method, route, body)
        assert reply.ok, reply.text
        return reply.json() if reply.content else None

    def exported(self, route):
        return [json.loads(line) for line in self.send("GET", f"{route}/export/jsonl").content.splitlines()]

    def cells(self, run, part="scores"):
        return [cell for row in self.exported(run) for cell in row[part].values()]

    def upload(self, content):
        upload = self("POST", "uploads", {"file_name": "logs.csv", "size": len(content)})
        for number, start in enumerate(range(0, len(content), size := upload["chunk_bytes"])):
            self("PUT", f"uploads/{upload['id']}/chunks/{number}", content[start : start + size])
        return f"uploads/{upload['id']}"

    def dataset(self, rows):
        records = [{"inputs": {"question": f"q {n}"}, "outputs": "a"} for n in range(rows)]
        return self("POST", "datasets", {"name": f"rows {next(_rounds)}", "rows": records})["id"]

    def evaluator(self, language, text):
        return self("POST", "evaluators", {"name": f"{language}_{next(_rounds)}", "language": language, "text": text})

    def run(self, dataset, evaluator):
        (run,) = self("POST", "runs", {"dataset_id": dataset, "evaluators": [evaluator]})["runs"]
        return f"runs/{run['run']}"

    def finished(self, run):
        eventually(lambda: time.sleep(0.1) or self("GET", run)["status"] not in ("waiting", "running"))
        details = self("GET", run)
        assert details["status"] == "completed", details
        return details


class Workload:
    def __init__(self, site):
        self.site, self.mark = site, f"round{next(_rounds)}"
        self.python, self.judge = site.evaluator("python", PYTHON), site.evaluator("judge", JUDGE % self.mark)
        self.upload, self.scored, self.judged = (
            site.upload(csv_of(IMPORTED)),
            site.dataset(SCORED),
            site.dataset(JUDGED),
        )
        self.python_run = site.run(self.scored, self.python["name"])
        self.judge_run = site.run(self.judged, self.judge["name"])
        site("POST", f"{self.upload}/import", {})

    def unfinished(self):
        runs = {"Python run": self.python_run, "judge run": self.judge_run}
        active = {name for name, run in runs.items() if self.site("GET", run)["status"] in ("waiting", "running")}
        return active | ({"import"} if self.site("GET", self.upload)["state"] == "queued" else set())

    def wait_until_busy(self):
        calls = len(self.site.provider.calls)
        eventually(lambda: len(self.site.provider.calls) > calls + 32 or "judge run" not in self.unfinished())

    def wait_until_importing(self):
        eventually(lambda: self.site("GET", self.upload)["share_read"])

    def verify(self, late_replies=0):
        """`late_replies` were under way in a frozen worker, which still counts them when it wakes."""
        eventually(lambda: time.sleep(0.2) or not self.unfinished())
        self._verify_import()
        (metric,) = self.site.finished(self.python_run)["metrics"].values()
        assert (metric["mean"], metric["scored"], metric["errors"], metric["skipped"]) == (4.5, SCORED, 0, 0)
        assert self.site.cells(self.python_run) == [n % 10 for n in range(SCORED)]
        self._verify_judge(late_replies)

    def _verify_import(self):
        upload = self.site("GET", self.upload)
        assert upload["state"] == "done", upload
        rows = self.site.exported(f"datasets/{upload['dataset']['id']}")
        assert [row["inputs"]["question"] for row in rows] == [f"q {n}" for n in range(IMPORTED)]

    def _verify_judge(self, late_replies):
        details = self.site.finished(self.judge_run)
        (metric,) = details["metrics"].values()
        interval = binomtest(JUDGED // 4, JUDGED).proportion_ci(method="wilson")
        assert [metric[name] for name in ("mean", "low", "high")] == pytest.approx([0.25, *interval], abs=1e-4)
        assert self.site.cells(self.judge_run) == [n % 4 == 0 for n in range(JUDGED)]
        # Each row's saved reply is that of the last call for it, so none was asked for again once it was saved.
        # Only a late reply can be saved after its row was asked for again.
        asked = {
            place: int(call.prompt.split()[1])
            for place, call in enumerate(self.site.provider.calls)
            if self.mark in call.prompt.split()
        }
        last = {row: place for place, row in asked.items()}
        saved = list(map(int, self.site.cells(self.judge_run, "explanations")))
        assert [asked[place] for place in saved] == list(range(JUDGED))
        assert len(set(saved) - set(last.values())) <= late_replies
        assert JUDGED <= details["calls"] <= JUDGED + late_replies
