"""Bringing the database's tables up to this release, safely."""

import sqlite3
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone
from filelock import FileLock

from core.errors import Refusal
from core.text import listed

ADVISORY_LOCK = 0x48697665

Step = tuple[str, str]  # An app and one of its migrations.


def migrate() -> None:
    with one_at_a_time():
        executor = MigrationExecutor(connection)
        applied = executor.loader.applied_migrations
        refuse_if_newer("This database", applied, executor.loader)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if applied:
                keep_copy("upgrade")
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def refuse_if_newer(what: str, steps: Iterable[Step], loader: MigrationLoader) -> None:
    known = {*loader.disk_migrations, *(step for each in loader.disk_migrations.values() for step in each.replaces)}
    if unknown := sorted(f"{app}.{name}" for app, name in steps if (app, name) not in known):
        raise Refusal(
            f"{what} was made by a newer release of Hive, or by another program: this release does not know "
            f"{listed(unknown, most=3)}. Upgrade Hive. Nothing has been changed."
        )


def keep_copy(before: str) -> None:
    """Of an SQLite database, beside it."""
    if connection.vendor != "sqlite" or connection.is_in_memory_db():  # type: ignore[attr-defined]
        return
    copy = Path(f"{connection.settings_dict['NAME']}.before-{before}-{timezone.now():%Y%m%d-%H%M%S}")
    print(f"Keeping a copy of the database as {copy}", file=sys.stderr)
    partial = copy.with_suffix(".partial")
    connection.ensure_connection()
    try:
        with closing(sqlite3.connect(partial)) as target:
            connection.connection.backup(target)
    except sqlite3.Error as error:
        partial.unlink(missing_ok=True)
        raise Refusal(
            f"Cannot keep a copy of the database before the {before}: {error}. Nothing has been changed."
        ) from error
    partial.replace(copy)


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Among the processes of every machine."""
    if connection.vendor != "postgresql":
        with FileLock(settings.DATA_DIR / "locks" / "migrate"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])
