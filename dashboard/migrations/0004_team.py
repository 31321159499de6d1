from urllib.parse import urlsplit

import dashboard.models.fields
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


def give_roles_and_owners(apps, schema_editor):
    """Everybody keeps what they could do: what all could use is shared with everyone, and is the admins' to change."""
    User, Group = apps.get_model("auth", "User"), apps.get_model("auth", "Group")
    Profile, Secret, Session = (apps.get_model("dashboard", name) for name in ("Profile", "Secret", "Session"))
    groups = {role: Group.objects.get_or_create(name=role)[0] for role in ("viewer", "operator", "admin")}
    keys = {"API token": "api-token", "terminal": "terminal"}
    for user in User.objects.all():
        user.groups.add(groups["admin" if user.is_superuser else "operator"])
        keys[user.username] = f"user-{user.pk}"
    for name, key in keys.items():
        Session.objects.filter(owner="", started_by=name).update(owner=key)
        Profile.objects.filter(key=f"own:{key}").update(owner=key)
    Profile.objects.filter(key__startswith="name:").update(shared_with=["everyone"])
    Secret.objects.update(shared_with=["everyone"])


def _host(url):
    try:
        return (urlsplit(url).hostname or "")[:300]
    except ValueError:
        return ""


def _earlier_entries(apps):
    Approval, Event = apps.get_model("dashboard", "Approval"), apps.get_model("dashboard", "Event")
    about = ("session_id", "session__title", "session__started_by")
    for *session, at, data in Event.objects.filter(type="write").values_list(*about, "at", "data").iterator():
        yield session, at, "write", data["released_by"], f"{data['method']} {data['url']}", "", data["url"]
    by_hand = Event.objects.filter(type="step", data__source="operator")
    for *session, at, data in by_hand.values_list(*about, "at", "data").iterator():
        operator = data["summary"].removesuffix(" took the controls")
        yield session, at, "takeover", operator, "Took the controls", data["result"], data["url"]
    denied = Approval.objects.filter(status__in=("denied", "expired")).exclude(decided_at=None)
    for *session, at, by, note, question in denied.values_list(
        *about, "decided_at", "decided_by", "note", "question"
    ).iterator():
        request, action = question.get("request"), question["action"]
        summary = f"{request['method']} {request['url']}" if request else action["summary"]
        yield session, at, "denial", by or "nobody", summary, note, request["url"] if request else action["page_url"]


def audit_the_past(apps, schema_editor):
    AuditEntry = apps.get_model("dashboard", "AuditEntry")
    entries = (
        AuditEntry(
            session_id=session_id,
            session_title=title,
            started_by=started_by,
            created_at=at,
            kind=kind,
            actor=actor,
            summary=summary,
            answer=answer,
            site=_host(url),
        )
        for (session_id, title, started_by), at, kind, actor, summary, answer, url in _earlier_entries(apps)
    )
    AuditEntry.objects.bulk_create(entries, batch_size=500)


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0003_skills"),
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=20)),
                ("actor", models.TextField()),
                ("summary", models.TextField()),
                ("answer", models.TextField(blank=True)),
                ("site", models.CharField(blank=True, max_length=300)),
                ("session_id", models.CharField(blank=True, max_length=32)),
                ("session_title", models.CharField(blank=True, max_length=200)),
                ("started_by", models.CharField(blank=True, max_length=150)),
                ("write_id", models.CharField(blank=True, max_length=32)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=dashboard.models.fields.new_id, max_length=32, primary_key=True, serialize=False
                    ),
                ),
                ("type", models.CharField(max_length=30)),
                ("body", models.TextField()),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("delivered", models.BooleanField(default=False)),
                ("answer", models.CharField(blank=True, max_length=200)),
                ("due_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now, null=True)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Guest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=100)),
            ],
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("role", models.CharField(max_length=10)),
                ("note", models.CharField(blank=True, max_length=150)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="RoleCeiling",
            fields=[
                ("role", models.CharField(max_length=10, primary_key=True, serialize=False)),
                ("ceiling", models.CharField(max_length=10)),
            ],
        ),
        migrations.CreateModel(
            name="SignInAttempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(db_index=True, max_length=64)),
                ("address", models.CharField(db_index=True, max_length=64)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=60)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("ending", models.CharField(max_length=4)),
                ("scopes", models.JSONField()),
                ("ceiling", models.CharField(max_length=10)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("used_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("url", dashboard.models.fields.EncryptedJSONField()),
                ("secret", dashboard.models.fields.EncryptedJSONField()),
            ],
        ),
        migrations.AddField(
            model_name="profile",
            name="ceiling",
            field=models.CharField(default="open", max_length=10),
        ),
        migrations.AddField(
            model_name="profile",
            name="owner",
            field=models.CharField(blank=True, default="", max_length=100),
        ),
        migrations.AddField(
            model_name="profile",
            name="shared_with",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="secret",
            name="owner",
            field=models.CharField(blank=True, default="", max_length=100),
        ),
        migrations.AddField(
            model_name="secret",
            name="shared_with",
            field=models.JSONField(default=list),
        ),
        migrations.AlterField(
            model_name="secret",
            name="name",
            field=models.CharField(max_length=64),
        ),
        migrations.AddConstraint(
            model_name="secret",
            constraint=models.UniqueConstraint(fields=("owner", "name"), name="an_owner_names_a_secret_once"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["session_id", "write_id"], name="audit_by_session"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["kind", "created_at"], name="audit_by_kind"),
        ),
        migrations.AddField(
            model_name="guest",
            name="session",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="guests",
                to="dashboard.session",
            ),
        ),
        migrations.AddField(
            model_name="invitation",
            name="made_by",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="invitation",
            name="user",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="token",
            name="made_by",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddConstraint(
            model_name="guest",
            constraint=models.UniqueConstraint(fields=("session", "key"), name="a_guest_is_listed_once"),
        ),
        migrations.RunPython(give_roles_and_owners, migrations.RunPython.noop),
        migrations.RunPython(audit_the_past, migrations.RunPython.noop),
    ]
