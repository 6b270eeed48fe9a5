"""Log lines, as text or as JSON, from which secrets have been taken out."""

import logging
import re
from asyncio import CancelledError
from typing import Any

from pythonjsonlogger.json import JsonFormatter

SHORTEST_SECRET = 8  # Hiding a shorter one would garble other words, and so show what it is.
HIDDEN = "[secret]"

# An API key, the token in an invitation's or a reset's address, and the password in any address.
_SHAPES = re.compile(
    r"hive_[0-9a-f]{48}|(?<=/join/)\w+|(?<=/password/reset/key/)[\w/-]+|(?<=://)[^/\s:@]*:[^/\s]+(?=@)"
)
_known: set[str] = set()


def conceal(secret: str) -> str:
    """Keep this out of the process's log from now on."""
    if len(secret) >= SHORTEST_SECRET:
        _known.add(secret)
    return secret


def without_secrets(text: str) -> str:
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return _SHAPES.sub(HIDDEN, text)


class TextLines(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("{asctime} {levelname} {message}", style="{")

    def format(self, record: logging.LogRecord) -> str:
        return without_secrets(super().format(record))


class JsonLines(JsonFormatter):
    def __init__(self) -> None:
        names = {"levelname": "level", "name": "logger", "exc_info": "traceback"}
        super().__init__(["levelname", "name", "process", "message"], rename_fields=names, timestamp="time")

    def process_log_record(self, log_data: dict[str, Any]) -> dict[str, Any]:
        # Django attaches the request, whose address may hold a sign-in code.
        kept = {name: value for name, value in log_data.items() if name != "request"}
        return {name: without_secrets(value) if isinstance(value, str) else value for name, value in kept.items()}


def is_no_hang_up(record: logging.LogRecord) -> bool:
    """asyncio reports as an error each request that was cancelled because its browser went to another page."""
    return not (record.exc_info and isinstance(record.exc_info[1], CancelledError))
