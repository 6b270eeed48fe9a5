"""Hive as its users run it: commands and a server, each a process of its own."""

import json
import os
import re
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil
import requests

ROOT = Path(__file__).resolve().parents[2]
PATIENCE_SECONDS = 240  # Only a failing test waits it out.


def eventually(check):
    """The first true value of `check`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        with suppress(psutil.NoSuchProcess):  # A process can end between being listed and being looked at.
            if value := check():
                return value
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Hive:
    def __init__(self, folder, database_url, program=(sys.executable, ROOT / "manage.py")):
        self.folder, self.program, self.started = folder, program, []
        self.data = folder / "data"
        self.env = {**os.environ, "HIVE_DATA_DIR": str(self.data), "HIVE_DATABASE_URL": database_url}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            self.kill(process)

    def run(self, *arguments, status=0, **options):
        command = [*self.program, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE_SECONDS, **options
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def start(self, *arguments):
        log = self.folder / f"log-{len(self.started)}.txt"
        with log.open("w") as output:
            command = [*self.program, *map(str, arguments)]
            process = psutil.Popen(command, env=self.env, cwd=self.folder, stdout=output, stderr=output)
        process.output = log.read_text
        self.started.append(process)
        return process

    def serve(self, *arguments):
        server = self.start("serve", "--port", 0, *arguments)
        eventually(lambda: "running at" in server.output() or server.poll() is not None)
        assert server.poll() is None, server.output()
        server.url = re.search(r"running at (\S+)/", server.output())[1]
        with urllib.request.urlopen(f"{server.url}/health", timeout=60) as response:
            assert response.status == 200
        link = re.search(r"account at (\S+)", server.output())
        server.first_link = link and link[1]
        return server

    def elsewhere(self, name):
        """Another machine, which shares only the database."""
        (folder := self.folder / name).mkdir()
        return Hive(folder, self.env["HIVE_DATABASE_URL"])

    def kill(self, process, family=None):
        """`kill -9` of the process and of all that it started."""
        if process.poll() is None:
            family = family or [process, *process.children(recursive=True)]
            for each in family:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            process.wait()
            eventually(lambda: all(map(has_ended, family)))


class Visitor(requests.Session):
    """Someone with a browser that runs no scripts."""

    def request(self, *arguments, **options):
        return super().request(*arguments, **{"timeout": 60, **options})

    def submit(self, page, form, to=None):
        shown = self.get(page)
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', shown.text)[1]
        origin = re.match(r"\w+://[^/]+", shown.url)[0]
        return self.post(to or shown.url, form | {"csrfmiddlewaretoken": token}, headers={"Origin": origin})

    def join(self, link, email="admin@example.com", password="correct horse battery"):
        return self.submit(link, {"email": email, "password1": password, "password2": password})
