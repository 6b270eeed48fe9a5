"""One piece of an analyst's code, loaded in a child. Whatever it does costs at most the row that it was on."""

import mmap
import os
import re
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from core.errors import Refusal
from evaluators.sandbox import limits, wire
from evaluators.sandbox.child import Rows
from evaluators.sandbox.processes import KILLED, Child, start_child
from evaluators.sandbox.warm import LIBRARIES
from hive_sdk.encoding import encode
from hive_sdk.outcomes import OWN, Failure

WATCH_SECONDS = 0.1
_FROM_OUTSIDE = (KILLED, -signal.SIGTERM)  # Exit statuses.
TIMED_OUT = "The evaluator took longer than the limit"


class _Died(Exception):
    pass


class _Ended(_Died):
    """By a signal from outside, as when a machine shuts down or runs out of memory. The row may be blameless."""


class Session:
    """Entering it loads the code, or refuses with the reason."""

    def __init__(self, source: str, *, confined: bool, network: bool = False) -> None:
        self.source, self.confined, self.network = source, confined, network
        self.child: Child | None = None
        self.resources, self.ending = ExitStack(), threading.Lock()
        self.exit_status: int | None = None

    def __enter__(self) -> Self:
        self.loaded = self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def score(self, function: str, rows: Rows, seconds: float | None = None, *, again: bool = True) -> wire.Scored:
        """Scores the first of these rows, and as many more as it reaches in time and before any crash."""
        if self.child is None:
            self._start()
        self.counter[0] = wire.NO_ROW
        try:
            request = encode(wire.Request(function, seconds)), encode(rows)
            return _checked(self._ask(request, wire.Scored, limits.ROW_SECONDS), rows)
        except _Died as death:
            culprit, reason = self.counter[0], str(death)
            self._close()
            if again and isinstance(death, _Ended):
                return self.score(function, rows, seconds, again=False)
        if not 0 <= culprit < len(rows):
            if len(rows) > 1:  # It died between rows, perhaps for the size of the batch.
                return self.score(function, rows[: len(rows) // 2], seconds)
            culprit = 0
        # The rows before it died with the process, and are scored again.
        scored = self.score(function, rows[:culprit]) if culprit else wire.Scored({}, 0)
        if scored.rows == culprit:
            scored.outcomes.setdefault(OWN, []).append((rows[culprit][0], Failure(reason, whole=True), None))
            scored.rows += 1
        return scored

    def _start(self, *, again: bool = True) -> wire.Loaded:
        try:
            temporary = tempfile.TemporaryDirectory(prefix="hive-evaluator-", ignore_cleanup_errors=True)
            folder = Path(self.resources.enter_context(temporary))
            self.scratch = folder / "scratch"
            self.scratch.mkdir()
            (folder / "counter").write_bytes(bytes(8))
            with (folder / "counter").open("r+b") as file:
                self.counter = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
            libraries = sorted(LIBRARIES.keys() & set(re.findall(r"\w+", self.source)))
            self.exit_status = None
            self.child = start_child(wire.Setting(str(folder), self.confined, self.network, libraries))
            loaded = self._ask((encode(self.source),), wire.Loaded, limits.LOAD_SECONDS)
            if loaded.error or not loaded.evaluators:
                raise Refusal(loaded.error)
            return loaded
        except BaseException as error:
            self._close()
            if again and isinstance(error, _Ended | ConnectionError):
                return self._start(again=False)
            if isinstance(error, _Died):
                raise Refusal(f"While it was loading: {error}") from error
            raise

    def _ask[Reply](self, frames: tuple[bytes, ...], shape: type[Reply], patience: float) -> Reply:
        assert self.child is not None
        with self._watched(patience) as verdict:
            with suppress(OSError):  # It may have said why it is going before it went.
                wire.send(self.child.outgoing, *frames)
            try:
                reply = wire.receive(self.child.incoming, shape, wire.LARGEST_REPLY)
            except EOFError, OSError, ValueError:
                reply = None
        if verdict:
            raise _Died(verdict[0])
        if reply is None:
            raise (_Ended if self._kill() in _FROM_OUTSIDE else _Died)(_cause(self._kill()))
        return reply

    @contextmanager
    def _watched(self, patience: float) -> Iterator[list[str]]:
        """Kills the child if it stays on one row or fills its folder, and gives the reason in the list."""
        verdict, answered = list[str](), threading.Event()

        def watch() -> None:
            row, waited = self.counter[0], 0.0
            while not verdict and not answered.wait(WATCH_SECONDS):
                # Counted in looks, so that the time for which this process was frozen is not the row's.
                row, waited = self.counter[0], waited + WATCH_SECONDS if self.counter[0] == row else 0
                if waited > patience:
                    verdict.append(f"{TIMED_OUT} of {patience:g} seconds, and was stopped.")
                elif _is_overfull(self.scratch):
                    verdict.append(
                        f"The evaluator filled its scratch folder, which may hold {limits.SCRATCH_BYTES >> 20} MB."
                    )
            if verdict:
                self._kill()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield verdict
        finally:
            answered.set()
            watcher.join()

    def _kill(self) -> int:
        with self.ending:
            if self.exit_status is None and self.child:
                self.exit_status = self.child.kill()
            return self.exit_status or 0

    def _close(self) -> None:
        if self.child:
            self._kill()
            for stream in (self.child.incoming, self.child.outgoing):
                with suppress(OSError):
                    stream.close()
        self.child = None
        self.resources.close()


def _checked(scored: wire.Scored, rows: Rows) -> wire.Scored:
    """The child is not trusted to have answered for exactly the rows that it says it has done."""
    asked = {number for number, _ in rows[: scored.rows]}
    answered = [{number for number, _, _ in some} for some in scored.outcomes.values()]
    is_distinct = sum(map(len, answered)) == sum(map(len, scored.outcomes.values()))
    if not (0 < scored.rows <= len(rows) and is_distinct and set().union(*answered) == asked):
        raise _Died("The evaluator's results made no sense: it may have returned one key twice.")
    return scored


def _cause(status: int) -> str:
    if status >= 0:
        return f"The evaluator ended its own process, with status {status}."
    return f"The evaluator's process crashed ({signal.strsignal(-status)})."


def _is_overfull(folder: Path) -> bool:
    size = entries = 0
    for parent, folders, files in os.walk(folder):
        entries += len(folders) + len(files)
        if entries > limits.SCRATCH_FILES:
            return True
        for name in files:
            with suppress(OSError):
                size += Path(parent, name).lstat().st_size
    return size > limits.SCRATCH_BYTES
