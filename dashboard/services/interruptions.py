"""What the log knows about a tenancy that was cut short: the writes in doubt, and the page to go back to."""

import re
from typing import Any

from agentcore.events import Notice, StateChanged
from agentcore.text import shorten
from dashboard.models import Event, Session
from dashboard.services import approvals, log

_MOST_LISTED = 5
_MASK = re.compile(r"[•…]|\{\{")  # where the log's address differs from the real one
_NOTICE = "Interrupted. "


def _events(session_id: str, after: int, *types: str) -> list[tuple[str, dict[str, Any]]]:
    found = Event.objects.filter(session_id=session_id, seq__gt=after, type__in=types)
    return list(found.order_by("seq").values_list("type", "data"))


def writes_in_doubt(session_id: str, after: int) -> list[str]:
    """Those that were released and got no answer, unless the session had already gone on from there."""
    awaited: dict[str, dict[str, Any]] = {}
    hopeless: set[str] = set()  # no answer will come, and the next action shows that it was not waited for
    for kind, data in _events(session_id, after, "write", "write_answer", "action", "result"):
        write_id = data.get("write_id", "")
        if kind == "write":
            awaited[write_id] = data
            if data["method"] == "WEBSOCKET":
                hopeless.add(write_id)
        elif kind != "write_answer":
            awaited = {each: write for each, write in awaited.items() if each not in hopeless}
        elif data["status"] is None and data["sent"] and not data.get("replied"):
            hopeless.add(write_id)
        else:
            awaited.pop(write_id, None)
    return [f"{write['method']} {shorten(write['url'], 200)}" for write in awaited.values()]


def _account(cause: str, in_doubt: list[str]) -> str:
    lines = [f"{cause} Nothing that was waiting for approval was sent."]
    if in_doubt:
        these = "this write" if len(in_doubt) == 1 else f"these {len(in_doubt)} writes"
        lines.append(f"It is not known whether {these} took effect. Check on the site before anything is sent again:")
        lines += in_doubt[-_MOST_LISTED:]
    return "\n".join(lines)


def record(session: Session, cause: str, after: int) -> None:
    """The caller has fenced the last owner off. `after` is the last event before its tenancy."""
    in_doubt, was_asking = writes_in_doubt(session.pk, after), session.pending_approvals
    approvals.close_pending(session.approvals.all(), "withdrawn", "", cause)
    for unused in session.approvals.filter(status="approved", used_at=None).values_list("pk", flat=True):
        approvals.void(unused, cause)
    if session.state in ("running", "paused"):
        log.append(session.pk, StateChanged(state="interrupted", reason=_account(cause, in_doubt)).model_dump())
    elif in_doubt or was_asking:
        log.append(session.pk, Notice(kind="info", text=_NOTICE + _account(cause, in_doubt)).model_dump())


def latest(session_id: str) -> str:
    """The account of the interruption, if nothing has happened since."""
    event = Event.objects.filter(session_id=session_id).order_by("seq").last()
    if event and event.type == "state" and event.data["state"] == "interrupted":
        return str(event.data["reason"])
    text = event.data["text"] if event and event.type == "notice" else ""
    return text.removeprefix(_NOTICE) if text.startswith(_NOTICE) else ""


def page_to_return_to(session_id: str, after: int, address: str | None) -> str | None:
    """`address` is None if only the log can tell, and so is the result if that cannot either.

    A page that is the answer to a write is passed over for the one before it: loading it could send the write again.
    """
    visited: list[str] = []
    written: set[str] = set()
    for kind, data in _events(session_id, after, "step", "write"):
        if kind == "step":
            visited.append(data["url"])
        elif data["method"] == "GET" or data["url"] not in (each.partition("#")[0] for each in visited):
            written.add(data["url"])
    masked = tuple(url[: found.start()] for url in written if (found := _MASK.search(url)))
    pages = visited if address is None else [*visited, address]
    harmless = (each for each in reversed(pages) if not (each.partition("#")[0] in written or each.startswith(masked)))
    return next(harmless, "" if pages else None)
