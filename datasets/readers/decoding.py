"""Bytes into text."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import chardet

from core.errors import Refusal
from core.text import quoted
from datasets.readers.base import BadRow, Source

SAMPLE = 4 * 2**20  # Bytes.
# What spreadsheets save. Among all that chardet knows, a few accents often fit a rare one best.
USUAL_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "mac-roman"),
    *("koi8-r", "cp932", "euc-jp", "gb18030", "big5", "cp949"),
)


def detect_encoding(source: Source) -> str | None:
    """None for a binary file. One that begins in ASCII is taken for UTF-8."""
    source.file.seek(0)
    found = chardet.detect(
        source.file.read(SAMPLE),
        max_bytes=SAMPLE,
        include_encodings=USUAL_ENCODINGS,
        compat_names=False,
        no_match_encoding=None,
    )["encoding"]
    return "utf-8" if found == "ascii" else found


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
