"""A scheduled run whose card outlasts its browser: sets it aside, and has it go on or end when the card is closed."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from agentcore import states
from agentcore.events import StateChanged
from agentcore.text import shorten
from dashboard import bus
from dashboard.models import Approval, Instruction, Session
from dashboard.services import approvals
from dashboard.services.queue import lasting_cards, without_worker
from dashboard.services.records import log

EXPIRED = "Nobody answered the card in time, so the run ended. What the card held was not sent."
_ANSWERED = ("approved", "denied", "expired")
_MOST_REQUESTS = 5
_MOST_CHANGES = 12
_MOST_RETRIES = 2


def cards(session_id: str) -> QuerySet[Approval]:
    """The cards that the session is set aside for. There are none once its run has gone on or ended."""
    return Approval.objects.filter(session_id=session_id, hold="aside").order_by("created_at")


def outlasting(session: Session, after: int) -> list[Approval]:
    """The cards that outlast the lease which began after that event. Those with a `hold` of `aside` did so before."""
    held = list(session.approvals.exclude(hold="").order_by("created_at"))
    if session.state not in ("running", "paused"):
        return [each for each in held if each.hold == "aside"]
    unanswered = [each for each in held if each.hold != "resumed" and each.status in ("pending", *_ANSWERED)]
    return unanswered or [each for each in held if _may_try_again(each, session, after)]


def _may_try_again(approval: Approval, session: Session, after: int) -> bool:
    """Whether a run that went on after this yes can do so once more by itself, having sent nothing since."""
    if (approval.hold, approval.status, approval.used_at, session.state) != ("resumed", "approved", None, "running"):
        return False
    tries = session.events.filter(type="state", data__code="approved", at__gte=approval.decided_at)
    return tries.count() <= _MOST_RETRIES and not session.events.filter(type="write", seq__gt=after).exists()


def _describe(approval: Approval) -> str:
    card = approval.card
    details = [f"{each.method} {shorten(each.url, 200)}" for each in card.requests[:_MOST_REQUESTS]]
    details += [f"{each.label}: {shorten(each.after, 200)}" for each in card.changes[:_MOST_CHANGES]]
    title = shorten(card.action.title or card.action.summary, 200)
    return f"“{title}” ({'; '.join(details)})" if details else f"“{title}”"


def record(session: Session, waiting: list[Approval], sent_before: str) -> None:
    """Set the run aside for these cards. `sent_before` tells of its earlier writes. The session is locked."""
    Approval.objects.filter(pk__in=[each.pk for each in waiting]).update(hold="aside")
    reason = f"It waits for a decision on {' and '.join(map(_describe, waiting))}. Nothing of that was sent."
    change = StateChanged(state="paused", code="set_aside", reason=f"{reason}\n{sent_before}".strip())
    log.append(session.pk, change.model_dump())
    _go_on_if_answered(session.pk)


def _go_on_if_answered(session_id: str) -> None:
    """Leave the instruction that the answers call for, once every card has one."""
    waiting = list(cards(session_id))
    if not waiting or any(each.status == "pending" for each in waiting):
        return
    if Instruction.objects.filter(session_id=session_id, kind__in=without_worker.HALTING).exists():
        return
    kind = "expire" if any(each.status == "expired" for each in waiting) else "answer"
    by = waiting[-1].decided_by or "Pilothouse"
    Instruction.objects.create(session_id=session_id, kind=kind, by=by, payload={"reason": EXPIRED})
    bus.wake_worker("instructions", session_id)  # a cluster's upkeep queues the session


def expire_due(now: datetime) -> None:
    due = Approval.objects.filter(hold="aside", expires_at__lte=now)
    approvals.close_pending(due, "expired", "", "Nobody decided in time.")


@transaction.atomic
def end(session_id: str, by: str) -> None:
    """Stop a run that is set aside and still unanswered, with no regard for a worker. For a session to be deleted."""
    if (pending := cards(session_id).filter(status="pending")).exists():
        approvals.close_pending(pending, "denied", by, "The session was deleted.")
        log.append(session_id, StateChanged(state="stopped", reason=f"Stopped by {by}.").model_dump())


def _retire(session_id: str, why: str, *holds: str) -> None:
    """Let these cards neither wait nor cover anything any more."""
    for approval in Approval.objects.filter(session_id=session_id, hold__in=holds):
        lasting_cards.make_ordinary(approval.pk)
        if approval.hold != "live":  # else its worker still holds the calls
            approvals.close_pending(Approval.objects.filter(pk=approval.pk), "withdrawn", "", why)
            approvals.void(approval.pk, why)


def follow(session_id: str, kind: str, data: dict[str, Any]) -> None:
    """Log listener: act on a late answer, and end a late yes with its run."""
    if kind == "approval" and data.get("hold") and data["status"] in _ANSWERED:
        if data["status"] == "approved":
            lasting_cards.void_replaced(data["approval_id"])
        _go_on_if_answered(session_id)
    elif kind == "message" and not data.get("starts_task"):
        _retire(session_id, "A new message came before it was used.", "resumed")
    elif kind == "state" and data.get("code") in ("approved", "denied"):
        # A known read lets its call pass before any yes is looked for.
        cards(session_id).filter(status="approved", effect="read").update(used_at=timezone.now())
        cards(session_id).update(hold="resumed")
    elif kind == "state" and data["state"] == "waiting":
        _retire(session_id, "", "live")
    elif kind == "state" and data["state"] in (*states.OVER, "interrupted"):
        _retire(session_id, "The run ended before it was used.", "live", "aside", "resumed")
