import django.utils.timezone
from django.db import migrations, models

from dashboard.models.fields import EncryptedJSONField, new_id


def _number():
    return "id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")


def _token():
    return "id", models.CharField(default=new_id, max_length=32, primary_key=True, serialize=False)


def _created_at():
    return "created_at", models.DateTimeField(default=django.utils.timezone.now)


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0002_history")]

    operations = [
        migrations.AddField("session", "job_id", models.CharField(blank=True, max_length=32)),
        migrations.AddField("session", "teaching", models.BooleanField(default=False)),
        migrations.CreateModel("Skill", [_number(), ("key", models.CharField(max_length=64, unique=True)), _created_at()]),
        migrations.CreateModel(
            "SkillVersion",
            [
                _number(),
                ("skill", models.ForeignKey("dashboard.skill", models.CASCADE, db_index=False, related_name="versions")),
                ("number", models.PositiveIntegerField()),
                ("content", models.JSONField()),
                ("origin", models.CharField(max_length=20)),
                ("parent", models.PositiveIntegerField(null=True)),
                ("note", models.TextField(blank=True)),
                ("author", models.CharField(max_length=150)),
                ("session", models.ForeignKey("dashboard.session", models.SET_NULL, null=True, related_name="+")),
                ("baseline_ms", models.PositiveBigIntegerField(default=0)),
                ("baseline_tokens", models.PositiveBigIntegerField(default=0)),
                _created_at(),
            ],
            {"constraints": [models.UniqueConstraint(fields=("skill", "number"), name="versions_are_numbered")]},
        ),
        migrations.CreateModel(
            "Release",
            [
                _token(),
                ("version", models.ForeignKey("dashboard.skillversion", models.CASCADE, related_name="releases")),
                ("released_by", models.CharField(max_length=150)),
                ("rules", models.JSONField(default=list)),
                ("rules_until", models.DateTimeField(null=True)),
                _created_at(),
            ],
        ),
        migrations.AddField(
            "skill", "active", models.ForeignKey("dashboard.release", models.SET_NULL, null=True, related_name="+")
        ),
        migrations.CreateModel(
            "SkillJob",
            [
                _token(),
                ("skill", models.ForeignKey("dashboard.skill", models.CASCADE, related_name="jobs")),
                ("release", models.ForeignKey("dashboard.release", models.CASCADE, related_name="+")),
                ("session", models.ForeignKey("dashboard.session", models.SET_NULL, null=True, related_name="skill_jobs")),
                ("started_by", models.CharField(max_length=150)),
                ("file_name", models.CharField(blank=True, max_length=200)),
                ("notes", models.JSONField(default=list)),
                ("options", models.JSONField(default=dict)),
                ("sensitive", models.JSONField(default=list)),
                _created_at(),
            ],
        ),
        migrations.CreateModel(
            "SkillRun",
            [
                _token(),
                ("job", models.ForeignKey("dashboard.skilljob", models.CASCADE, db_index=False, related_name="runs")),
                ("row", models.PositiveIntegerField(null=True)),
                ("version", models.ForeignKey("dashboard.skillversion", models.CASCADE, null=True, related_name="+")),
                ("state", models.CharField(max_length=10)),
                ("error", models.TextField(blank=True)),
                ("given", EncryptedJSONField(default=dict)),
                ("progress", EncryptedJSONField(default=dict)),
                ("milliseconds", models.PositiveBigIntegerField(default=0)),
                ("tokens", models.PositiveBigIntegerField(default=0)),
                ("repairs", models.PositiveIntegerField(default=0)),
            ],
            {"indexes": [models.Index(fields=["job", "state", "row"], name="runs_by_state")]},
        ),
    ]
