import django.utils.timezone
from django.core.management import call_command
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

import core.fields
import core.models


def create_cache_table(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    call_command("createcachetable", "core_cache", verbosity=0)


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor", models.TextField()),
                ("project_id", models.BigIntegerField(db_index=True, null=True)),
                ("project_name", models.TextField(default="")),
                ("action", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Listener",
            fields=[
                ("id", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("public", models.BooleanField()),
                ("address", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Purge",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("model", models.CharField(max_length=100)),
                ("owner_field", models.CharField(max_length=100)),
                ("owner_id", models.BigIntegerField()),
                ("start", models.BigIntegerField()),
                ("stop", models.BigIntegerField()),
                ("step", models.IntegerField()),
                ("order_field", models.CharField(default="", max_length=100)),
            ],
        ),
        migrations.CreateModel(
            name="Site",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cache_seed", models.BigIntegerField(default=core.models._new_seed)),
                ("key_check", models.CharField(default="", max_length=64)),
                ("wrapped_key", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("seen_at", models.DateTimeField()),
                ("jobs", core.fields.JSONTextField(default=list)),
                ("trouble", models.TextField(default="")),
                ("confinement_fault", models.TextField(null=True)),
            ],
        ),
        migrations.RunPython(create_cache_table, migrations.RunPython.noop),
    ]
