import dashboard.models.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0004_team")]

    operations = [
        migrations.CreateModel(
            name="LastAddress",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="dashboard.session",
                    ),
                ),
                ("url", dashboard.models.fields.EncryptedJSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Node",
            fields=[
                ("name", models.CharField(max_length=200, primary_key=True, serialize=False)),
                ("role", models.CharField(max_length=10)),
                ("version", models.CharField(max_length=50)),
                ("capacity", models.PositiveIntegerField(default=0)),
                ("draining", models.BooleanField(default=False)),
                ("addresses", models.JSONField(default=list)),
                ("port", models.PositiveIntegerField(default=0)),
                ("public_url", models.TextField(blank=True)),
                ("metrics", models.TextField(blank=True)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Routing",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="dashboard.session",
                    ),
                ),
                ("chosen", dashboard.models.fields.EncryptedJSONField()),
            ],
        ),
        migrations.CreateModel(
            name="StoredFile",
            fields=[
                ("name", models.CharField(max_length=300, primary_key=True, serialize=False)),
                ("content", models.BinaryField()),
                ("size", models.PositiveBigIntegerField()),
                ("saved_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Placement",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("worker", models.CharField(blank=True, db_index=True, max_length=200)),
                ("job_id", models.BigIntegerField(null=True)),
                ("place", models.PositiveIntegerField(default=0)),
                ("first_seq", models.PositiveIntegerField(default=0)),
                ("session", models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, to="dashboard.session")),
            ],
        ),
        migrations.CreateModel(
            name="WorkspaceFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.TextField()),
                ("stored_as", models.CharField(max_length=200)),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="dashboard.session",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("session", "path"), name="one_file_a_path")],
            },
        ),
    ]
