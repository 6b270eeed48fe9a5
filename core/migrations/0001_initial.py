from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Listener",
            fields=[
                ("id", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("public", models.BooleanField()),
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
            name="Worker",
            fields=[
                ("id", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("seen_at", models.DateTimeField()),
                ("busy", models.BooleanField(default=False)),
            ],
        ),
    ]
