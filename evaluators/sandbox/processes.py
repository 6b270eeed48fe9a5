"""Starting and ending evaluators' processes."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from evaluators.sandbox import wire
from hive_sdk.encoding import encode

_COMMAND = (sys.executable, "-I", "-X", "utf8", str(Path(__file__).with_name("launch.py")))
# Nothing of the server's environment goes along. The warm process must stay on one thread to fork safely.
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "JOBLIB_MULTIPROCESSING": "0",
    "MALLOC_ARENA_MAX": "2",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "PATH": os.defpath + os.pathsep + "/sbin",  # To find libseccomp.
    **{name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE") if name in os.environ},
}
KILLED = -9


@dataclass
class Child:
    incoming: IO[bytes]
    outgoing: IO[bytes]
    kill: Callable[[], int]  # Returns its exit status. Call it once.


def start_child(setting: wire.Setting) -> Child:
    return _warm.fork(setting) if setting.confined else _start_alone(setting)


def _start_alone(setting: wire.Setting) -> Child:
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        [*_COMMAND, "alone"], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=_ENVIRONMENT
    )
    assert process.stdin is not None and process.stdout is not None  # noqa: PT018
    wire.send(process.stdin, encode(setting))

    def kill() -> int:
        process.kill()
        return process.wait()

    return Child(process.stdout, process.stdin, kill)


def rest() -> None:
    """Give back the warm process's memory, if no evaluator is running."""
    _warm.rest()


class _WarmProcess:
    """Started on first use, and again if it dies. It ends when this process does, and its children with it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self.children = 0

    def rest(self) -> None:
        with self.lock:
            if self.running and not self.children:
                (process, control), self.running = self.running, None
                control.close()
                process.wait()

    def fork(self, setting: wire.Setting) -> Child:
        ours, theirs = socket.socketpair()
        with self.lock, ours, theirs:
            if self.running is None or self.running[0].poll() is not None:
                self.running = self._start()
            control = self.running[1]
            socket.send_fds(control, [encode(setting)], [theirs.fileno()])
            if not (child_id := control.recv(32)):
                raise ConnectionError("The process that starts evaluators has died.")
            self.children += 1
            return Child(ours.makefile("rb"), ours.makefile("wb"), lambda: self._kill(control, child_id))

    def _start(self) -> tuple[subprocess.Popen[bytes], socket.socket]:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            nowhere = subprocess.DEVNULL
            process = subprocess.Popen(
                [*_COMMAND, "warm", str(theirs.fileno())],
                stdin=nowhere,
                stdout=nowhere,
                stderr=nowhere,
                pass_fds=[theirs.fileno()],
                env=_ENVIRONMENT,
                cwd="/",
                start_new_session=True,
            )
        return process, ours

    def _kill(self, control: socket.socket, child_id: bytes) -> int:
        """Only a child's parent can tell how it ended, and can be sure that its id has not been reused."""
        with self.lock, suppress(OSError, ValueError):
            self.children -= 1
            control.send(child_id)
            return int(control.recv(32))
        return KILLED


_warm = _WarmProcess()
