"""Tells of a card that too few people can approve: in a private session, or where two must agree."""

from django.db import transaction

from agentcore.events import Notice
from dashboard.access import TERMINAL_KEY
from dashboard.audiences import ANYBODY, admits
from dashboard.models import Approval, Profile, Session
from dashboard.models.privacy import Audience
from dashboard.services import audit, principals, votes
from dashboard.services.records import log

_NOBODY = f"Nobody who may see this private session can approve. {votes.SHARE_IT}"
_TOO_FEW = "The audit record now tells admins that too few people can approve here."  # the card says the rest


def lacks_approver(audience: str | None) -> bool:
    """Whether none of these keys may approve now. The terminal does not count, since it is told of no card."""
    if audience is None or admits(audience, ANYBODY):
        return False
    members = (principals.with_key(key) for key in audience.split() if key != TERMINAL_KEY)
    return not any(who and "approve" in who.scopes for who in members)


def warning_for(session: Session) -> str:
    """What to say of the session's waiting card. Empty if it can be approved."""
    if for_two := session.approvals.filter(status="pending", quorum__gt=0).order_by("created_at").first():
        return votes.tally(for_two).shortage
    is_in_terminal = session.owner == TERMINAL_KEY and not session.default_of  # `pilothouse run` shows the card itself
    return _NOBODY if not is_in_terminal and lacks_approver(session.audience) else ""


@transaction.atomic(savepoint=False)
def warn(session: Session) -> None:
    """If a private session's card cannot be approved, say so once in it, and in the audit record for the admins."""
    if not (warning := warning_for(session)):
        return
    last_card = session.events.filter(type="approval").order_by("seq").values_list("seq", flat=True).last() or 0
    if session.events.filter(type="notice", seq__gt=last_card, data__kind="undecidable").exists():
        return
    few, text = ("nobody", _NOBODY) if warning == _NOBODY else ("too few", _TOO_FEW)
    log.append(session.pk, Notice(kind="undecidable", text=text).model_dump())
    profile = Profile.objects.defer("login").filter(pk=session.source or 0).first()
    summary = f"A card waits in the private profile {profile or '(deleted)'}, and {few} who may see it can approve"
    audit.record("Pilothouse", "profile", summary, session.pk)


def warn_all() -> None:
    """Look at every waiting card of a private session again, after a change of rights or of requirements."""
    waiting = Approval.objects.filter(status="pending").values("session")
    private = Session.objects.filter(pk__in=waiting, source_profile__in=Audience.objects.values("pk"))
    for session in private.order_by("pk"):
        warn(session)
