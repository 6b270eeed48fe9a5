"""The folder that holds the database, the secret key and the caches."""

import secrets
import stat
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock


def prepare(folder: Path) -> Path:
    """Create the folder, private to its owner."""
    folder = folder.expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & stat.S_ISVTX:
            raise ImproperlyConfigured(f"{folder} is shared by all users. Set HIVE_DATA_DIR to a folder inside it.")
        folder.chmod(0o700)
        for name in ("locks", "frames"):
            (folder / name).mkdir(exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use {folder} for Hive's data: {error.strerror}. Set HIVE_DATA_DIR to a folder of your own."
        ) from error
    return folder


def kept_token(path: Path, length: int) -> str:
    """A random token that is made once and then read back."""
    with FileLock(path.parent / "locks" / path.name):
        path.touch(mode=0o600)
        if not path.stat().st_size:
            path.write_text(secrets.token_hex(length))
        return path.read_text().strip()
