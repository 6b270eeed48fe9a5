"""A backup is loaded into the tables of the release that made it, which are then migrated. It is one transaction."""

import zipfile
from collections.abc import Callable
from typing import Any

import msgspec
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from core.bulk import insert_rows
from core.encryption import decrypt, encrypt
from core.errors import Refusal
from core.models import Site, this_site
from core.schema import one_at_a_time, refuse_if_newer
from hive.backups import sequences
from hive.backups.format import Manifest, Table, kept_models

SECRET = "encrypted_"  # How the name of every field that holds one begins.
_CONVERTED = ("DateField", "UUIDField", "JSONField", "DateTimeField")  # Each database has its own form of these.


def check_release(manifest: Manifest) -> None:
    refuse_if_newer("This backup", manifest.migrations, MigrationLoader(None))


def load_backup(archive: zipfile.ZipFile, manifest: Manifest, advance: Callable[[int], object]) -> None:
    """In place of all that the database holds."""
    site = this_site()
    try:
        with one_at_a_time(), connection.constraint_checks_disabled(), transaction.atomic():
            _drop_tables()
            executor = MigrationExecutor(connection)
            state = executor.migrate(_last_steps(manifest, executor.loader))
            connection.check_constraints()  # It also defers again those that a migration made immediate.
            models = kept_models(state.apps)
            for label, table in manifest.tables.items():
                _load(archive, models[label], table, advance)
            connection.check_constraints()
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
            Site.objects.create(id=site.id, key_check=site.key_check, wrapped_key=site.wrapped_key)
    except (DataError, IntegrityError, KeyError) as error:
        cause = str(error).partition("\n")[0]
        raise Refusal(f"The backup does not fit this database: {cause}. Nothing has been changed.") from error
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")


def rekey_secrets(old_key: str | None) -> int:
    """Put what was encrypted under `old_key` under this Hive's. Gives the number of secrets that neither opens."""
    unreadable = 0
    for model in apps.get_models():
        for name in (field.name for field in model._meta.concrete_fields if field.name.startswith(SECRET)):
            for pk, stored in model._base_manager.values_list("pk", name):
                if decrypt(stored) is not None:
                    continue
                if (secret := decrypt(stored, old_key)) is None:
                    unreadable += 1
                else:
                    model._base_manager.filter(pk=pk).update(**{name: encrypt(secret)})
    return unreadable


def _last_steps(manifest: Manifest, loader: MigrationLoader) -> list[tuple[str, str]]:
    """Of each app. Named after a later one, an earlier step would be taken as a wish to migrate back."""
    steps = {step for step in manifest.migrations if step in loader.graph.nodes}
    earlier = {
        parent.key for step in steps for parent in loader.graph.node_map[step].parents if parent.key[0] == step[0]
    }
    return sorted(steps - earlier)


def _drop_tables() -> None:
    """Hive's own. The database may hold others."""
    own = connection.introspection.django_table_names(only_existing=True)
    cascade = " CASCADE" * (connection.vendor == "postgresql")
    with connection.cursor() as cursor:
        for table in (*own, MigrationRecorder.Migration._meta.db_table, settings.CACHES["default"]["LOCATION"]):
            cursor.execute(f"DROP TABLE {connection.ops.quote_name(str(table))}{cascade}")


def _load(archive: zipfile.ZipFile, model: type[Model], table: Table, advance: Callable[[int], object]) -> None:
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    fields = [by_name[name] for name in table.columns]
    converted = [(place, field) for place, field in enumerate(fields) if field.get_internal_type() in _CONVERTED]
    for part in table.parts:
        rows = msgspec.msgpack.decode(archive.read(part), type=list[list[Any]])
        for place, field in converted:
            for row in rows:
                row[place] = field.get_db_prep_save(field.to_python(row[place]), connection)
        insert_rows(model, [str(field.column) for field in fields], rows)
        advance(len(rows))
    sequences.set_last_id(model, table.last_id)
