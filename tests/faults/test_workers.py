"""Workers that vanish, freeze or are busy."""

import sqlite3
from contextlib import closing, suppress

import psycopg
import pytest
import requests

from tests.support.processes import eventually
from tests.support.traffic import call, request_of
from tests.support.workload import JUDGE, Site, Workload

pytestmark = pytest.mark.long


def holds_locks(url):
    with psycopg.connect(url) as database:
        query = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL"
        return database.execute(f"{query} AND application_name LIKE 'hive worker%'").fetchall()


def freeze(site, worker):
    """On PostgreSQL at the worst moment, in a write. On SQLite that would hold up every writer until the thaw."""
    if url := site.hive.env["HIVE_DATABASE_URL"]:
        return holds_locks(url) and (worker.suspend() or holds_locks(url) or worker.resume())
    worker.suspend()
    return (
        all(map(is_free, (site.hive.data / name for name in ("hive.sqlite3", "hive.sqlite3-jobs")))) or worker.resume()
    )


def is_free(path):
    with closing(sqlite3.connect(path, timeout=0.1)) as database, suppress(sqlite3.OperationalError):
        return database.execute("BEGIN EXCLUSIVE")
    return False


def hold_the_worker(site):
    """With a large run, whose evaluator takes nearly as long to load as it may."""
    slow = site.evaluator("python", "import time\ntime.sleep(58)\ndef slow(outputs):\n    return 1")
    large = site.run(site.dataset(10_001), slow["name"])
    (worker,) = eventually(lambda: [each for each in site.server.children() if "worker" in each.cmdline()])
    eventually(lambda: len(worker.children(recursive=True)) > 1)
    return large


def test_a_silent_workers_jobs_are_adopted_and_it_does_no_harm_when_it_wakes(hive, provider):
    site = Site(hive, provider, workers=0)
    workload, first = Workload(site), hive.start("worker")
    workload.wait_until_busy()
    eventually(lambda: freeze(site, first))
    eventually(lambda: not provider.at_once)
    calls, _ = len(provider.calls), hive.start("worker")
    eventually(lambda: len(provider.calls) > calls + 64)
    first.resume()
    workload.verify(late_replies=32)
    assert provider.most_at_once <= 16
    eventually(lambda: first.output().count("Waiting for work") == 2)
    assert ("others took its jobs" in first.output(), "Traceback" in first.output()) == (True, False)


def test_a_small_run_and_the_test_pane_do_not_wait_for_a_large_run(site):
    large = hold_the_worker(site)
    site.finished(site.run(small := site.dataset(50), "length"))
    draft = {"language": "python", "text": "def one(outputs):\n    return 1", "dataset_id": small}
    assert site("POST", "evaluators/test", draft)
    assert site("GET", large)["status"] == "waiting"  # It has held its worker all this time.


def test_machines_share_a_slow_run_a_provider_and_a_cap(postgres_server, hive, provider):
    site = Site(hive, provider, workers=0)
    with hive.elsewhere("second") as second, hive.elsewhere("third") as third:
        workers = [machine.start("worker") for machine in (second, third)]
        eventually(lambda: all("Waiting" in worker.output() for worker in workers))
        where = site.evaluator(
            "python", "import os, time\ndef where(outputs):\n    time.sleep(0.04)\n    return str(os.getppid())"
        )
        run = site.run(site.dataset(200), where["name"])
        assert site.finished(run)["metrics"][where["name"]]["scored"] == 200
        assert len(set(site.cells(run))) == 2

        judges = [site.evaluator("judge", JUDGE % mark)["name"] for mark in "ab"]
        plans = [{"dataset_id": site.dataset(100), "evaluators": [name], "caps": {"max_calls": 60}} for name in judges]
        runs = [f"runs/{site('POST', 'runs', plan)['runs'][0]['run']}" for plan in plans]
        eventually(lambda: {site("GET", run)["status"] for run in runs} == {"paused"})
        assert (len(provider.calls), provider.most_at_once) == (120, 16)  # With a key that only the first was given.


def test_a_monitor_does_not_wait_for_a_large_run(site):
    large = hold_the_worker(site)
    site("POST", "monitors", {"name": "all", "evaluators": ["length"]})
    headers = site.headers | {"Content-Type": "application/json"}
    requests.post(f"{site.server.url}/v1/traces", request_of([call("answer", trace=1)]), headers=headers, timeout=30)
    eventually(lambda: "char_count" in site("GET", f"traces/{1:032x}")["spans"][0]["scores"])
    assert site("GET", large)["status"] == "waiting"
