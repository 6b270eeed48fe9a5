"""What passes between Hive and an evaluator's process: length-prefixed JSON, never pickle."""

from dataclasses import dataclass, field
from typing import IO

import msgspec

from evaluators.traits import Traits
from hive_sdk.outcomes import Outcome

LARGEST_REPLY = 128 * 2**20
NO_ROW = -1  # In the shared counter, while the child is between rows.


@dataclass
class Setting:
    """Where a child works, and what it may do. It is told this before it sees any code."""

    folder: str  # Holds `scratch`, the one place to write, and `counter`, the row being scored.
    confined: bool
    network: bool = False
    libraries: list[str] = field(default_factory=list)


@dataclass
class Loaded:
    evaluators: list[Traits]
    error: str = ""
    printed: str = ""


@dataclass
class Request:
    function: str
    seconds: float | None  # After this long, the child answers with the rows that it has done.


@dataclass
class Scored:
    outcomes: dict[str, list[Outcome]]
    rows: int
    printed: str = ""
    seconds: float = 0


def send(stream: IO[bytes], *frames: bytes) -> None:
    for frame in frames:
        stream.write(len(frame).to_bytes(4))
        stream.write(frame)
    stream.flush()


def receive[Message](stream: IO[bytes], shape: type[Message], largest: int = 2**32) -> Message:
    """Raises EOFError if the other side has gone, and ValueError if it sends anything but this shape."""
    header = stream.read(4)
    size = int.from_bytes(header)
    if size > largest:
        raise ValueError("The message is too large.")
    if len(header) < 4 or len(frame := stream.read(size)) < size:
        raise EOFError
    return msgspec.json.decode(frame, type=shape)
