"""The JSON of approvals, traces and executions."""

import base64
from typing import Any
from urllib.parse import urlencode

from dashboard.models import Approval, Execution, Session
from dashboard.services import pictures

TRACE_VERSION = 1


def approval(row: Approval) -> dict[str, Any]:
    return {
        "id": row.id,
        "session_id": row.session_id,
        "status": row.status,
        **row.question,
        "scope": row.scope,
        "note": row.note,
        "decided_by": row.decided_by or None,
        "decided_at": row.decided_at,
        "created_at": row.created_at,
        "expires_at": row.expires_at,
    }


def steps(session: Session, numbers: list[int] | None = None) -> list[dict[str, Any]]:
    rows = session.steps.select_related("event").order_by("number")
    return [step.event.as_json() for step in (rows if numbers is None else rows.filter(number__in=numbers))]


def trace(session: Session) -> dict[str, Any]:
    return {
        "version": TRACE_VERSION,
        "session_id": session.id,
        "title": session.title,
        "state": session.state,
        "reason": session.reason,
        "policy": session.policy,
        "scripted": session.scripted,
        "started_by": session.started_by,
        "created_at": session.created_at,
        "steps": steps(session),
        "approvals": [approval(each) for each in session.approvals.order_by("created_at")],
        "events": [each.as_json() for each in session.events.exclude(type__in=("thought", "step")).order_by("seq")],
    }


def chat_reply(session: Session) -> dict[str, Any]:
    """For a session that is not running."""
    reply: dict[str, Any] = {"session_id": session.id}
    pending = session.approvals.filter(status="pending").order_by("created_at").first()
    if pending or session.needs_someone:
        reply |= {"status": "needs_input", "reason": pending.question["reason"] if pending else session.reason}
        if pending:
            reply["approval_id"] = pending.id
        if picture := pictures.read(session.id, pending.question["action"]["picture"] if pending else session.picture):
            reply["screenshot"] = base64.b64encode(picture).decode()
        return reply
    if session.state != "completed":
        return reply | {"status": "failed", "reason": session.reason or "The session has no task."}
    result = session.events.filter(type="result").latest("seq").data
    download = f"/v1/sandboxes/{session.id}/filesystem/download?"
    handed = [
        {"name": path.rpartition("/")[2], "url": download + urlencode({"path": path})} for path in result["files"]
    ]
    data = {} if result["data"] is None else {"data": result["data"]}
    return reply | {"status": "completed", "output": result["output"], "files": handed, **data}


def execution(row: Execution) -> dict[str, Any]:
    return {
        "execution_id": row.id,
        "kind": row.kind,
        "commands": [result["cmd"] for result in row.results],
        "success": row.success,
        "duration_ms": row.duration_ms,
        "description": row.description,
        "tags": row.tags,
        "payload_ref": row.id if row.learn else None,
        "created_at": row.created_at,
    }
