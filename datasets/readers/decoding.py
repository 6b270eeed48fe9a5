"""Bytes into text."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import takewhile

import chardet

from core.errors import Refusal
from core.text import quoted
from datasets.readers.base import BadRow, Source

SAMPLE = 200_000
CONTEXT = 120


def detect_encoding(source: Source) -> str | None:
    """None for a binary file."""
    sample = _sample(source)
    found = chardet.detect(sample, prefer_superset=not sample.isascii(), compat_names=False, no_match_encoding=None)
    return found["encoding"]


def _sample(source: Source) -> bytes:
    """The first words, for the language, then the lines that are not plain ASCII from anywhere in the file.

    The one accent may be in the last row, and much ASCII around it misleads the detector.
    """
    source.file.seek(0)
    head = source.file.read(SAMPLE)
    if head.count(0) > 4 + len(head) // 1000:  # UTF-16 or binary, neither of which has lines of bytes.
        return head
    source.file.seek(0)
    first_lines = head[:CONTEXT].splitlines(keepends=True)[:-1]
    context = list(takewhile(bytes.isascii, first_lines))
    sample = bytearray(b"".join(context))
    while len(sample) < SAMPLE and (stretch := source.file.read(2**20) + source.file.readline(SAMPLE)):
        if not stretch.isascii():
            sample += b"".join(line for line in stretch.splitlines(keepends=True) if not line.isascii())
    return bytes(sample)


@contextmanager
def decoded(source: Source, encoding: str, *, mends: bool = False) -> Iterator[io.TextIOWrapper]:
    """The file as text from its start, without a byte-order mark and with its line ends as they are."""
    source.file.seek(0)
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        text = io.TextIOWrapper(source.file, codec, "replace" if mends else "strict", newline="")
    except (LookupError, ValueError) as error:
        raise Refusal(f"{quoted(encoding)} is not an encoding. Try utf-8, utf-16 or cp1252.") from error
    try:
        yield text
    except UnicodeError as error:
        raise BadRow(
            f"{source.name} is not valid {encoding} text near line {_line_of_damage(source, codec):,}. "
            "It may be cut short or damaged. If it has another encoding, choose that one."
        ) from error
    finally:
        if not source.file.closed:
            text.detach()


def _line_of_damage(source: Source, codec: str) -> int:
    source.file.seek(0)
    decoder, line = codecs.getincrementaldecoder(codec)(), 1
    try:
        for piece in iter(partial(source.file.readline, SAMPLE), b""):
            line += decoder.decode(piece).count("\n")
    except UnicodeError:
        pass
    return line
