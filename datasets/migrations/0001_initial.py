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
            name="Dataset",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, null=True)),
                ("next_number", models.BigIntegerField(default=0)),
                ("synthetic", models.BooleanField(default=False)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="datasets", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DatasetVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("uid", models.UUIDField(default=uuid.uuid4)),
                ("start", models.BigIntegerField()),
                ("stop", models.BigIntegerField()),
                ("rows", models.BigIntegerField(default=0)),
                ("size", models.BigIntegerField(default=0)),
                ("schema", core.fields.JSONTextField(default=list)),
                ("notes", core.fields.JSONTextField(default=list)),
                ("source", models.CharField(max_length=255)),
                ("published", models.BooleanField(default=False)),
                ("written_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="versions", to="datasets.dataset"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="dataset",
            name="current",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="datasets.datasetversion"
            ),
        ),
        migrations.CreateModel(
            name="SavedView",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "page",
                    models.CharField(
                        choices=[("dataset", "Dataset"), ("run", "Run"), ("comparison", "Comparison")], max_length=10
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
                ("dataset_name", models.CharField(max_length=200)),
                ("follow_up", core.fields.JSONTextField(default=dict)),
                ("bytes_read", models.BigIntegerField(default=0)),
                ("error", models.TextField(default="")),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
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
                ("retired_in", models.IntegerField(null=True)),
                ("key", models.TextField()),
                ("inputs_hash", models.BigIntegerField(null=True)),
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
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("retired_in__gt", 0)), fields=["dataset", "retired_in"], name="retired_rows"
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="datasetversion",
            constraint=models.UniqueConstraint(fields=("dataset", "number"), name="one_version_per_number"),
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
