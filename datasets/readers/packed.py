"""A gzip file as the file that it holds."""

import gzip
import io
import zlib
from typing import Any

from datasets.readers.base import BadFile, Source
from datasets.readers.limits import LARGEST_FILE, MOST_PACKING

SIGNATURE = b"\x1f\x8b"
SMALL = 2**28  # A file that unpacks to less may be packed however tightly.
PROBED = SMALL // MOST_PACKING + 2**18  # Packed bytes, within which one that is too tight throughout shows it.


def unpacked(source: Source) -> Source:
    source.file.seek(0)
    file = io.BufferedReader(_Unpacking(source), 2**20)
    return Source(source.name, file, source.size, lambda: source.file.tell() / source.size)


def probe(source: Source) -> None:
    """Read on through the start of an `unpacked` file, or its refusal would come only after 256 MB of rows."""
    while source.share_unpacked and source.share_unpacked() * source.size < PROBED and source.file.read(2**20):
        pass


class _Unpacking(io.RawIOBase):
    def __init__(self, source: Source) -> None:
        self.source, self.inner = source, gzip.GzipFile(fileobj=source.file, mode="rb")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self.inner.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        name = self.source.name
        try:
            count = self.inner.readinto(buffer)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise BadFile(f"{name} cannot be unpacked. It may be cut short or damaged.") from error
        if self.inner.tell() > LARGEST_FILE:
            raise BadFile(f"{name} unpacks to more than the limit of {LARGEST_FILE >> 30} GB. Split it into parts.")
        if self.inner.tell() > max(SMALL, MOST_PACKING * self.source.file.tell()):
            raise BadFile(f"{name} unpacks to more than the limit of {MOST_PACKING} times its size. Unpack it first.")
        return count
