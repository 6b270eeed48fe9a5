"""Which database Hive uses, and how it is tuned."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock

SQLITE_PRAGMAS = "PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=67108864; PRAGMA cache_size=-32000"


def database_settings(url: str, data_dir: Path) -> dict[str, Any]:
    if not url:
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": str(_sqlite_file(data_dir)),
            # A transaction that takes the write lock at its start waits for it. One that reads first fails.
            "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 60, "init_command": SQLITE_PRAGMAS},
        }
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured(
            "HIVE_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE. Leave it unset for SQLite."
        )
    return dict(environ.Env.db_url_config(url))


def _sqlite_file(data_dir: Path) -> Path:
    """These settings stay with the file. They need its write lock, so no later connection repeats them."""
    path = data_dir / "hive.sqlite3"
    with FileLock(data_dir / "locks" / path.name):
        if not path.exists() or not path.stat().st_size:
            with closing(sqlite3.connect(path)) as database:
                # Rows of a few kilobytes are written twice as fast on large pages.
                database.executescript("PRAGMA page_size=16384; PRAGMA auto_vacuum=2; PRAGMA journal_mode=WAL")
    return path
