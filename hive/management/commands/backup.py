from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from core.commands import HiveCommand
from core.secret_key import key_source
from hive.backups.writing import write_backup
from hive_sdk.progress import progress_bar


class Command(HiveCommand):
    help = "Write all of Hive's data to one file. Hive can be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        with progress_bar("Backing up", None, " records") as bar:
            manifest = write_backup(file, bar.update)
        self.say(f"Wrote {manifest.contents} to {file}, {file.stat().st_size / 1e6:,.1f} MB.")
        self.say(f"It does not hold the secret key. Keep that too, somewhere else: it is the key in {key_source()}")
