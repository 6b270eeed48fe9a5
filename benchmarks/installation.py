"""A Hive of the benchmark's own, driven as users drive it: by commands and over HTTP."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.cookiejar import CookieJar
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import psutil

from benchmarks import postgres

MANAGE = Path(__file__).resolve().parent.parent / "manage.py"
EMAIL, PASSWORD = "bench@example.com", os.urandom(12).hex()


@dataclass
class Measured:
    result: Any
    seconds: float
    largest_process: int  # Resident bytes, sampled twenty times a second.


def prepared(stack: ExitStack, description: str, rows: int = 1_000_000) -> tuple[argparse.Namespace, Path, str]:
    """The command line's options, a temporary folder, and the address of a new database."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rows", type=int, default=rows)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    folder, url = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hive-benchmark-"))), ""
    if options.database == "postgresql":
        binaries = postgres.find_binaries() or sys.exit("PostgreSQL's server programs are not installed.")
        url = stack.enter_context(postgres.throwaway_server(binaries, durable=True)).new_database()
    return options, folder, url


class Installation:
    def __init__(self, folder: Path, database_url: str) -> None:
        self.folder = folder
        self.env = {**os.environ, "HIVE_DATA_DIR": str(folder), "HIVE_DATABASE_URL": database_url}
        self.key = subprocess.check_output(self._command("create_key"), env=self.env, text=True).strip()

    def measure(self, *arguments: object) -> Measured:
        began, largest = time.perf_counter(), 0
        command = self._command(*arguments, "--json")
        with psutil.Popen(command, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with suppress(psutil.Error):
                    largest = max(largest, *(each.memory_info().rss for each in (process, *process.children())))
                time.sleep(0.05)
            seconds = time.perf_counter() - began
            if process.returncode:
                sys.exit(f"This failed: {' '.join(command)}")
            return Measured(json.load(process.stdout), seconds, largest)

    @contextmanager
    def signed_in(self) -> Iterator["Session"]:
        command = self._command("serve", "--port", 0)
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True) as server:
            try:
                link = next(filter(None, (re.search(r"(http://\S+)(/join/\S+)", line) for line in server.stdout or ())))
                session = Session(link[1], self.key)
                session.get(link[2])
                session.post(link[2], {"email": EMAIL, "password1": PASSWORD, "password2": PASSWORD})
                yield session
            finally:
                server.terminate()

    def _command(self, *arguments: object) -> list[str]:
        return [sys.executable, str(MANAGE), *map(str, arguments)]


class Session:
    def __init__(self, address: str, key: str) -> None:
        self.address, self.key, self.cookies = address, key, CookieJar()
        self.opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(self.cookies))

    def another(self) -> "Session":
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

    def _send(self, request: Request) -> str:
        with self.opener.open(request) as response:
            text: str = response.read().decode()
            return text
