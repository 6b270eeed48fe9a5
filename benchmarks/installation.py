"""A Hive of the benchmark's own, driven as users drive it: by commands and over HTTP."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.cookiejar import CookieJar
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import psutil
import psycopg

from benchmarks import workload

MANAGE = Path(__file__).resolve().parent.parent / "manage.py"
EMAIL, PASSWORD = "bench@example.com", os.urandom(12).hex()


@dataclass
class Measured:
    result: Any
    seconds: float
    largest_process: int  # Resident bytes, sampled twenty times a second.


class Installation:
    def __init__(self, folder: Path, database_url: str) -> None:
        self.folder, self.database_url = folder, database_url
        self.env = {**os.environ, "HIVE_DATA_DIR": str(folder), "HIVE_DATABASE_URL": database_url}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every process would compile Hive anew.
        self.has_account = False
        self.key = self.run("create_key").strip()

    def run(self, *arguments: object) -> str:
        return subprocess.check_output(self._command(*arguments), env=self.env, text=True, stderr=subprocess.DEVNULL)

    def measure(self, *arguments: object, as_json: bool = True) -> Measured:
        began, largest = time.perf_counter(), 0
        command = self._command(*arguments, *["--json"] * as_json)
        with psutil.Popen(command, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with suppress(psutil.Error):
                    largest = max(largest, *(each.memory_info().rss for each in (process, *process.children())))
                time.sleep(0.05)
            seconds = time.perf_counter() - began
            if process.returncode:
                sys.exit(f"This failed: {' '.join(command)}")
            return Measured(as_json and json.load(process.stdout), seconds, largest)

    def stored_bytes(self) -> int:
        """The database and the cache of frames."""
        files = sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())
        if not self.database_url:
            return files
        with psycopg.connect(self.database_url) as database:
            return files + int(database.execute("SELECT pg_database_size(current_database())").fetchall()[0][0])

    def evaluate(self, file: Path, evaluators: Iterable[str], means: dict[str, float]) -> Measured:
        run = self.measure("evaluate", file, *workload.MAPPING, *(f"-e{name}" for name in evaluators))
        workload.check_means(run.result["metrics"], means)
        return run

    @contextmanager
    def signed_in(self) -> Iterator[Session]:
        command, began = self._command("serve", "--port", 0), time.perf_counter()
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout is not None
                (address,) = re.findall(r"running at (\S+)/", server.stdout.readline())
                (session := Session(address, self.key)).get("/accounts/login/")
                self.start_seconds, self.server = time.perf_counter() - began, psutil.Process(server.pid)
                if self.has_account:
                    session = session.another()
                else:
                    (link,) = re.findall(r"/join/\S+", server.stdout.readline())
                    session.post(link, {"email": EMAIL, "password1": PASSWORD, "password2": PASSWORD})
                    self.has_account = True
                yield session
            finally:
                server.terminate()

    @contextmanager
    def worker(self) -> Iterator[psutil.Process]:
        with psutil.Popen(self._command("worker"), env=self.env, stdout=subprocess.DEVNULL) as process:
            try:
                yield process
            finally:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()

    def _command(self, *arguments: object) -> list[str]:
        return [sys.executable, str(MANAGE), *map(str, arguments)]


class Session:
    def __init__(self, address: str, key: str) -> None:
        self.address, self.key, self.cookies = address, key, CookieJar()
        self.opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(self.cookies))

    def another(self) -> Session:
        """The same account, in another browser."""
        (other := Session(self.address, self.key)).get("/accounts/login/")
        other.post("/accounts/login/", {"login": EMAIL, "password": PASSWORD})
        return other

    def get(self, path: str, part: str = "") -> str:
        """`part` names a part of the page, as its script would."""
        return self._send(
            Request(self.address + path, headers={"Authorization": f"Bearer {self.key}", "HX-Target": part})
        )

    def post(self, path: str, body: dict[str, Any] | bytes) -> str:
        headers = {"X-CSRFToken": next(str(cookie.value) for cookie in self.cookies if cookie.name == "hive_csrf")}
        if isinstance(body, bytes):
            headers["Content-Type"] = "application/octet-stream"
        content = body if isinstance(body, bytes) else urlencode(body, doseq=True).encode()
        return self._send(Request(self.address + path, content, headers))

    def call(self, route: str, body: Any = None, **query: Any) -> Any:
        """The API. With a body, it is a POST."""
        address = f"{self.address}/api/v1/{route}/?{urlencode(query, doseq=True)}"
        return json.loads(
            self._send(Request(address, body and json.dumps(body).encode(), {"Authorization": f"Bearer {self.key}"}))
        )

    def _send(self, request: Request) -> str:
        with self.opener.open(request) as response:
            text: str = response.read().decode()
            return text
