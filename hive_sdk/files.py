import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def written_whole(path: Path) -> Iterator[BinaryIO]:
    """A file that takes this path's place only once the block has ended well."""
    with tempfile.TemporaryDirectory(prefix=".hive-", dir=path.parent) as folder:
        with (unfinished := Path(folder, "unfinished")).open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
