"""Bytes into text."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import chardet

from core.errors import Refusal
from core.text import quoted
from datasets.readers.base import Source

BLOCK = 4096
SAMPLE = 200_000


def detect_encoding(source: Source) -> str | None:
    """None for a binary file."""
    sample = _sample(source)
    found = chardet.detect(sample, prefer_superset=not sample.isascii(), compat_names=False, no_match_encoding=None)
    return found["encoding"]


def _sample(source: Source) -> bytes:
    """The first block, and the later ones that are not plain ASCII: the one accent may be in the last row."""
    source.file.seek(0)
    sample, keep_next = bytearray(), True
    for stretch in iter(partial(source.file.read, 256 * BLOCK), b""):
        if keep_next or not stretch.isascii():
            for start in range(0, len(stretch), BLOCK):
                block = stretch[start : start + BLOCK]
                if keep_next or not block.isascii():
                    sample += block
                keep_next = not block.isascii()  # A character may run on into the next block.
        if len(sample) >= SAMPLE:
            break
    return bytes(sample)


@contextmanager
def decoded(source: Source, encoding: str) -> Iterator[io.TextIOWrapper]:
    """The file as text from its start, without a byte-order mark and with its line ends as they are."""
    source.file.seek(0)
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        text = io.TextIOWrapper(source.file, codec, newline="")
    except (LookupError, ValueError) as error:
        raise Refusal(f"{quoted(encoding)} is not an encoding. Try utf-8, utf-16 or cp1252.") from error
    try:
        yield text
    except UnicodeError as error:
        raise Refusal(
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
