"""The JSON of approvals, allowances, traces and executions."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any

from agentcore.security.gate.allowances.lines import as_json_number
from dashboard.models import Approval, Event, Execution, Session
from dashboard.presenters import handed_files
from dashboard.services import votes
from dashboard.services.allowances.usage import LineUsage, Usage
from dashboard.services.records import changes, pictures
from dashboard.services.sessions import undecidable
from dashboard.services.team.sharing import Directory


def approval(row: Approval) -> dict[str, Any]:
    question = row.card
    return {
        "id": row.id,
        "session_id": row.session_id,
        "status": row.status,
        **question.model_dump(mode="json"),
        **votes.tally(row).as_json(),
        "scope": row.scope,
        "effect": row.effect,
        "note": row.note,
        "decided_by": row.decided_by or None,
        "decided_at": row.decided_at,
        "created_at": row.created_at,
        "expires_at": row.expires_at,
    }


def _line(usage: LineUsage) -> dict[str, Any]:
    line: dict[str, Any] = usage.line.model_dump(mode="json") | {"used": usage.used, "left": usage.left}
    if usage.total_left is not None:
        line["total"] |= {"used": as_json_number(usage.total_used), "left": as_json_number(usage.total_left)}
    return line


def allowance(usage: Usage, directory: Directory) -> dict[str, Any]:
    row = usage.allowance
    names = ("id", "title", "period", "granted_by", "created_at", "expires_at", "used_at", "revoked_at")
    return {
        **{name: getattr(row, name) for name in names},
        "state": usage.state,
        "lines": list(map(_line, usage.lines)),
        "used": usage.used,
        "left": usage.left,
        "agreed_by": [each["name"] for each in row.all_votes],
        "revoked_by": row.revoked_by or None,
        "session_id": row.only_in_id,
        "shared_with": [directory.present[key] for key in row.shared_with if key in directory.present],
    }


def steps(session: Session, numbers: list[int]) -> list[dict[str, Any]]:
    rows = session.steps.select_related("event").filter(number__in=numbers).order_by("number")
    return [step.as_json() for step in rows]


def answers_by_write(events: Iterable[Event]) -> dict[str, Any]:
    return {each.data["write_id"]: each.data for each in events if each.type == "write_answer"}


def asked_entry(asked: Approval) -> dict[str, Any]:
    request = asked.question["request"]
    what = f"{request['method']} {request['url']}" if request else asked.question["action"]["summary"]
    entry = {"what": what, "outcome": asked.status, "by": asked.decided_by, "note": asked.note}
    return entry | {"approval_id": asked.pk, "code": asked.question.get("code", "")}


def gate_record(
    events: Iterable[Event], asked: Mapping[str, dict[str, Any]], answers: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """What the gate asked and released among those events, and who decided. `asked` has each card's `asked_entry`."""
    entries = []
    for event in events:
        data = event.data
        if event.type == "approval" and data["status"] == "pending" and data["approval_id"] in asked:
            entries.append(asked[data["approval_id"]])
        elif event.type == "write":
            answer = answers.get(data.get("write_id"), {})
            status, fate = answer.get("status"), changes.fate_in_words(changes.outcome_of(answer), answer.get("status"))
            entry = _call_entry(data, "released", data["released_by"], answer.get("failure", ""))
            entries.append(entry | {"status": status, "fate": fate})
        elif event.type == "verdict":
            outcome, by = ("passed", "a known read") if data["verdict"] == "pass" else ("denied", "the gate")
            entries.append(_call_entry(data, outcome, by))
    return entries


def _call_entry(data: dict[str, Any], outcome: str, by: str, note: str = "") -> dict[str, Any]:
    entry = {"what": f"{data['method']} {data['url']}", "outcome": outcome, "by": by, "note": note}
    return entry | {"code": data.get("code", ""), **{name: data.get(name) for name in ("permit_id", "allowance_id")}}


def summary(session: Session) -> dict[str, Any]:
    names = ("title", "state", "reason", "policy", "scripted", "started_by", "created_at", "url", "step_count")
    return {"session_id": session.id, **{name: getattr(session, name) for name in names}}


def chat_reply(session: Session) -> dict[str, Any]:
    """The answer of /v1/chat for a session that is not running."""
    reply: dict[str, Any] = {"session_id": session.id}
    pending = session.approvals.filter(status="pending").order_by("created_at").first()
    if pending or session.needs_someone:
        reply |= {"status": "needs_input", "reason": pending.question["reason"] if pending else session.reason}
        if pending:
            reply["approval_id"] = pending.id
        if pending and pending.quorum:
            reply |= votes.tally(pending).as_json()
        if pending and (warning := undecidable.warning_for(session)):
            reply["warning"] = warning
        if picture := pictures.read(session.id, pending.question["action"]["picture"] if pending else session.picture):
            reply["screenshot"] = base64.b64encode(picture).decode()
        return reply
    if session.state != "completed":
        return reply | {"status": "failed", "reason": session.reason or "The session has no task."}
    event = session.events.filter(type="result").latest("seq")
    result, files = event.data, handed_files.for_api(event)
    data = {} if result["data"] is None else {"data": result["data"]}
    return reply | {"status": "completed", "output": result["output"], "files": files, **data}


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
