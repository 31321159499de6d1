"""Appends to a session's log, and keeps the session's summary in step with it."""

from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from pydantic import TypeAdapter

from agentcore import events
from agentcore.errors import Superseded
from agentcore.text import clean, map_strings, shorten
from dashboard import bus
from dashboard.models import Event, Session, Step
from dashboard.services.sql import first_row

_REPLAYED: TypeAdapter[events.Event] = TypeAdapter(events.Message | events.StateChanged | events.Step | events.Result)


@transaction.atomic
def append(session_id: str, event: dict[str, Any], epoch: int | None = None, **summary: Any) -> None:
    """With an `epoch`, only the session's present owner succeeds."""
    data = map_strings(event, clean)
    kind, now = data.pop("type"), timezone.now()
    # Writing first takes the row's lock.
    first_row("UPDATE dashboard_session SET last_seq = last_seq + 1 WHERE id = %s", session_id)
    current = first_row("SELECT epoch, last_seq, title FROM dashboard_session WHERE id = %s", session_id)
    if current is None or epoch not in (None, current[0]):
        raise Superseded
    _, seq, title = current
    summary |= _summarise(kind, data, titled=bool(title))
    Session.objects.filter(pk=session_id).update(updated_at=now, **summary)
    stored = Event.objects.create(session_id=session_id, seq=seq, type=kind, data=data, at=now)
    if kind == "step":
        Step.objects.create(session_id=session_id, number=data["step"], event=stored)
    bus.wake(bus.events_of(session_id))


def _summarise(kind: str, data: dict[str, Any], *, titled: bool) -> dict[str, Any]:
    if kind == "state":
        return {"state": data["state"], "reason": data["reason"]}
    if kind == "message" and not titled:
        return {"title": shorten(" ".join(data["text"].split()), 200)}
    if kind == "result":
        return {"last_step": shorten(" ".join(data["output"].replace("**", "").split()), 300)}
    if kind == "step":
        shown = {name: data[name] for name in ("url", "picture") if data[name]}
        return {"step_count": data["step"], "last_step": shorten(data["summary"], 300), **shown, **_totals(data)}
    return {}


def _totals(step: dict[str, Any]) -> dict[str, Any]:
    added = {name: step[name] for name in ("model_ms", "browser_ms")} | (step["usage"] or {})
    totals: dict[str, Any] = {name: F(name) + amount for name, amount in added.items() if amount}
    if step["source"] == "agent":
        totals["cost"] = None if step["cost"] is None else F("cost") + step["cost"]
    return totals


def after(session_id: str, seq: int, limit: int) -> list[Event]:
    return list(Event.objects.filter(session_id=session_id, seq__gt=seq).order_by("seq")[:limit])


def past(session_id: str) -> list[events.Event]:
    """What a new owner needs to go on. A step that was cut short keeps its number."""
    rows = Event.objects.filter(session_id=session_id).order_by("seq")
    kept = rows.filter(type__in=("message", "state", "step", "result"))
    replayed = [_REPLAYED.validate_python({"type": row.type, **row.data}) for row in kept]
    if begun := rows.filter(type__in=("thought", "action")).last():
        replayed.append(events.Thought(step=begun.data["step"], text=""))
    return replayed
