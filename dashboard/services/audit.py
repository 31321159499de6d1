"""The audit record: what was sent, what was denied, and who changed what."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Literal
from urllib.parse import urlsplit

from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import BaseModel, Field

from agentcore.errors import Blocked
from agentcore.text import clean, shorten
from dashboard.access import Principal
from dashboard.lib import sql
from dashboard.models import Approval, AuditEntry
from dashboard.services.records import changes

_OfSessions = Literal["write", "approval", "denial", "takeover"]
Kind = Literal[_OfSessions, "rule", "secret", "profile", "people", "token", "skill", "schedule", "session", "settings"]


def record(who: Principal | str, kind: Kind, summary: str, session_id: str = "", **details: str) -> None:
    """Add an entry. Call it in the change's transaction, and before a session that it names is deleted."""
    about = session_id and sql.first_row("SELECT title, started_by FROM dashboard_session WHERE id = %s", session_id)
    title, started_by = about or ("", "")
    actor = who if isinstance(who, str) else who.name
    session = {"session_id": session_id, "session_title": title, "started_by": started_by}
    sql.insert(AuditEntry, kind=kind, actor=actor, summary=clean(summary), **session, **details)


def _host(url: str) -> str:
    try:
        return shorten(urlsplit(url).hostname or "", 300)
    except ValueError:
        return ""


def follow(session_id: str, kind: str, data: dict[str, Any]) -> None:
    """Add or update the audit entry for a session's event, if it needs one."""
    if kind == "write":
        summary, site = f"{data['method']} {data['url']}", _host(data["url"])
        record(data["released_by"], "write", summary, session_id, site=site, write_id=data["write_id"])
    elif kind == "write_answer" and data["write_id"]:
        answer = {
            "answered": str(data["status"] or "Replied"),
            "unknown": f"Unknown: no answer came ({data['failure']})",
            "not sent": f"Not sent. {data['failure']}",
        }[changes.outcome_of(data)]
        query = "UPDATE dashboard_auditentry SET answer = %s WHERE session_id = %s AND write_id = %s"
        sql.first_row(query, answer, session_id, data["write_id"])
    elif kind == "background_write":
        summary, answer = f"{data['method']} {data['url']}", str(data["status"] or data["failure"])
        by = "the gate, as background traffic" if data["kind"] == "background" else f"the gate, as a {data['kind']}"
        record(by, "write", summary, session_id, site=_host(data["url"]), answer=answer)
    elif kind == "approval" and data["status"] in ("approved", "denied", "expired"):
        _note_decision(session_id, data)
    elif kind == "step" and data["operator"]:
        record(data["operator"], "takeover", "Handed the controls back", session_id, answer=data["result"])
    elif kind == "step" and data["exit_code"] == Blocked.exit_code and not data["denied"]:  # a card has its own entry
        reason = shorten(data["result"], 500)
        record("the gate", "denial", data["summary"], session_id, answer=reason, site=_host(data["url"]))


def _note_decision(session_id: str, data: dict[str, Any]) -> None:
    approval = sql.get(Approval, data["approval_id"])
    assert approval
    request, action, approved = approval.question["request"], approval.question["action"], data["status"] == "approved"
    if approved and request:
        return  # the write that follows names who released it
    summary = f"{request['method']} {request['url']}" if request else action["summary"]
    details = {"answer": data["note"], "site": _host(request["url"] if request else action["page_url"])}
    record(data["by"] or "nobody", "approval" if approved else "denial", summary, session_id, **details)


class Filters(BaseModel, str_strip_whitespace=True):
    """`since` and `until` are days in UTC, both included. Either of them replaces `days`, where 0 means all."""

    q: str = Field("", max_length=200)
    kind: Kind | None = None
    actor: str = Field("", max_length=200)
    session: str = Field("", max_length=32)
    days: int = Field(7, ge=0, le=36_500)
    since: date | None = None
    until: date | None = None


def matching(filters: Filters) -> QuerySet[AuditEntry]:
    rows = AuditEntry.objects.all()
    if filters.since:
        rows = rows.filter(created_at__gte=datetime.combine(filters.since, time.min, UTC))
    if filters.until:
        rows = rows.filter(created_at__lte=datetime.combine(filters.until, time.max, UTC))
    if filters.days and not (filters.since or filters.until):
        rows = rows.filter(created_at__gte=timezone.now() - timedelta(days=filters.days))
    if filters.kind:
        rows = rows.filter(kind=filters.kind)
    if actor := clean(filters.actor):
        rows = rows.filter(Q(actor__icontains=actor) | Q(started_by__icontains=actor))
    if filters.session:
        rows = rows.filter(session_id=clean(filters.session))
    for word in clean(filters.q).split():
        columns = ("summary", "answer", "site", "session_title")
        rows = rows.filter(Q(*((f"{column}__icontains", word) for column in columns), _connector=Q.OR))
    return rows
