import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

import core.fields


def store_chunks_plainly(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """PostgreSQL would take longer to compress an upload than Hive takes to import it."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("ALTER TABLE datasets_uploadchunk ALTER content SET STORAGE EXTERNAL")


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("projects", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="DatasetVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("uid", models.UUIDField(default=uuid.uuid4)),
                ("start", models.BigIntegerField()),
                ("stop", models.BigIntegerField()),
                ("is_chosen", models.BooleanField(default=False)),
                ("is_listed", models.BooleanField(default=False)),
                ("rows", models.BigIntegerField(default=0)),
                ("size", models.BigIntegerField(default=0)),
                ("schema", core.fields.JSONTextField(default=list)),
                ("notes", core.fields.JSONTextField(default=list)),
                ("source", models.CharField(max_length=255)),
                ("fingerprint", models.CharField(default="", max_length=64)),
                ("origin", core.fields.JSONTextField(null=True)),
                ("published", models.BooleanField(default=False)),
                ("written_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("is_open", models.BooleanField(default=False)),
                ("revision", models.BigIntegerField(default=0)),
                ("block_revisions", core.fields.JSONTextField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Connection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("shown_address", models.TextField()),
                ("encrypted_address", models.TextField()),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="connections", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Dataset",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, null=True)),
                ("next_number", models.BigIntegerField(default=0)),
                ("synthetic", models.BooleanField(default=False)),
                ("ignored", core.fields.JSONTextField(default=list)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="datasets", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Datapoint",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "dataset", "number", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("number", models.BigIntegerField()),
                ("key", models.TextField()),
                ("metadata", core.fields.JSONTextField()),
                ("ground_truth", core.fields.JSONTextField()),
                ("outputs", core.fields.JSONTextField()),
                ("inputs", core.fields.JSONTextField()),
                (
                    "dataset",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="datasets.dataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RowList",
            fields=[
                (
                    "version",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="datasets.datasetversion",
                    ),
                ),
                ("numbers", models.BinaryField()),
            ],
        ),
        migrations.AddField(
            model_name="datasetversion",
            name="dataset",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="versions", to="datasets.dataset"
            ),
        ),
        migrations.AddField(
            model_name="datasetversion",
            name="whole",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="parts",
                to="datasets.datasetversion",
            ),
        ),
        migrations.AddField(
            model_name="dataset",
            name="current",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="datasets.datasetversion"
            ),
        ),
        migrations.CreateModel(
            name="Growth",
            fields=[
                ("number", models.BigIntegerField()),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "version", "number", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("stop", models.BigIntegerField()),
                ("amended", core.fields.JSONTextField(null=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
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
            name="NotedRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("place", models.TextField()),
                ("reason", models.TextField()),
                ("text", models.TextField()),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="noted_rows",
                        to="datasets.datasetversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SavedView",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "page",
                    models.CharField(
                        choices=[
                            ("dataset", "Dataset"),
                            ("run", "Run"),
                            ("comparison", "Comparison"),
                            ("traces", "Traces"),
                        ],
                        max_length=10,
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("settings", core.fields.JSONTextField(default=dict)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="views", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file_name", models.CharField(max_length=255)),
                ("size", models.BigIntegerField()),
                ("received", models.BigIntegerField(default=0)),
                ("synthetic", models.BooleanField(default=False)),
                (
                    "state",
                    models.CharField(
                        choices=[("draft", "Draft"), ("queued", "Queued"), ("failed", "Failed"), ("done", "Done")],
                        db_index=True,
                        default="draft",
                        max_length=10,
                    ),
                ),
                ("options", core.fields.JSONTextField(default=dict)),
                ("mapping", core.fields.JSONTextField(default=list)),
                ("query", models.TextField(default="")),
                ("rewrite", core.fields.JSONTextField(null=True)),
                (
                    "mode",
                    models.CharField(
                        choices=[("replace", "Replace"), ("append", "Append"), ("join", "Join")],
                        default="replace",
                        max_length=10,
                    ),
                ),
                ("dataset_name", models.CharField(max_length=200)),
                ("is_own", models.BooleanField(default=False)),
                ("holds_datapoints", models.BooleanField(default=False)),
                ("fingerprint", models.CharField(default="", max_length=64)),
                ("follow_up", core.fields.JSONTextField(default=dict)),
                ("share_read", models.FloatField(default=0)),
                ("error", models.TextField(default="")),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "connection",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="datasets.connection",
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="datasets.dataset"
                    ),
                ),
                (
                    "from_version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="datasets.datasetversion",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="uploads", to="projects.project"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="datasets.datasetversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UploadChunk",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "upload", "number", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("number", models.BigIntegerField()),
                ("content", models.BinaryField()),
                (
                    "upload",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="datasets.upload",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="connection",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_connection_per_name"),
        ),
        migrations.AddConstraint(
            model_name="datasetversion",
            constraint=models.UniqueConstraint(
                condition=models.Q(("whole", None)), fields=("dataset", "number"), name="one_version_per_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="dataset",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_dataset_per_name"),
        ),
        migrations.AddConstraint(
            model_name="savedview",
            constraint=models.UniqueConstraint(fields=("project", "page", "name"), name="one_view_per_name"),
        ),
        migrations.RunPython(store_chunks_plainly, migrations.RunPython.noop),
    ]
