"""Chains the audit entries that exist, after adding those of past approvals.

The hashes are a frozen copy of services/records/audit_chain.py's. Only the key and the folder come from the settings.
"""

import hmac
import json
import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from django.db import connection, migrations, transaction
from django.db.models import F
from django.utils import timezone

from dashboard.config import load_config

_OF_THE_CHAIN = ("id", "link", "hash", "answer_link", "answer_hash")
_UNSTORABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
_BATCH = 1000


def _host(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "")[:300]
    except ValueError:
        return ""


def _add_approvals(apps: Any) -> None:
    """Add an entry for each approval of a request. Until now, only the write that followed had one."""
    Entry, Approval, Session = (apps.get_model("dashboard", name) for name in ("AuditEntry", "Approval", "Session"))
    by_person = Entry.objects.filter(kind="write").exclude(actor__startswith="the ").exclude(actor__contains=", ")
    by_person.update(approvers=F("actor"))
    Entry.objects.filter(kind="approval").update(approvers=F("actor"))

    kept = ("actor", "approvers", "summary", "site", "session_id", "session_title", "started_by", "created_at")
    without_card = by_person.exclude(session_id__in=Session.objects.values("pk")).values(*kept)
    entries = [Entry(kind="approval", **write) for write in without_card]
    for approval in Approval.objects.filter(status__in=("approved", "void")).select_related("session").iterator():
        question, session = approval.question, approval.session
        if requests := question.get("requests") or list(filter(None, [question["request"]])):
            entry = Entry(
                kind="approval",
                actor=approval.decided_by,
                approvers=approval.decided_by,
                summary="\n".join(f"{each['method']} {each['url']}" for each in requests),
                answer=approval.note,
                site=_host(requests[0]["url"]),
                session_id=session.pk,
                session_title=session.title,
                started_by=session.started_by,
                code="read" if approval.effect == "read" else approval.scope,
                approval_id=approval.pk,
                created_at=approval.decided_at or approval.created_at,
            )
            entries.append(entry)
    Entry.objects.bulk_create(sorted(entries, key=lambda each: each.created_at), batch_size=500)


def _canonical(value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="milliseconds")
    return _UNSTORABLE.sub("\ufffd", str(value))


def _content(row: dict[str, Any]) -> dict[str, str]:
    left_out = (*_OF_THE_CHAIN, "answer") if row.get("answer_link") else _OF_THE_CHAIN
    return {name: _canonical(value) for name, value in row.items() if name not in left_out and value != ""}


def _note_beginning(began: str) -> None:
    with (load_config().folder / "audit.began").open("a") as file:
        file.write(f"{began}\n")


def begin_chain(apps: Any) -> None:
    """Chain the entries that exist. Only a migration may: at any other time it would vouch for what was edited."""
    key = hmac.digest(load_config().key("vault").encode(), b"the audit record", "sha256")

    def digest(*parts: object) -> str:
        return hmac.digest(key, json.dumps(parts, sort_keys=True).encode(), "sha256").hex()

    entries = apps.get_model("dashboard", "AuditEntry").objects.order_by("pk")
    began, link, last = f"{timezone.now():%Y-%m-%d %H:%M}", 0, 0
    seal = digest("seal", began, link, "")
    while rows := list(entries.filter(pk__gt=last).values()[:_BATCH]):
        links = []
        for row in rows:
            link, last = link + 1, row["id"]
            links.append((link, link_hash := digest("entry", seal, link, _content(row)), last))
            seal = digest("seal", began, link, link_hash)
        with connection.cursor() as cursor:
            cursor.executemany("UPDATE dashboard_auditentry SET link = %s, hash = %s WHERE id = %s", links)
    apps.get_model("dashboard", "AuditHead").objects.create(pk=1, began=began, link=link, seal=seal)
    if not load_config().clustered:  # whose processes share no folder
        transaction.on_commit(lambda: _note_beginning(began), robust=True)


def _chain_the_past(apps: Any, schema_editor: Any) -> None:
    _add_approvals(apps)
    begin_chain(apps)


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0011_company")]
    operations = [migrations.RunPython(_chain_the_past, migrations.RunPython.noop)]
