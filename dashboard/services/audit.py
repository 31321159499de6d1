"""The audit record: what was sent, what was denied, and who changed what."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Literal
from urllib.parse import urlsplit

from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Concat
from django.utils import timezone
from pydantic import BaseModel, Field

from agentcore.errors import Blocked
from agentcore.text import clean, shorten
from dashboard.access import Principal
from dashboard.lib import caseless, sql
from dashboard.models import Approval, AuditEntry
from dashboard.services.records import audit_chain, changes, releases

_OfSessions = Literal["write", "approval", "denial", "takeover"]
Kind = Literal[_OfSessions, "rule", "secret", "profile", "people", "token", "skill", "schedule", "session", "settings"]


def record(who: Principal | str, kind: Kind, summary: str, session_id: str = "", **details: str) -> None:
    """Add an entry. Call it in the change's transaction, and before a session that it names is deleted.

    On PostgreSQL the entry is stored as the transaction commits, so the transaction itself cannot read it.
    """
    about = session_id and sql.first_row("SELECT title, started_by FROM dashboard_session WHERE id = %s", session_id)
    title, started_by = about or ("", "")
    actor = who if isinstance(who, str) else who.name
    session = {"session_id": session_id, "session_title": title, "started_by": started_by}
    audit_chain.append(kind=kind, actor=actor, summary=summary, **session, **details)


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def as_lines(names: Iterable[str]) -> str:
    """Names as an entry's `approvers`."""
    return "\n".join(dict.fromkeys(" ".join(name.split()) for name in names))


def follow(session_id: str, kind: str, data: dict[str, Any]) -> None:
    """Add the audit entry for a session's event, if it needs one, or add a write's answer to its entry."""
    if kind == "write":
        _note_write(session_id, data)
    elif kind == "write_answer" and data["write_id"]:
        answer = {
            "answered": str(data["status"] or "Replied"),
            "unknown": f"Unknown: no answer came ({data['failure']})",
            "not sent": f"Not sent. {data['failure']}",
        }[changes.outcome_of(data)]
        audit_chain.add_answer(session_id, data["write_id"], answer)
    elif kind == "background_write":
        summary, answer = f"{data['method']} {data['url']}", str(data["status"] or data["failure"])
        by = "the gate, as background traffic" if data["kind"] == "background" else f"the gate, as a {data['kind']}"
        code = data["kind"].replace(" ", "_")
        record(by, "write", summary, session_id, site=_host(data["url"]), answer=answer, code=code)
    elif kind == "approval" and data["status"] != "pending":
        _note_decision(session_id, data)
    elif kind == "step" and data["operator"]:
        record(data["operator"], "takeover", "Handed the controls back", session_id, answer=data["result"])
    elif kind == "step" and data["exit_code"] == Blocked.exit_code and not data["denied"]:  # a card has its own entry
        reason = shorten(data["result"], 500)
        record("the gate", "denial", data["summary"], session_id, answer=reason, site=_host(data["url"]))


def _note_write(session_id: str, data: dict[str, Any]) -> None:
    release = releases.of_write(data)
    details = {"site": _host(data["url"]), "grant_id": release.grant_id, "approvers": as_lines(release.people)}
    details |= {name: data.get(name) or "" for name in ("write_id", "approval_id", "code")}
    record(release.words, "write", f"{data['method']} {data['url']}", session_id, **details)


def _note_decision(session_id: str, data: dict[str, Any]) -> None:
    """Record every answer to a card, whatever comes of it, with all the card's calls."""
    approval = sql.get(Approval, data["approval_id"])
    assert approval
    if data["status"] == "withdrawn" and not approval.votes:  # nobody had answered it
        return
    question, action = approval.question, approval.question["action"]
    requests = question.get("requests") or list(filter(None, [question["request"]]))
    summary = "\n".join(f"{each['method']} {each['url']}" for each in requests) or action["summary"]
    site = _host(requests[0]["url"] if requests else action["page_url"])
    details = {"answer": data["note"], "site": site, "approval_id": approval.pk}
    if data["status"] == "approved":
        details |= {"code": "read" if approval.effect == "read" else approval.scope}
        details |= {"approvers": as_lines(releases.approvers(approval))}
        record(data["by"], "approval", summary, session_id, **details)
    else:
        by = "the gate" if data["status"] in ("void", "withdrawn") else data["by"] or "nobody"
        record(by, "denial", summary, session_id, code=data["status"], **details)


class Filters(BaseModel, str_strip_whitespace=True):
    """`since` and `until` are days in UTC, both included. Either of them replaces `days`, where 0 means all.

    `actor` is part of any name in an entry. `approver` is the whole name of somebody who approved or granted it.
    """

    q: str = Field("", max_length=200)
    kind: Kind | None = None
    actor: str = Field("", max_length=200)
    approver: str = Field("", max_length=200)
    session: str = Field("", max_length=32)
    days: int = Field(7, ge=0, le=36_500)
    since: date | None = None
    until: date | None = None


def _any_contains(columns: tuple[str, ...], text: str) -> Q:
    return Q(*(caseless.contains(column, text) for column in columns), _connector=Q.OR)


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
        rows = rows.filter(_any_contains(("actor", "started_by", "approvers"), actor))
    if approver := as_lines([clean(filters.approver)]):
        lines = Concat(Value("\n"), "approvers", Value("\n"), output_field=TextField())
        rows = rows.alias(lines=lines).filter(caseless.contains("lines", f"\n{approver}\n"))
    if filters.session:
        rows = rows.filter(session_id=clean(filters.session))
    for word in clean(filters.q).split():
        rows = rows.filter(_any_contains(("summary", "answer", "site", "session_title"), word))
    return rows
