import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("projects", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Evaluator",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=80)),
                (
                    "language",
                    models.CharField(choices=[("python", "Python evaluator"), ("judge", "LLM judge")], max_length=10),
                ),
                ("latest", models.IntegerField(default=0)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="evaluators", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="EvaluatorVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("text", models.TextField()),
                ("traits", core.fields.JSONTextField()),
                ("network_allowed", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "evaluator",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="versions", to="evaluators.evaluator"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Provider",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.SlugField(max_length=40)),
                (
                    "protocol",
                    models.CharField(
                        choices=[("openai", "OpenAI, or compatible with it"), ("anthropic", "Anthropic")], max_length=10
                    ),
                ),
                ("address", models.CharField(max_length=500)),
                ("encrypted_key", models.TextField()),
                ("concurrency", models.IntegerField(default=8)),
                ("fingerprint", models.CharField(default="", max_length=64)),
                ("adjustments", core.fields.JSONTextField(default=dict)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("name", "fingerprint"), name="one_provider_per_name")],
            },
        ),
        migrations.CreateModel(
            name="Reply",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(db_index=True, max_length=64)),
                ("model", models.TextField()),
                ("system", core.fields.JSONTextField(default="")),
                ("prompt", core.fields.JSONTextField()),
                ("text", core.fields.JSONTextField()),
                (
                    "fault",
                    models.CharField(
                        choices=[("cut_off", "Cut Off"), ("refused", "Refused")], default="", max_length=10
                    ),
                ),
                ("seconds", models.FloatField()),
                ("input_tokens", models.IntegerField(null=True)),
                ("output_tokens", models.IntegerField(null=True)),
                ("cost", models.FloatField(null=True)),
                ("is_of_traffic", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="evaluator",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_evaluator_per_name"),
        ),
        migrations.AddConstraint(
            model_name="evaluatorversion",
            constraint=models.UniqueConstraint(fields=("evaluator", "number"), name="one_evaluator_version_per_number"),
        ),
    ]
