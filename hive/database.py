"""Which database Hive uses, and how it is tuned."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock

from core.logs import conceal

# A server that has vanished is noticed within a minute, where the system's defaults take hours.
POSTGRES_OPTIONS = {"connect_timeout": 10, "keepalives_idle": 20, "keepalives_interval": 10, "keepalives_count": 3}
POOL = {"min_size": 2, "max_size": 30, "timeout": 15, "reconnect_timeout": 3, "max_idle": 60}
SQLITE_PRAGMAS = "PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=67108864; PRAGMA cache_size=-32000"


def database_settings(url: str, data_dir: Path) -> dict[str, Any]:
    if not url:
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": str(_sqlite_file(data_dir)),
            # A transaction that takes the write lock at its start waits for it. One that reads first fails.
            "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 60, "init_command": SQLITE_PRAGMAS},
        }
    try:
        parts = urlsplit(url)
        is_plain = parts.scheme in ("postgres", "postgresql") and "@" not in parts.path + parts.fragment
        given = environ.Env.db_url_config(url) if is_plain else None
    except ValueError:  # Its message may quote the password.
        given = None
    if not given or not given["NAME"]:
        raise ImproperlyConfigured(
            "HIVE_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE, with any @, :, / or # in the "
            "password percent-encoded. Leave it unset for SQLite."
        )
    conceal(given["PASSWORD"])
    return {**given, "OPTIONS": POSTGRES_OPTIONS | given.get("OPTIONS", {})}


def pool_connections() -> None:
    """For the web server. Opening a connection to PostgreSQL, with its cold caches, takes longer than most pages."""
    from django.db import connection

    if connection.vendor != "postgresql":
        return
    from psycopg_pool import ConnectionPool

    def check(one: Any) -> None:
        try:
            ConnectionPool.check_connection(one)
        except Exception:
            # The server has restarted, and the pool would wait ever longer after each dead connection.
            connection.pool.drain()  # type: ignore[attr-defined]
            raise

    connection.close()
    connection.settings_dict["OPTIONS"]["pool"] = POOL | {"check": check}


def _sqlite_file(data_dir: Path) -> Path:
    """These settings stay with the file. They need its write lock, so no later connection repeats them."""
    path = data_dir / "hive.sqlite3"
    with FileLock(data_dir / "locks" / path.name):
        if not path.exists() or not path.stat().st_size:
            with closing(sqlite3.connect(path)) as database:
                # Rows of a few kilobytes are written twice as fast on large pages.
                database.executescript("PRAGMA page_size=16384; PRAGMA auto_vacuum=2; PRAGMA journal_mode=WAL")
    return path


def database_answers() -> bool:
    """On a connection of its own: the pool would wait for the database to come back."""
    from django.db import connection

    try:
        with closing(connection.Database.connect(**connection.get_connection_params())) as probe:  # type: ignore[attr-defined]
            probe.execute("SELECT 1 FROM core_site")
    except connection.Database.Error:  # type: ignore[attr-defined]
        return False
    return True
