"""What a session has changed: each write that it released, and what became of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from django.db.models import Case, OuterRef, Q, Subquery, When

from dashboard.models import Event

Outcome = Literal["answered", "unknown", "not sent"]
_WRITES_AT_ONCE = 50


@dataclass(frozen=True)
class Write:
    at: datetime
    step: int | None
    action: str
    method: str
    url: str
    changes: list[dict[str, str]]
    released_by: str
    outcome: Outcome
    status: int | None
    code: str
    approval_id: str | None
    write_id: str
    fingerprints: list[str]
    allowance_id: str | None = None

    @property
    def fate(self) -> str:
        return fate_in_words(self.outcome, self.status)


def outcome_of(answer: dict[str, Any] | None) -> Outcome:
    """Classify a write's answer. A network error is "unknown": the site may already have acted."""
    if answer and not answer["sent"]:
        return "not sent"
    return "answered" if answer and (answer["status"] or answer.get("replied")) else "unknown"


def fate_in_words(outcome: Outcome, status: int | None) -> str:
    if outcome == "answered":
        return f"The site answered {status}." if status else "The site replied."
    return "It was not sent." if outcome == "not sent" else "No answer came, so it may or may not have taken effect."


def task_start(session_id: str, before: int | None = None) -> int:
    """The number of the event with which the latest task or skill run began, or 0."""
    events = Event.objects.filter(session_id=session_id).order_by("-seq")
    events = events if before is None else events.filter(seq__lt=before)
    asked = events.filter(type="message", data__starts_task=True).values_list("seq", flat=True).first()
    ended = events.filter(type="state", data__state="completed").values_list("seq", flat=True).first()
    return max(asked or 0, ended or 0)


def writes(session_id: str, after: int = 0, before: int | None = None) -> list[Write]:
    return list(each_write(session_id, after, before))


def each_write(session_id: str, after: int = 0, before: int | None = None, most: int | None = None) -> Iterator[Write]:
    """Yield the writes between two events, or the first `most` of them, with two queries."""
    events = Event.objects.filter(session_id=session_id, seq__gt=after).order_by("seq")
    released = (events if before is None else events.filter(seq__lt=before)).filter(type="write")
    answered = events.filter(type="write_answer").values_list("data", flat=True)
    answers = {data["write_id"]: data for data in answered.iterator()}
    # An old write names no step, and belongs to the one that follows it.
    following = Event.objects.filter(session_id=session_id, type="step", seq__gt=OuterRef("seq")).order_by("seq")
    its_step = Case(When(~Q(data__has_key="step"), then=Subquery(following.values("data")[:1])))
    for event in released.annotate(following=its_step)[:most].iterator(_WRITES_AT_ONCE):
        yield _write(event, answers.get(event.data.get("write_id")), event.following)


def count(session_id: str) -> int:
    return Event.objects.filter(session_id=session_id, type="write").count()


def _write(event: Event, answer: dict[str, Any] | None, following: dict[str, Any] | None) -> Write:
    data = event.data
    step, action = (
        (following["step"], following["summary"]) if following else (data.get("step"), data.get("action", ""))
    )
    return Write(
        at=event.at,
        step=step,
        action=action,
        method=data["method"],
        url=data["url"],
        changes=data.get("changes", []),
        released_by=data["released_by"],
        outcome=outcome_of(answer),
        status=answer["status"] if answer else None,
        code=data.get("code", ""),
        approval_id=data["approval_id"],
        write_id=data.get("write_id", ""),
        fingerprints=data.get("fingerprints", []),
        allowance_id=data.get("allowance_id"),
    )


def repeated_by(session_id: str, fingerprints: list[str]) -> Write | None:
    """This task's latest write that shares a fingerprint and may have left the browser."""
    earlier = writes(session_id, task_start(session_id)) if fingerprints else []
    alike = [each for each in earlier if each.outcome != "not sent" and set(each.fingerprints) & set(fingerprints)]
    return alike[-1] if alike else None
