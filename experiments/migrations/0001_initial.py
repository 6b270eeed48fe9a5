import uuid

import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

import core.fields


def cluster_scores(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """On SQLite, keep scores in their primary key's tree alone, which halves their size and writing time."""
    if schema_editor.connection.vendor == "sqlite":
        with schema_editor.connection.cursor() as cursor:
            (creation,) = cursor.execute("SELECT sql FROM sqlite_master WHERE name = 'experiments_score'").fetchone()
        schema_editor.execute("DROP TABLE experiments_score")
        schema_editor.execute(f"{creation} WITHOUT ROWID")


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("datasets", "0001_initial"),
        ("evaluators", "0001_initial"),
        ("projects", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Metric",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("kind", models.CharField(default="", max_length=10)),
                ("direction", models.CharField(default="", max_length=10)),
                ("passing", core.fields.JSONTextField(null=True)),
                ("summary", core.fields.JSONTextField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.UUIDField(default=uuid.uuid4)),
                ("name", models.CharField(max_length=200)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("log", "Log"),
                            ("prompt", "Prompt"),
                            ("function", "Function"),
                            ("traffic", "Traffic"),
                        ],
                        default="log",
                        max_length=10,
                    ),
                ),
                ("output", models.TextField(blank=True)),
                ("prompt", core.fields.JSONTextField(null=True)),
                ("metadata", core.fields.JSONTextField(default=dict)),
                ("request_id", models.UUIDField(db_index=True, null=True)),
                ("heard_at", models.DateTimeField(null=True)),
                ("program_version", models.CharField(default="", max_length=40)),
                ("trials", models.IntegerField(default=1)),
                ("slots", models.BigIntegerField()),
                ("received", models.BigIntegerField()),
                ("ready", models.BigIntegerField()),
                ("output_size", models.BigIntegerField(default=0)),
                ("cut_off", models.BigIntegerField(default=0)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("completed", "Completed"),
                            ("paused", "Paused"),
                            ("cancelled", "Cancelled"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("error", models.TextField(default="")),
                ("done", models.BigIntegerField(default=0)),
                ("total", models.BigIntegerField(default=0)),
                ("revision", models.BigIntegerField(default=0)),
                ("summarized_revision", models.BigIntegerField(default=0)),
                ("cost", models.FloatField(default=0)),
                ("calls", models.BigIntegerField(default=0)),
                ("unpriced_calls", models.BigIntegerField(default=0)),
                ("max_cost", models.FloatField(null=True)),
                ("max_calls", models.BigIntegerField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("is_baseline", models.BooleanField(default=False)),
                ("spending_day", models.DateField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="projects.project"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="datasets.datasetversion"
                    ),
                ),
            ],
            options={
                "default_manager_name": "finite",
            },
            managers=[
                ("finite", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Roster",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=10)),
                ("block", models.BigIntegerField()),
                ("bits", models.BinaryField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="experiments.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "run", "number", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("number", models.BigIntegerField()),
                ("length", models.IntegerField()),
                ("trace_id", models.TextField(null=True)),
                ("error", models.TextField(null=True)),
                ("output", core.fields.JSONTextField(null=True)),
                (
                    "reply",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="evaluators.reply",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="experiments.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("scorer_ids", core.fields.JSONTextField()),
                ("start", models.BigIntegerField()),
                ("stop", models.BigIntegerField()),
                ("retry", models.BooleanField(default=False)),
                ("generates", models.BooleanField(default=False)),
                ("provider_id", models.BigIntegerField(null=True)),
                ("served_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="batches", to="experiments.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Arrival",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.BigIntegerField()),
                ("stop", models.BigIntegerField()),
                ("numbers", models.BinaryField()),
                ("fills_gaps", models.BooleanField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="arrivals",
                        to="experiments.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Score",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "metric",
                        "number",
                        "trial",
                        "rater",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("number", models.BigIntegerField()),
                ("trial", models.IntegerField(db_default=0)),
                ("rater", models.BigIntegerField(db_default=0)),
                ("status", models.SmallIntegerField(db_default=1)),
                ("whole_call", models.BooleanField(db_default=False)),
                ("value", models.FloatField(null=True)),
                ("text", models.TextField(null=True)),
                ("explanation", models.TextField(null=True)),
                (
                    "metric",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="experiments.metric",
                    ),
                ),
                (
                    "reply",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="evaluators.reply",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Scorer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("built_in", "Built In"),
                            ("column", "Column"),
                            ("python", "Python"),
                            ("judge", "Judge"),
                            ("program", "Program"),
                            ("human", "Human"),
                            ("generation", "Generation"),
                        ],
                        max_length=10,
                    ),
                ),
                ("name", models.TextField()),
                ("version", models.CharField(default="", max_length=40)),
                ("settings", core.fields.JSONTextField(default=dict)),
                ("direction", models.CharField(default="", max_length=10)),
                ("is_retired", models.BooleanField(default=False)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="scorers", to="experiments.run"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="metric",
            name="scorer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="metrics", to="experiments.scorer"
            ),
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("revision", models.BigIntegerField()),
                ("start", models.BigIntegerField()),
                ("stop", models.BigIntegerField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="experiments.run",
                    ),
                ),
                (
                    "scorer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="experiments.scorer"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_baseline", True)), fields=("project",), name="one_baseline"
            ),
        ),
        migrations.AddConstraint(
            model_name="roster",
            constraint=models.UniqueConstraint(fields=("run", "name", "block"), name="one_roster_per_block"),
        ),
        migrations.AddIndex(
            model_name="arrival",
            index=models.Index(fields=["run", "stop"], name="arrivals_since"),
        ),
        migrations.AddConstraint(
            model_name="metric",
            constraint=models.UniqueConstraint(fields=("scorer", "key"), name="one_metric_per_key"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["run", "revision"], name="changes_since"),
        ),
        migrations.RunPython(cluster_scores, migrations.RunPython.noop),
    ]
