"""The process that runs an analyst's code: it confines itself, loads the code, then scores rows on request."""

import inspect
import io
import mmap
import os
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import IO, Any

from evaluators.sandbox import limits, wire
from evaluators.sandbox.loading import FILE_NAME, bound, load
from evaluators.traits import Traits
from hive_sdk import Datapoint, Evaluator, EvaluatorError
from hive_sdk.contract import RowFunction
from hive_sdk.encoding import encode
from hive_sdk.outcomes import Failure, Outcome, score_rows

Rows = list[tuple[int, Datapoint]]


class _Printed(io.StringIO):
    """Keeps the start of what is printed, and drops the rest."""

    def write(self, text: str) -> int:
        if (room := limits.PRINTED_CHARACTERS - self.tell()) > 0:
            super().write(text if len(text) < room else f"{text[:room]}\n… and more, which was dropped")
        return len(text)

    def take(self) -> str:
        text = self.getvalue()
        self.seek(0)
        self.truncate()
        return text


def serve_alone() -> None:
    """Where there is no confinement: a fresh interpreter on its standard streams."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    parent_id = os.getppid()

    def end_with_parent() -> None:
        while os.getppid() == parent_id:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    serve(incoming, outgoing, wire.receive(incoming, wire.Setting), parent_id)


def serve(incoming: IO[bytes], outgoing: IO[bytes], setting: wire.Setting, parent_id: int) -> None:
    with Path(setting.folder, "counter").open("r+b") as file:
        counter = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
    try:
        _enter(setting, parent_id)
    except Exception as error:
        wire.send(outgoing, encode(wire.Loaded([], f"Confinement failed: {type(error).__name__}: {error}")))
        return
    sys.stdout = sys.stderr = printed = _Printed()
    with suppress(EOFError):
        source, found, problem = wire.receive(incoming, str), {}, ""
        try:
            found = load(source)
        except BaseException as error:
            problem = _explain(error, setting)
        wire.send(outgoing, encode(wire.Loaded(list(map(_traits, found.values())), problem, printed.take())))
        calls = {name: _guarded(each, setting) for name, each in found.items()}
        while found:
            request, rows = wire.receive(incoming, wire.Request), wire.receive(incoming, Rows)
            scored = _score(calls[request.function], rows, request.seconds, counter)
            wire.send(outgoing, encode(replace(scored, printed=printed.take())))


def _enter(setting: wire.Setting, parent_id: int) -> None:
    scratch = Path(setting.folder, "scratch")
    os.chdir(scratch)
    os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
    if "numpy.random" in sys.modules:  # Or every fork would draw the same numbers.
        sys.modules["numpy.random"].seed()
    if setting.confined:
        from evaluators.sandbox.confine import confine

        confine(scratch, network=setting.network, parent_id=parent_id)


def _traits(found: Evaluator) -> Traits:
    return Traits(**{each.name: getattr(found, each.name) for each in fields(Traits)})


def _guarded(found: Evaluator, setting: wire.Setting) -> RowFunction:
    call, is_async = bound(found), inspect.iscoroutinefunction(found.function)

    def guarded(row: Datapoint) -> Any:
        try:
            returned = call(row)
            if is_async and returned is not None:
                import asyncio

                return asyncio.run(returned)
            return returned
        except BaseException as error:
            raise EvaluatorError(_explain(error, setting)) from None

    return guarded


def _score(call: RowFunction, rows: Rows, seconds: float | None, counter: Any) -> wire.Scored:
    began, done = time.monotonic(), 0
    deadline = began + seconds if seconds else float("inf")

    def counted() -> Iterator[tuple[int, Datapoint]]:
        nonlocal done
        for row in rows:
            counter[0] = done  # If this process dies or hangs, Hive reads here which row it was on.
            yield row
            done += 1
            if time.monotonic() > deadline:
                return

    outcomes = score_rows(call, counted())
    counter[0] = wire.NO_ROW
    for some in outcomes.values():
        for place, (_, value, explanation) in enumerate(some):
            if explanation or type(value) is str:
                some[place] = _bounded(some[place])
    return wire.Scored(outcomes, done, seconds=time.monotonic() - began)


def _bounded(outcome: Outcome) -> Outcome:
    number, value, explanation = outcome
    if isinstance(value, str) and len(value) > limits.TEXT_CHARACTERS:
        value = Failure(f"The label is longer than the limit of {limits.TEXT_CHARACTERS:,} characters.")
    if explanation and len(explanation) > limits.TEXT_CHARACTERS:
        explanation = explanation[: limits.TEXT_CHARACTERS] + "…"
    return number, value, explanation


def _explain(error: BaseException, setting: wire.Setting) -> str:
    """The cause, on the analyst's own line."""
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == FILE_NAME]
    text = str(error) if isinstance(error, EvaluatorError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    if isinstance(error, SyntaxError) and error.filename == FILE_NAME:
        lines, text = [error.lineno or 1], f"{type(error).__name__}: {error.msg}"
    text = text[: limits.TEXT_CHARACTERS // 20]
    if setting.confined and isinstance(error, MemoryError):
        text += f". An evaluator may use {limits.MEMORY_BYTES >> 30} GB of memory."
    elif setting.confined and isinstance(error, OSError) and _is_refusal(error, setting):
        text += (
            ". Evaluators are confined: no files outside their scratch folder, no other programs, "
            "and no network unless the site admin allows it."
        )
    return f"Line {lines[-1]}: {text}" if lines else text


def _is_refusal(error: OSError, setting: wire.Setting) -> bool:
    looks_refused = isinstance(error, PermissionError) or "Operation not permitted" in str(error)
    return looks_refused or (not setting.network and "name resolution" in str(error))
