import json
import signal
import socket
import stat
from http.client import HTTPConnection

import pytest

from tests.support.files import LOGS, as_csv, numbered
from tests.support.inline import counts
from tests.support.processes import eventually, has_ended


def ask(server, path, method="GET", **headers):
    connection = HTTPConnection(server.url.removeprefix("http://"), timeout=30)
    connection.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
    response = connection.getresponse()
    return response.status, response.read().decode()


def watcher(hive, server, run):
    key = hive.run("create_key").stdout.removesuffix("\n")
    return lambda: json.loads(ask(server, f"/api/v1/runs/{run['run']}/", Authorization=f"Bearer {key}")[1])


def queue_run(hive, rows):
    (hive.folder / "logs.csv").write_text(as_csv(rows), newline="")
    return hive.json("evaluate", "logs.csv", "-e", "exact_match", "-e", "length", "--no-wait")


def test_the_server_is_private_by_default(hive):
    hive.data.chmod(0o755)
    server = hive.serve("--workers", 0)
    assert server.url.startswith("http://127.0.0.1:")
    modes = [stat.S_IMODE((hive.data / name).stat().st_mode) for name in (".", "secret-key")]
    assert (modes, len((hive.data / "secret-key").read_text())) == ([0o700, 0o600], 64)
    assert ask(server, "/")[0] == 302
    assert (ask(server, "/nothing")[0], "DEBUG" in ask(server, "/nothing")[1]) == (404, False)
    assert ask(server, "/health", Host="elsewhere.example")[0] == 400
    assert ask(server, "/accounts/login/", "POST", Content_Length=str(2**30))[0] == 413


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
@pytest.mark.long
def test_no_worker_outlives_the_server(hive, ending):
    server = hive.serve("--workers", 2)
    workers = server.children()
    server.send_signal(ending)
    assert (server.wait(30), len(workers)) == (-ending if ending == signal.SIGKILL else 0, 2)
    eventually(lambda: all(map(has_ended, workers)))
    assert "Traceback" not in server.output()


@pytest.mark.long
def test_an_interrupted_or_killed_import_shows_nothing(hive):
    (hive.folder / "logs.csv").write_text(as_csv(numbered(1_500_000)), newline="")
    server, key = hive.serve("--workers", 0), hive.run("create_key").stdout.strip()
    for ending, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        command = hive.start("import_dataset", "logs.csv")
        eventually(lambda: sum(command.cpu_times()[:2]) > 2.5)  # noqa: B023
        command.send_signal(ending)
        assert (command.wait(60), "Traceback" in command.output()) == (status, False)
    assert json.loads(ask(server, "/api/v1/datasets/", Authorization=f"Bearer {key}")[1])["results"] == []


def test_a_port_in_use_is_one_message(hive):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in hive.run("serve", "--port", taken.getsockname()[1], status=2).stderr


@pytest.mark.long
def test_a_run_waits_for_a_worker_and_a_dead_worker_is_replaced(hive):
    run = queue_run(hive, LOGS)
    assert (run["status"], "none is running" in run["waiting_for"]) == ("waiting", True)
    server = hive.serve("--workers", 1)
    server.children()[0].kill()
    current = watcher(hive, server, run)
    eventually(lambda: current()["status"] == "completed")
    assert counts(current()["metrics"]["exact_match"]) == (3, 1, 0)


@pytest.mark.long
def test_any_first_job_of_a_worker_loads_the_code_of_all_of_them_and_a_commands_does_not(hive):
    """Jobs that each imported their own, on their own threads, would now and then deadlock."""
    program = """
import inspect, sys
from core import engine, jobs
wanted = {"datasets.import_job", "experiments.scoring", "experiments.calling", "traces.watching"}
jobs.perform(jobs.JOB_TYPES["forget-upload"], 1)
by_a_command = wanted & set(sys.modules)
inspect.unwrap(engine._job)("forget-upload", 1)
print(by_a_command, wanted - set(sys.modules))
"""
    hive.run("create_key")
    assert hive.run("shell", "-v0", "-c", program).stdout == "set() set()\n"


def test_the_server_loads_every_view_before_its_threads_could_deadlock_on_them(hive):
    program = """
import sys, hive.asgi
from django.urls import get_resolver
before = set(sys.modules)
get_resolver().reverse_dict
print(set(sys.modules) - before)
"""
    assert hive.run("shell", "-v0", "-c", program).stdout == "set()\n"
