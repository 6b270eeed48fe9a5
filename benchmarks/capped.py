"""A real server under a memory cap, and the ways in which input reaches it."""

import json
import select
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import psutil
import requests

from benchmarks.installation import Installation, Session
from benchmarks.provider import ScriptedProvider

CAP_BYTES = 2**30  # Of each process's data.
PAGES = "/p/default/"
PIECE = 2**16


@dataclass
class Reply:
    status: int
    text: str
    seconds: float
    cpu_seconds: float  # Of the web process, which other work on the machine changes much less.


class _CappedInstallation(Installation):
    def _command(self, *arguments: object) -> list[str]:
        if arguments[0] != "serve":
            return super()._command(*arguments)
        return ["prlimit", f"--data={CAP_BYTES}", *super()._command(*arguments, "--workers", 1)]


class Server:
    def __init__(self, session: Session, process: psutil.Process, provider: ScriptedProvider) -> None:
        self.address, self.process, self.provider = session.address, process, provider
        token = next(str(cookie.value) for cookie in session.cookies if cookie.name == "hive_csrf")
        self.headers = {"Authorization": f"Bearer {session.key}", "X-CSRFToken": token}
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.cookies.update(session.cookies)
        self.http.headers.update(self.headers)

    def send(self, method: str, path: str, **options: Any) -> Reply:
        request = self.http.prepare_request(requests.Request(method, self.address + path, **options))
        began = self._clocks()
        response = self.http.send(request, timeout=30)
        return Reply(response.status_code, response.content.decode(errors="replace"), *self._since(began))

    def api(self, route: str, body: dict[str, Any] | str) -> Reply:
        return self.send("POST", f"/api/v1/{route}/", data=(body if isinstance(body, str) else json.dumps(body)))

    def page(self, path: str, **fields: object) -> Reply:
        return self.send("POST", PAGES + path, data=fields)

    def export(self, packed: bytes, encoding: str) -> Reply:
        headers = {"Content-Type": f"application/{encoding}", "Content-Encoding": "gzip"}
        return self.send("POST", "/v1/traces", data=packed, headers=headers)

    def upload(self, name: str, content: bytes, *, by_page: bool = False) -> Reply:
        """The reply is the preview's, which is the first to read the file."""
        upload = json.loads(self.api("uploads", {"file_name": name, "size": len(content)}).text)
        route, step = f"uploads/{upload['id']}", upload["chunk_bytes"]
        for number, start in enumerate(range(0, len(content), step)):
            self.send("PUT", f"/api/v1/{route}/chunks/{number}/", data=content[start : start + step])
        return self.send("GET", f"{PAGES}{route}/") if by_page else self.api(f"{route}/preview", {})

    def stream(self, path: str, size: int, *, says_size: bool = True) -> Reply:
        """Sends spaces until the server answers. `requests` would send them all before it listened."""
        framing = {"Content-Length": str(size)} if says_size else {"Transfer-Encoding": "chunked"}
        began = self._clocks()
        with closing(HTTPConnection(self.address.removeprefix("http://"), timeout=30)) as connection:
            connection.request("POST", path, headers=self.headers | framing)
            while size and not select.select([connection.sock], [], [], 0)[0]:
                piece = b" " * min(size, PIECE)
                connection.send(piece if says_size else b"%x\r\n%b\r\n" % (len(piece), piece))
                size -= len(piece)
            response = connection.getresponse()
            return Reply(response.status, response.read().decode(), *self._since(began))

    def stored(self) -> list[object]:
        """All that a refusal must leave as it was."""
        routes = ("datasets", "evaluators", "runs", "runs/1/pending", "spans")
        return [len(self.provider.calls), *(self.send("GET", f"/api/v1/{route}/").text for route in routes)]

    def take_peak(self) -> int:
        """The most resident bytes that any of its processes has had since the last call, by the kernel's count."""
        peaks = [0]
        for each in (self.process, *self.process.children(recursive=True)):
            with suppress(OSError, IndexError):  # It has ended.
                folder = Path("/proc", str(each.pid))
                peaks.append(1024 * int((folder / "status").read_text().split("VmHWM:")[1].split()[0]))
                (folder / "clear_refs").write_text("5")
        return max(peaks)

    def _clocks(self) -> tuple[float, float]:
        used = self.process.cpu_times()
        return time.perf_counter(), used.user + used.system

    def _since(self, began: tuple[float, float]) -> tuple[float, float]:
        wall, cpu = self._clocks()
        return wall - began[0], cpu - began[1]


@contextmanager
def capped_server(folder: Path, database_url: str = "") -> Iterator[Server]:
    """It has dataset 1, run 1 that waits for a program's results, and a scripted provider named openai."""
    hive, others = _CappedInstallation(folder, database_url), set(psutil.Process().children())
    with ScriptedProvider().serving() as provider:
        hive.env |= {"OPENAI_BASE_URL": provider.address, "OPENAI_API_KEY": provider.key}
        with hive.signed_in() as session:
            (process,) = set(psutil.Process().children()) - others
            server = Server(session, process, provider)
            with server.http:
                row = {"inputs": {"question": "Why?", "context": "x" * 100_000}, "outputs": "Because."}
                made = server.api("datasets", {"name": "Logs", "rows": [row]})
                for reply in (made, server.api("runs", {"dataset_id": 1, "program": {}})):
                    if reply.status != 201:
                        raise RuntimeError(reply.text)
                yield server
