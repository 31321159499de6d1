"""Appends to a session's log, and keeps the session's summary in step with it."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.utils import timezone
from pydantic import TypeAdapter

from agentcore import events
from agentcore.errors import Superseded
from agentcore.stored_events import with_facts
from agentcore.text import clean, map_strings, shorten
from dashboard import bus
from dashboard.lib import sql
from dashboard.models import Event, Session, Step
from dashboard.services.records import search, titles, words

_REPLAYED: TypeAdapter[events.Event] = TypeAdapter(events.Message | events.StateChanged | events.Step | events.Result)
# Called in order, in the event's transaction, with the session's id, the event's type and its data. See apps.py.
listeners: list[Callable[[str, str, dict[str, Any]], None]] = []


@transaction.atomic
def append(session_id: str, event: dict[str, Any], epoch: int | None = None, **added: int) -> None:
    """Append an event. With an `epoch`, only the session's current worker succeeds. `added` raises its counters."""
    data = map_strings(event, clean)
    kind, now = data.pop("type"), timezone.now()
    totals = {"last_seq": 1, **added, **(_totals(data) if kind == "step" else {})}
    # Writing first takes the row's lock. A wrong epoch rolls it back.
    current = sql.update(Session, session_id, _summary(kind, data) | {"updated_at": now}, totals, "epoch, last_seq")
    if current is None or epoch not in (None, current[0]):
        raise Superseded
    event_id = sql.insert(Event, session_id=session_id, seq=current[1], type=kind, data=data, at=now)
    if kind == "step":
        sql.insert(Step, session_id=session_id, number=data["step"], event_id=event_id)
    elif kind == "message":
        Session.objects.filter(pk=session_id, title="").update(title=shorten(" ".join(data["text"].split()), 200))
    titles.follow(session_id, kind, data)
    search.index(session_id, words.terms_of(kind, data))
    for listener in listeners:
        listener(session_id, kind, data)
    bus.wake(bus.events_of(session_id))


def _summary(kind: str, data: dict[str, Any]) -> dict[str, Any]:
    if kind == "state":
        lesson = {"teaching": False} if data["state"] == "interrupted" else {}
        return {"state": data["state"], "reason": data["reason"], **lesson}
    if kind == "lesson":
        return {"teaching": data["state"] == "started"}
    if kind == "message":
        return {"job_id": ""}
    if kind == "result":
        return {"last_step": shorten(" ".join(data["output"].replace("**", "").split()), 300)}
    if kind == "step":
        shown = {name: data[name] for name in ("url", "picture") if data[name]}
        unpriced = {"cost": None} if data["source"] == "agent" and data["cost"] is None else {}
        # A step that runs a skill is recorded after the skill's own, which have higher numbers.
        count = {} if any(action["tool"] == "run_skill" for action in data["actions"]) else {"step_count": data["step"]}
        return {"last_step": shorten(data["summary"], 300), **count, **shown, **unpriced}
    return {}


def _totals(step: dict[str, Any]) -> dict[str, float]:
    amounts = {name: step[name] for name in ("model_ms", "browser_ms", "cost")}
    for usage in filter(None, (step["usage"], step["security_usage"])):
        amounts |= {name: amounts.get(name, 0) + count for name, count in usage.items()}
    if security := step["security_usage"]:
        amounts["security_tokens"] = security["input_tokens"] + security["output_tokens"]
    return {name: amount for name, amount in amounts.items() if amount}


@transaction.atomic
def amend(session_id: str, number: int, fields: dict[str, Any]) -> None:
    if step := Step.objects.select_for_update().filter(session_id=session_id, number=number).first():
        step.later = (step.later or {}) | map_strings(fields, clean)
        step.save(update_fields=["later"])
    if picture := fields.get("picture"):
        Session.objects.filter(pk=session_id).update(picture=picture)


def after(session_id: str, seq: int, limit: int) -> list[Event]:
    newer = "SELECT * FROM dashboard_event WHERE session_id = %s AND seq > %s ORDER BY seq LIMIT %s"
    return list(Event.objects.raw(newer, [session_id, seq, limit]))


def past(session_id: str) -> list[events.Event]:
    """The events that a new worker needs to resume the session. A step that was cut short keeps its number."""
    rows = Event.objects.filter(session_id=session_id).order_by("seq")
    kept = rows.filter(type__in=("message", "state", "step", "result"))
    replayed = [_REPLAYED.validate_python({"type": row.type, **with_facts(row.type, row.data)}) for row in kept]
    if begun := rows.filter(type__in=("thought", "action")).last():
        replayed.append(events.Thought(step=begun.data["step"], text=""))
    return replayed
