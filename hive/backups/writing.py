import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from django.apps import apps
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import BinaryField, ExpressionWrapper, F, Model, TextField
from django.utils import timezone

from core.errors import Refusal, refusing_file_errors
from core.fields import JSONTextField
from core.secret_key import key_check
from hive.backups import sequences
from hive.backups.format import FORMAT, MANIFEST, Manifest, Table, kept_models, opened
from hive.backups.occupancy import occupants
from hive_sdk.files import written_whole

PART_BYTES = 4 * 2**20


def write_backup(path: Path, advance: Callable[[int], object]) -> Manifest:
    """The file appears whole or not at all. `advance` is told of each stretch of rows."""
    _refuse_mistakes(path)
    with (
        refusing_file_errors(f"write {path}"),
        written_whole(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        _one_moment(),
    ):
        steps = list(MigrationRecorder(connection).applied_migrations())
        tables = {label: _write(archive, model, advance) for label, model in kept_models(apps).items()}
        manifest = Manifest(FORMAT, timezone.now(), steps, key_check(), tables)
        archive.writestr(MANIFEST, msgspec.json.encode(manifest))
    return manifest


def _refuse_mistakes(path: Path) -> None:
    """A scheduled backup that has lost its environment must not replace a good one."""
    if not occupants():
        raise Refusal(
            "This database is empty, so there is nothing to back up. Check HIVE_DATABASE_URL and HIVE_DATA_DIR."
        )
    if not path.exists():
        return
    try:
        with opened(path) as (_, earlier):
            is_own = earlier.key_check == key_check()
    except Refusal as error:
        raise Refusal(f"{path} exists, and is not an earlier backup. Choose another name.") from error
    if not is_own:
        raise Refusal(f"{path} is the backup of a Hive with another secret key. Choose another name, or delete it.")


@contextmanager
def _one_moment() -> Iterator[None]:
    """Every read in the block sees the same state, and no writer waits for it."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                yield
            return
        cursor.execute("BEGIN DEFERRED")  # Django's own transactions take the write lock.
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _write(archive: zipfile.ZipFile, model: type[Model], advance: Callable[[int], object]) -> Table:
    table = Table([field.attname for field in model._meta.concrete_fields], sequences.last_id(model), [], 0)
    for rows in _parts(model):
        table.parts.append(f"{model._meta.label_lower}/{len(table.parts)}")
        table.rows += len(rows)
        archive.writestr(table.parts[-1], msgspec.msgpack.encode(rows))
        advance(len(rows))
    return table


def _parts(model: type[Model]) -> Iterator[list[msgspec.Raw]]:
    fields, encode = model._meta.concrete_fields, msgspec.msgpack.Encoder().encode
    # JSON stays the text that it is stored as.
    columns: list[Any] = [
        ExpressionWrapper(F(each.attname), TextField()) if isinstance(each, JSONTextField) else each.attname
        for each in fields
    ]
    at_once = 4 if any(isinstance(each, BinaryField) for each in fields) else 1000
    rows, size = list[msgspec.Raw](), 0
    for row in model._base_manager.order_by().values_list(*columns).iterator(at_once):
        rows.append(msgspec.Raw(encoded := encode(row)))
        if (size := size + len(encoded)) >= PART_BYTES:
            yield rows
            rows, size = [], 0
    if rows:
        yield rows
