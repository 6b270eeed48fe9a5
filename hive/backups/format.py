import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import msgspec
from django.apps.registry import Apps
from django.db.models import Model

from core.errors import Refusal, refusing_file_errors
from core.schema import Step
from core.text import counted

MANIFEST = "manifest.json"
FORMAT = "hive-backup-1"
# These are about running processes, or are filled by the migrations.
LEFT_OUT = ("core.site", "core.worker", "core.listener", "sessions.", "auth.", "contenttypes.")


class Table(msgspec.Struct):
    columns: list[str]
    last_id: int  # Given out so far. One must never be given again, even if its row is gone.
    parts: list[str]
    rows: int


class Manifest(msgspec.Struct):
    format: str
    made_at: datetime
    migrations: list[Step]
    key_check: str
    tables: dict[str, Table]

    @property
    def contents(self) -> str:
        nouns = {
            "projects.user": "account",
            "projects.project": "project",
            "experiments.run": "run",
            "experiments.score": "score",
        }
        return ", ".join(counted(self.tables[label].rows, noun) for label, noun in nouns.items())


def kept_models(apps: Apps) -> dict[str, type[Model]]:
    models = apps.get_models(include_auto_created=True)
    return {model._meta.label_lower: model for model in models if not model._meta.label_lower.startswith(LEFT_OUT)}


@contextmanager
def opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """Damage that is found anywhere in the block is a refusal."""
    with refusing_file_errors(f"read {path}"):
        file = path.open("rb")
    try:
        with file, zipfile.ZipFile(file) as archive:
            if MANIFEST not in archive.namelist():
                raise zipfile.BadZipFile
            manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
            if manifest.format != FORMAT:
                raise Refusal(f"{path} was made by a newer release of Hive. Upgrade Hive.")
            yield archive, manifest
    except (zipfile.BadZipFile, zlib.error, EOFError, msgspec.MsgspecError) as error:
        raise Refusal(f"{path} is damaged, cut short or not a backup of Hive. Nothing has been changed.") from error
