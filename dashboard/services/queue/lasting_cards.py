"""The worker's side of a card that outlasts its browser: asking it, and spending a late yes."""

import hmac
from collections import Counter
from datetime import timedelta
from functools import cache

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from agentcore.errors import Superseded
from agentcore.security.gate.cards import Decision, Question
from agentcore.security.gate.digests import NOT_COMPARABLE
from agentcore.text import shorten
from dashboard.config import load_config
from dashboard.models import Approval, Session
from dashboard.services import approvals


@cache
def _key() -> bytes:
    return hmac.digest(load_config().key("vault").encode(), b"digests of cards", "sha256")


def _keyed(held: list[str]) -> list[str]:
    """Key the digests: from a plain one, a masked value as short as a PIN could be guessed."""
    return [each and hmac.digest(_key(), each.encode(), "sha256").hex() for each in held]


def _late_yeses(session_id: str) -> QuerySet[Approval]:
    yeses = Approval.objects.filter(session_id=session_id, hold="resumed", status="approved", digests__isnull=False)
    return yeses.order_by("created_at")


def _covering(session_id: str, held: list[str]) -> Approval | None:
    if not held or NOT_COMPARABLE in held:
        return None
    wanted = Counter(_keyed(held))
    return next((each for each in _late_yeses(session_id) if wanted <= Counter(each.digests)), None)


def has_late_yes(session_id: str, held: list[str]) -> bool:
    """A skill starts after its last write, so its next one must be the approved one, whatever else would allow it."""
    of_skill = _late_yeses(session_id).filter(used_at=None).exclude(session__job_id="")
    return of_skill.exists() or _covering(session_id, held) is not None


def _beside(question: Question, earlier: Approval) -> Question:
    """Say on the card why the earlier yes does not cover it."""
    title = shorten(earlier.card.action.title or earlier.card.action.summary, 200)
    approved = f"what {earlier.decided_by} approved earlier (“{title}”)"
    if NOT_COMPARABLE in question.digests:
        why = f"Part of it cannot be read, so it may differ from {approved}."
    else:
        why = f"It differs from {approved}."
    return question.model_copy(update={"reason": f"{question.reason} {why}", "differs_from": earlier.pk})


@transaction.atomic
def ask(session_id: str, epoch: int, approval_id: str, question: Question) -> None:
    if earlier := _late_yeses(session_id).filter(effect="write").last():
        question = _beside(question, earlier)
    approvals.ask(session_id, epoch, approval_id, question, load_config().scheduled_approval_hours * 3600)
    Approval.objects.filter(pk=approval_id).update(hold="live", digests=_keyed(question.digests))


def make_ordinary(approval_id: str) -> None:
    """Let a card outlast nothing any more. One whose calls are still held expires after the usual time."""
    usual = timedelta(seconds=load_config().approval_timeout_seconds)
    row = Approval.objects.filter(pk=approval_id)
    row.filter(hold="live", status="pending").update(expires_at=F("created_at") + usual)
    row.update(hold="", digests=None)


def _addresses(approval: Approval) -> set[tuple[str, str]]:
    return {(each.method, each.url) for each in approval.card.requests}


def void_replaced(approval_id: str) -> None:
    """Void the late yes that this one takes the place of. Otherwise both versions of one change could be sent."""
    approval = Approval.objects.get(pk=approval_id)
    earlier = _late_yeses(approval.session_id).filter(pk=approval.card.differs_from).first()
    if earlier and _addresses(earlier) == _addresses(approval):
        approvals.void(earlier.pk, "A different request was approved in its place.")


@transaction.atomic
def spend(session_id: str, epoch: int, held: list[str]) -> Decision | None:
    """Take the digests off a late yes that has them all, and return it. Raises `Superseded` for an earlier worker."""
    if not Session.objects.filter(pk=session_id, epoch=epoch).update(epoch=epoch):  # this takes the row's lock
        raise Superseded
    if not (approval := _covering(session_id, held)):
        return None
    left = list((Counter(approval.digests) - Counter(_keyed(held))).elements())
    if not _late_yeses(session_id).filter(pk=approval.pk).update(digests=left or None, used_at=timezone.now()):
        return None
    decision = approvals.decision_on(approval.pk)
    return decision and decision.model_copy(update={"is_spent": True})
