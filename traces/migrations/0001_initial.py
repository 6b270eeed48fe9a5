import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

import core.fields


def order_keys(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A trace's spans are a range of keys, in the order of their bytes. On SQLite, the keys' tree is the whole table."""
    if schema_editor.connection.vendor == "sqlite":
        with schema_editor.connection.cursor() as cursor:
            (creation,) = cursor.execute("SELECT sql FROM sqlite_master WHERE name = 'traces_spankey'").fetchone()
        schema_editor.execute("DROP TABLE traces_spankey")
        schema_editor.execute(f"{creation} WITHOUT ROWID")
    else:
        schema_editor.execute('ALTER TABLE traces_spankey ALTER "key" TYPE text COLLATE "C"')


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("datasets", "0001_initial"),
        ("experiments", "0001_initial"),
        ("projects", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Monitor",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="monitor",
                        serialize=False,
                        to="experiments.run",
                    ),
                ),
                ("conditions", core.fields.JSONTextField(default=list)),
                ("sampling", models.FloatField(default=1)),
                ("earliest", models.BigIntegerField()),
                ("latest", models.BigIntegerField()),
                ("settings_start", models.BigIntegerField(default=0)),
                ("traffic_revision", models.BigIntegerField()),
                ("looked_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("backfill_start", models.BigIntegerField(default=0)),
                ("backfill_stop", models.BigIntegerField(default=0)),
                ("backfill_since", models.DateTimeField(null=True)),
                ("backfill_slot", models.BigIntegerField(default=0)),
                ("checked_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("checked_revision", models.BigIntegerField(default=0)),
                ("framed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("framed_revision", models.BigIntegerField(default=0)),
                ("headlines", core.fields.JSONTextField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, unique=True)),
                ("host", models.TextField()),
                ("encrypted_address", models.TextField()),
                ("encrypted_secret", models.TextField()),
                ("own_address", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("metric", models.TextField()),
                (
                    "statistic",
                    models.CharField(
                        choices=[("mean", "mean"), ("pass_rate", "pass rate"), ("error_rate", "error rate")],
                        max_length=10,
                    ),
                ),
                (
                    "rule",
                    models.CharField(
                        choices=[
                            ("below", "falls below"),
                            ("above", "rises above"),
                            ("worse", "is clearly worse than in the window before"),
                        ],
                        max_length=10,
                    ),
                ),
                ("threshold", models.FloatField(null=True)),
                ("minutes", models.IntegerField()),
                ("fewest_rows", models.IntegerField()),
                ("is_firing", models.BooleanField(default=False)),
                ("changed_at", models.DateTimeField(null=True)),
                ("finding", models.TextField(default="Not checked yet.")),
                (
                    "monitor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="alerts", to="traces.monitor"
                    ),
                ),
                (
                    "webhook",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="alerts",
                        to="traces.webhook",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.UUIDField(default=uuid.uuid4)),
                ("is_firing", models.BooleanField()),
                ("text", models.TextField()),
                ("figures", core.fields.JSONTextField(default=dict)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                ("attempts", models.IntegerField(default=0)),
                ("delivery", models.TextField(default="")),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="notices", to="traces.alert"
                    ),
                ),
                (
                    "webhook",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="traces.webhook"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SpanKey",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "version", "key", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("key", models.TextField()),
                ("number", models.BigIntegerField()),
                (
                    "version",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="datasets.datasetversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Traffic",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("keep_days", models.IntegerField(null=True)),
                ("swept_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("deleted_until", models.BigIntegerField(default=0)),
                ("framed_until", models.BigIntegerField(default=0)),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="traffic", to="projects.project"
                    ),
                ),
                (
                    "version",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="datasets.datasetversion"
                    ),
                ),
            ],
        ),
        migrations.RunPython(order_keys, migrations.RunPython.noop),
    ]
