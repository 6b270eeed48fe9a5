"""Results on their way to Hive. Each is on disk before it is sent, and stays there until all have arrived."""

import os
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import platformdirs
from filelock import FileLock, Timeout

from hive_sdk.connection import Connection
from hive_sdk.errors import HiveError, Unreachable, UnsentResults

BATCH_BYTES = 2 * 2**20
BATCH_RESULTS = 10_000
LARGEST_RESULT = 5 * 2**20  # With a batch before it, it still fits in a request.
SEND_SECONDS = 0.5
CALL_IN_SECONDS = 3.0  # Even with nothing to send, so that Hive knows that the program lives.
HOW_TO_SEND = "python -m hive_sdk"


class Label(msgspec.Struct):
    """A file's first line. Another Hive may have a run of the same number, but not of the same uid."""

    run: int
    uid: str
    url: str


def folder() -> Path:
    return Path(os.environ.get("HIVE_UNSENT_DIR") or platformdirs.user_state_path("hive-sdk") / "unsent")


class Outbox:
    """Use `add`, and then `close`. A thread sends meanwhile, and goes on trying while Hive is away."""

    def __init__(self, connection: Connection, label: Label) -> None:
        self.connection, self.run = connection, label.run
        folder().mkdir(0o700, parents=True, exist_ok=True)
        self.path = folder() / f"{label.uid}-{os.urandom(4).hex()}.jsonl"
        self._lock = _lock_of(self.path)
        self._lock.acquire()
        self._writer = open(self.path, "xb", opener=lambda path, flags: os.open(path, flags, 0o600))  # noqa: SIM115
        self._writer.write(msgspec.json.encode(label) + b"\n")
        self._writer.flush()
        self.added = self.sent = 0
        self.is_cancelled = False  # By someone, in Hive.
        self.trouble: HiveError | None = None
        self._closing, self._deadline = threading.Event(), 0.0
        self._thread = threading.Thread(target=self._keep_sending, name="hive-outbox", daemon=True)
        self._thread.start()

    @property
    def is_refused(self) -> bool:
        return self.trouble is not None and not isinstance(self.trouble, Unreachable)

    def add(self, results: list[bytes]) -> None:
        """Each is a line of JSON."""
        self._writer.writelines(results)
        self._writer.flush()
        self.added += len(results)

    def close(self, patience: float) -> None:
        """Raises UnsentResults if Hive refuses them, or is still away after so many seconds."""
        self._writer.close()
        self._deadline = time.monotonic() + patience
        self._closing.set()
        try:
            while self._thread.is_alive() and time.monotonic() < self._deadline:
                self._thread.join(0.1)
        finally:
            if self.sent == self.added:
                self.path.unlink()
            _release(self._lock)
        if self.sent < self.added:
            raise UnsentResults(f"{self.trouble or 'Hive did not answer in time.'} {self.advice}")

    @property
    def advice(self) -> str:
        return f"The results for run {self.run} are kept in {self.path}. Send them later with: {HOW_TO_SEND}"

    def _keep_sending(self) -> None:
        with self.path.open("rb") as file:
            file.readline()
            batch, heard_at = list[bytes](), time.monotonic()
            while not (is_closing := self._closing.is_set()) or time.monotonic() < self._deadline:
                batch = batch or _next_batch(file)
                is_last = is_closing and self.sent + len(batch) == self.added
                try:
                    if batch or is_last or time.monotonic() - heard_at > CALL_IN_SECONDS:
                        self.is_cancelled = _post(self.connection, self.run, batch, is_last)["is_cancelled"]
                        self.sent, self.trouble, heard_at = self.sent + len(batch), None, time.monotonic()
                        self._deadline = max(self._deadline, heard_at + CALL_IN_SECONDS * 5 * is_closing)
                        batch = []
                        if is_last:
                            return
                except HiveError as error:
                    self.trouble = error
                    if self.is_refused:
                        return
                    time.sleep(SEND_SECONDS)
                if self.added - self.sent < BATCH_RESULTS:
                    self._closing.wait(SEND_SECONDS)


def send_unsent(connection: Connection) -> Iterator[tuple[Path, Label, int | HiveError]]:
    """For each file that no running program holds: how many results were new to Hive, or why it is still kept."""
    for path in sorted(folder().glob("*.jsonl")):
        try:
            (lock := _lock_of(path)).acquire(blocking=False)
        except Timeout:
            continue
        try:
            with path.open("rb") as file:
                label = msgspec.json.decode(file.readline(), type=Label)
                stored = _send_file(connection, label, iter(lambda: _next_batch(file), []))
            path.unlink()
            yield path, label, stored
        except HiveError as error:
            yield path, label, error
        except msgspec.DecodeError, FileNotFoundError:
            continue  # It is none of Hive's, or another process has just sent it.
        finally:
            _release(lock)


def _send_file(connection: Connection, label: Label, batches: Iterable[list[bytes]]) -> int:
    if connection.call("GET", f"runs/{label.run}")["uid"] != label.uid:
        raise HiveError(f"They are for another Hive, which was at {label.url}.")
    stored: int = sum(_post(connection, label.run, batch, False)["stored"] for batch in batches)
    _post(connection, label.run, [], True)
    return stored


def _next_batch(file: BinaryIO) -> list[bytes]:
    """Whole lines only: the last may be half written."""
    lines: list[bytes] = []
    size = 0
    while size < BATCH_BYTES and len(lines) < BATCH_RESULTS:
        if not (line := file.readline()).endswith(b"\n"):
            file.seek(-len(line), os.SEEK_CUR)
            break
        lines.append(line)
        size += len(line)
    return lines


def _post(connection: Connection, run: int, lines: list[bytes], is_last: bool) -> Any:
    body = b'{"results":[%b],"is_last":%b}' % (b",".join(lines), b"true" if is_last else b"false")
    return connection.call("POST", f"runs/{run}/results", body)


def _lock_of(path: Path) -> FileLock:
    return FileLock(path.with_suffix(".lock"))


def _release(lock: FileLock) -> None:
    lock.release()
    Path(lock.lock_file).unlink(missing_ok=True)
