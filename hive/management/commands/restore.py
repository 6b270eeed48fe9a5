from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from core import audit
from core.commands import HiveCommand
from core.errors import Refusal, refusing_file_errors
from core.heartbeats import live_workers
from core.schema import keep_copy
from core.secret_key import key_check
from core.text import counted
from hive.backups.format import opened
from hive.backups.loading import check_release, load_backup, rekey_secrets
from hive.backups.occupancy import occupants
from hive_sdk.progress import progress_bar


class Command(HiveCommand):
    help = "Load a backup into this database, SQLite or PostgreSQL. Hive must be stopped."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)
        parser.add_argument("--replace", action="store_true", help="delete what the database holds now")
        parser.add_argument(
            "--secret-key", metavar="FILE", type=Path, help="holds the key of the Hive that made it, if that differs"
        )

    def handle(self, *args: Any, file: Path, replace: bool, secret_key: Path | None, **options: Any) -> None:
        with opened(file) as (archive, manifest):
            check_release(manifest)
            old_key = _read_key(secret_key, manifest.key_check) if secret_key else None
            _make_way(replace=replace)
            with progress_bar("Restoring", sum(table.rows for table in manifest.tables.values()), " records") as bar:
                load_backup(archive, manifest, bar.update)
        made = f"{manifest.made_at:%Y-%m-%d %H:%M} UTC"
        audit.record(f"Restored the backup of {made}")
        self.say(f"Restored {manifest.contents}, as of {made}.")
        if unreadable := rekey_secrets(old_key):
            self.say(
                f"{counted(unreadable, 'secret')} of providers, connections or webhooks cannot be read under "
                "this Hive's secret key. Enter them again, or restore once more with "
                "--replace --secret-key FILE."
            )


def _read_key(path: Path, check: str) -> str:
    with refusing_file_errors(f"read {path}"):
        key = path.read_text(errors="replace").strip()
    if key_check(key) != check:
        raise Refusal(f"{path} does not hold the secret key that this backup was made under.")
    return key


def _make_way(*, replace: bool) -> None:
    if (held := occupants()) and not replace:
        raise Refusal(f"This database already has {held}. Restore into an empty one, or add --replace to delete them.")
    if live_workers().exists():
        raise Refusal("Hive is running on this database. Stop it on every machine first.")
    if held:
        keep_copy("restore")
