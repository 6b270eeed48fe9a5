"""Frames in memory and on disk. Both copies are disposable: the database can always rebuild them."""

import logging
import mmap
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple
from uuid import UUID, uuid4
from weakref import WeakValueDictionary

from cachetools import LRUCache
from django.conf import settings
from xxhash import xxh3_64

from core.models import this_site

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

MEMORY_BYTES = 512 * 2**20
DISK_BYTES = 4 * 2**30
SMALLEST_ON_DISK = 10_000  # Rows. Fewer are rebuilt about as quickly as they are loaded.
FAR_BEHIND = 100  # Revisions. Another process may since have left a newer frame on disk.
FEW_CHANGES = 25
CHECKSUM_BYTES = 8
# Raise this when what a frame holds changes, and older files fail their checksum.
LAYOUT = 5


class Disk(Enum):
    """What a frame's copy on disk is good for."""

    KEPT = auto()  # It has settled, and so is worth writing.
    RARELY = auto()  # It is still changing. The copy is read only when memory's is far behind.
    SHARED = auto()  # Other processes write it often, so it is always looked at.


class Cached(NamedTuple):
    revision: int
    frame: pd.DataFrame


def _size(cached: Cached) -> int:
    texts = sum(len(getattr(dtype, "categories", ())) for dtype in cached.frame.dtypes)
    # A comparison needs four frames at once. However large they are, loading them for each page would be worse.
    return min(MEMORY_BYTES // 4, int(cached.frame.memory_usage().sum()) + 100 * texts + 10_000)


_memory: LRUCache[UUID, Cached] = LRUCache(MEMORY_BYTES, getsizeof=_size)
_on_disk: LRUCache[UUID, int] = LRUCache(1000)  # Revisions.
_builders: WeakValueDictionary[UUID, threading.Lock] = WeakValueDictionary()
_guard = threading.Lock()


def cached_frame(
    key: UUID, revision: int, update: Callable[[Cached | None], pd.DataFrame], disk: Disk = Disk.KEPT
) -> pd.DataFrame:
    """The frame at `revision` or later, which callers must not change.

    `update` makes it from an older one, or from nothing.
    """
    with _guard:
        builder = _builders.setdefault(key, threading.Lock())
    with builder:
        with _guard:
            cached, on_disk = _memory.get(key), _on_disk.get(key, -FEW_CHANGES)
        if cached and cached.revision >= revision:
            return cached.frame
        # A few labels are read from the database sooner than a large frame is read from disk, or written to it.
        if disk is Disk.KEPT and cached and 0 <= revision - on_disk < FEW_CHANGES:
            disk = Disk.RARELY
        if disk is not Disk.RARELY or cached is None or revision - cached.revision > FAR_BEHIND:
            # A file from after this revision belongs to a database that has since been put back from a copy.
            stored = _load(key)
            cached = stored if stored and (cached.revision if cached else -1) < stored.revision <= revision else cached
        if cached is None or cached.revision < revision:
            cached = Cached(revision, update(cached))
            if disk is Disk.KEPT:
                store(key, cached)
        with _guard:
            if disk is Disk.KEPT:
                _on_disk[key] = cached.revision
            _memory[key] = cached
        return cached.frame


def store(key: UUID, cached: Cached, smallest: int = SMALLEST_ON_DISK) -> None:
    """Write a frame to disk, where any process on this machine finds it."""
    if len(cached.frame) < smallest:
        return
    partial = _path(uuid4())
    try:
        _path(key).parent.mkdir(exist_ok=True)
        with partial.open("w+b") as file:
            pickle.dump(cached, file, pickle.HIGHEST_PROTOCOL)
            file.flush()
            file.write(_checksum(_mapped(file)))
        partial.replace(_path(key))
        _prune()
    except OSError as error:
        partial.unlink(missing_ok=True)
        logger.warning("Could not cache a frame on disk: %s", error)


def forget(key: UUID) -> None:
    with _guard:
        _memory.pop(key, None)
    _path(key).unlink(missing_ok=True)


def _load(key: UUID) -> Cached | None:
    # Missing, or from another release of pandas: either way it is rebuilt.
    with suppress(Exception), _path(key).open("rb") as file:
        content = _mapped(file)
        if content[-CHECKSUM_BYTES:] == _checksum(content[:-CHECKSUM_BYTES]):
            _path(key).touch()
            cached: Cached = pickle.loads(content)
            return cached
    return None


def _mapped(file: BinaryIO) -> memoryview:
    """Spares a copy of what may be hundreds of megabytes."""
    return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _checksum(content: memoryview) -> bytes:
    return xxh3_64(content, _seed()).digest()


@cache
def _seed() -> int:
    return this_site().cache_seed + LAYOUT


def _prune() -> None:
    """Delete the files that were used longest ago, until the rest fit."""
    files, total = [], 0
    for path in (settings.DATA_DIR / "frames").iterdir():
        with suppress(FileNotFoundError):  # Another process has just renamed or deleted it.
            files.append((path.stat(), path))
    for place, (status, path) in enumerate(sorted(files, key=lambda file: -file[0].st_mtime)):
        total += status.st_size
        if place and total > DISK_BYTES:
            path.unlink(missing_ok=True)


def _path(key: UUID) -> Path:
    return Path(settings.DATA_DIR, "frames", key.hex)
