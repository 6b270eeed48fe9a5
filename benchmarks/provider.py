"""A model provider on loopback that says what it is told to, in OpenAI's protocol and in Anthropic's."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class Call:
    path: str
    key: str
    body: dict[str, Any]
    at: float

    @property
    def prompt(self) -> str:
        return str(self.body["messages"][-1]["content"])

    @property
    def system(self) -> str:
        first = self.body["messages"][0]
        return str(first["content"] if first["role"] == "system" else self.body.get("system", ""))

    @property
    def has_schema(self) -> bool:
        return "response_format" in self.body or "output_config" in self.body


@dataclass
class Say:
    """A model's reply, or with another status the server's complaint."""

    text: str | None
    status: int = 200
    cut_off: bool = False
    tokens: int = 20
    hangs: float = 0  # Seconds.
    drops: bool = False  # The connection, without a word.
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class ScriptedProvider:
    script: Callable[[Call], Say | str] = lambda call: '{"reasoning": "Fine.", "score": true}'
    key: str = "sk-test-secret"
    latency: float = 0
    address: str = ""
    calls: list[Call] = field(default_factory=list)
    at_once: int = 0
    most_at_once: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def answer(self, call: Call) -> tuple[Say, dict[str, Any]]:
        if call.key != self.key:
            return _rendered(call, Say(f"Incorrect API key provided: {call.key}", 401))
        if call.path.endswith("/models"):
            return Say(""), {"data": [{"id": "gpt-4o"}, {"id": "local"}]}
        with self.lock:
            self.calls.append(call)
            self.at_once += 1
            self.most_at_once = max(self.most_at_once, self.at_once)
            said = self.script(call)
        time.sleep(self.latency)
        with self.lock:
            self.at_once -= 1
        return _rendered(call, said if isinstance(said, Say) else Say(said))

    @contextmanager
    def serving(self) -> Iterator[ScriptedProvider]:
        provider = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm, wbufsize = "HTTP/1.1", True, -1

            def do_POST(self) -> None:
                if len(sent := self.rfile.read(length := int(self.headers.get("Content-Length", 0)))) < length:
                    raise ConnectionResetError
                body = json.loads(sent or "{}")
                key = self.headers.get("x-api-key") or self.headers.get("Authorization", "").removeprefix("Bearer ")
                said, reply = provider.answer(Call(self.path, key, body, time.monotonic()))
                time.sleep(said.hangs)
                if said.drops:
                    self.close_connection = True
                    return
                content = json.dumps(reply).encode()
                self.send_response_only(said.status)
                for name, value in {**said.headers, "Content-Length": str(len(content))}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST

            def handle(self) -> None:
                with suppress(ConnectionError):  # A client that was killed.
                    super().handle()

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

        with Server(("127.0.0.1", 0), Handler) as server:
            self.address = f"http://127.0.0.1:{server.server_port}/v1"
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield self
            finally:
                server.shutdown()


def _rendered(call: Call, said: Say) -> tuple[Say, dict[str, Any]]:
    if said.status != 200:
        return said, {"error": {"message": said.text}}
    if call.path.endswith("/messages"):
        return said, {
            "content": [{"type": "text", "text": said.text}] if said.text else [],
            "stop_reason": "max_tokens" if said.cut_off else "end_turn",
            "usage": {"input_tokens": 100, "output_tokens": said.tokens},
        }
    return said, {
        "choices": [{"message": {"content": said.text}, "finish_reason": "length" if said.cut_off else "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": said.tokens},
    }
