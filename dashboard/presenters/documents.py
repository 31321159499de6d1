"""The JSON of approvals, allowances, traces and executions."""

import base64
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from agentcore.security.gate.allowances.lines import as_json_number
from dashboard.models import Approval, Event, Execution, Session
from dashboard.presenters import handed_files
from dashboard.services import votes
from dashboard.services.allowances.usage import LineUsage, Usage
from dashboard.services.records import changes, pictures
from dashboard.services.sessions import undecidable
from dashboard.services.team.sharing import Directory

TRACE_VERSION = 1
_TOTALS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "security_tokens", "cost")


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


def gate_record(
    events: Sequence[Event], approvals: Mapping[str, Approval], answers: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """What the gate asked and released among those events, and who decided."""
    entries = []
    for event in events:
        data = event.data
        if event.type == "approval" and data["status"] == "pending" and (asked := approvals.get(data["approval_id"])):
            request = asked.question["request"]
            what = f"{request['method']} {request['url']}" if request else asked.question["action"]["summary"]
            entry = {"what": what, "outcome": asked.status, "by": asked.decided_by, "note": asked.note}
            entries.append(entry | {"approval_id": asked.pk, "code": asked.question.get("code", "")})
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


def trace(session: Session) -> dict[str, Any]:
    events = list(session.events.exclude(type__in=("thought", "step")).order_by("seq"))
    approvals = {each.pk: each for each in session.approvals.order_by("created_at")}
    rows = list(session.steps.select_related("event").order_by("event__seq"))
    places, recorded, whole = [row.event.seq for row in rows], {row.number for row in rows}, []
    of_step: dict[int, list[Event]] = defaultdict(list)
    for event in events:
        following = bisect(places, event.seq)
        if event.data.get("step") in recorded:
            of_step[event.data["step"]].append(event)
        elif following < len(rows):
            of_step[rows[following].number].append(event)
    by_write = answers_by_write(events)
    for row in rows:
        step = row.as_json()
        step["gate"] = gate_record(of_step[row.number], approvals, by_write)
        step["model_calls"] = pictures.transcript(session.pk, step.pop("transcript", ""))
        whole.append(step)
    return {
        "version": TRACE_VERSION,
        **summary(session),
        "usage": {name: getattr(session, name) for name in _TOTALS},
        "steps": sorted(whole, key=lambda step: step["step"]),
        "approvals": list(map(approval, approvals.values())),
        "events": [each.as_json() for each in events],
    }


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
