import ipaddress
import re
import unicodedata
from urllib.parse import unquote_plus, urlsplit

import django.utils.timezone
from django.db import migrations, models

_BATCH = 5000
# A frozen copy of how History made its search terms, so that changes to the application cannot change this migration.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"(?=([{_UNSPACED}]{{1,2}}))|((?:(?![{_UNSPACED}])[^\W_])+)")
_DEFAULT_PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443}


def _words_in(text, most=400):
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text[:50_000].casefold()))
    found = (pair or word[:40] for pair, word in _WORD.findall(unicodedata.normalize("NFC", plain)))
    return list(dict.fromkeys(found))[:most]


def _terms_of_address(url):
    try:
        parts = urlsplit(url)
        if parts.scheme not in _DEFAULT_PORTS or not parts.hostname:
            return []
        host, port = parts.hostname.rstrip("."), parts.port or _DEFAULT_PORTS[parts.scheme]
    except ValueError:
        return []
    sites = [host, f"[{host}]:{port}" if ":" in host else f"{host}:{port}"]
    try:
        ipaddress.ip_address(host)
    except ValueError:  # a name, which is also found by its parent domains
        sites += [host.split(".", at)[-1] for at in range(1, host.count("."))]
    return [f"=site {site}"[:300] for site in sites] + _words_in(unquote_plus(url.partition("://")[2]), 30)


def _terms_of(kind, data):
    match kind:
        case "message":
            return _words_in(data["text"])
        case "result":
            return _words_in(f"{data['output']} {data.get('data') or ''}")
        case "state" if data["state"] == "failed":
            return _words_in(data["reason"])
        case "step":
            terms = _terms_of_address(data["url"]) if data["url"] != data.get("url_before") else []
            return [*terms, "=had denial"] if data["exit_code"] == 3 else terms
        case "approval":
            return ["=had approval", "=had denial"] if data["status"] == "denied" else ["=had approval"]
        case "notice" if data["kind"] == "injection":
            return ["=had injection"]
    return []


def take_in_earlier_sessions(apps, schema_editor):
    Session, Event, Term = (apps.get_model("dashboard", name) for name in ("Session", "Event", "Term"))
    Session.objects.update(has_own_folder=True)
    pending = set()

    def index(session_id, terms, at_least=_BATCH):
        pending.update((session_id, term.encode()) for term in terms)
        if len(pending) >= at_least:
            Term.objects.bulk_create([Term(session_id=key, term=term) for key, term in pending], ignore_conflicts=True)
            pending.clear()

    for session_id, title in Session.objects.values_list("pk", "title").iterator():
        index(session_id, _words_in(title))
    told = Event.objects.exclude(type__in=("thought", "action", "write")).values_list("session_id", "type", "data")
    for session_id, kind, data in told.iterator():
        index(session_id, _terms_of(kind, data))
    index("", [], at_least=0)


def _session(related_name):
    return models.ForeignKey("dashboard.session", models.CASCADE, db_index=False, related_name=related_name)


def _id():
    return models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0001_initial")]

    operations = [
        migrations.AddField("session", "owner", models.CharField(blank=True, max_length=100)),
        migrations.AddField("session", "has_own_folder", models.BooleanField(default=False)),
        migrations.AddField("step", "later", models.JSONField(null=True)),
        migrations.AddIndex("session", models.Index(fields=["created_at", "id"], name="sessions_in_order")),
        migrations.AddIndex("session", models.Index(fields=["state", "created_at", "id"], name="sessions_by_state")),
        migrations.AddIndex(
            "session", models.Index(fields=["started_by", "created_at", "id"], name="sessions_by_person")
        ),
        migrations.AddIndex("session", models.Index(fields=["owner", "created_at", "id"], name="sessions_by_owner")),
        migrations.CreateModel(
            "Term",
            [
                ("pk", models.CompositePrimaryKey("session_id", "term", blank=True, editable=False, primary_key=True, serialize=False)),
                ("session", _session("terms")),
                ("term", models.BinaryField()),
            ],
            {"indexes": [models.Index(fields=["term", "session"], name="sessions_by_term")]},
        ),
        migrations.CreateModel(
            "FileClaim",
            [
                ("id", _id()),
                ("session", _session("file_claims")),
                ("name", models.CharField(db_index=True, max_length=80)),
                ("is_picture", models.BooleanField()),
                ("used_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            {
                "indexes": [models.Index(fields=["is_picture", "used_at"], name="pictures_by_age")],
                "constraints": [models.UniqueConstraint(fields=("session", "name"), name="files_are_claimed_once")],
            },
        ),
        migrations.CreateModel(
            "Retention",
            [
                ("id", _id()),
                ("picture_days", models.PositiveIntegerField(null=True)),
                ("session_days", models.PositiveIntegerField(null=True)),
            ],
        ),
        migrations.RunPython(take_in_earlier_sessions, migrations.RunPython.noop),
    ]
