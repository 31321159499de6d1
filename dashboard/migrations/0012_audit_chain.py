"""Chains the audit entries that exist, after adding those of past approvals."""

from typing import Any
from urllib.parse import urlsplit

from django.db import migrations
from django.db.models import F

from dashboard.services.records import audit_chain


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


def _chain_the_past(apps: Any, schema_editor: Any) -> None:
    _add_approvals(apps)
    audit_chain.begin(apps)


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0011_company")]
    operations = [migrations.RunPython(_chain_the_past, migrations.RunPython.noop)]
