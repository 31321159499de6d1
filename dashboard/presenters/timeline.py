"""Events as the HTML of the session page. A fragment replaces the one that has its id, or is added at the end."""

from typing import Any

from django.template.loader import render_to_string

from agentcore import states
from dashboard.lib import sql
from dashboard.models import Approval, Event, Session
from dashboard.presenters import handed_files
from dashboard.presenters.changes import listed
from dashboard.services.records import changes, log, visibility

_ENDINGS = (*states.FINISHED, "interrupted")
_WITHIN_A_STEP = ("thought", "action")  # they change nothing in the session's bar


def fragment(event: Event, session: Session, *, with_changes: bool = True) -> str:
    context: dict[str, Any] = {"session": session, "event": event, "data": event.data}
    if event.type in ("approval", "vote"):
        context["approval"] = sql.get(Approval, event.data["approval_id"])
    if event.type == "result":
        context["files"] = handed_files.listed(event)
    if with_changes and event.type == "state" and event.data["state"] in _ENDINGS:
        writes = changes.writes(session.pk, changes.task_start(session.pk, event.seq), event.seq)
        context |= listed(writes) | {"ends_run": True}
    html = render_to_string(f"dashboard/events/{event.type}.html", context)
    if session.scripted and not session.schedule_id and context.get("writes") and event.data["state"] == "completed":
        return html + render_to_string("demo/offer_place.html", context)
    return html


def events_after(session_id: str, seq: int, limit: int, *, html: bool) -> list[dict[str, Any]]:
    events = log.after(session_id, seq, limit)
    messages = [event.as_json() for event in events]
    if html and events and (session := visibility.marked(session_id)):
        for event, message in zip(events, messages, strict=True):
            message["html"] = fragment(event, session)
        if any(event.type not in _WITHIN_A_STEP for event in events):
            messages[-1]["html"] += render_to_string("dashboard/session_bar.html", {"session": session})
    return messages
