"""Whether an allowance still holds. It is looked up each time, so a change of rights takes effect in mid-run."""

from datetime import datetime

from agentcore.policies import is_looser
from agentcore.security.gate.allowances.matching import Lapse
from dashboard.models import Allowance, Guest, Session
from dashboard.services import principals


def _forbids_guarded(ceiling: str) -> bool:
    return is_looser("guarded", than=ceiling)


def lapse_of(allowance: Allowance, now: datetime) -> Lapse | None:
    """Why the allowance holds nowhere, if so."""
    if allowance.revoked_at:
        return "revoked"
    if allowance.expires_at <= now:
        return "expired"
    grantor = principals.with_key(allowance.owner)
    if grantor is None or "approve" not in grantor.scopes or _forbids_guarded(grantor.ceiling):
        return "grantor"
    return None


def lapse_in(session: Session, allowance: Allowance, now: datetime) -> Lapse | None:
    """Why the allowance does not hold in that session, if so."""
    if lapse := lapse_of(allowance, now):
        return lapse
    owner = principals.with_key(session.owner)
    ceilings = [each.ceiling for each in (owner, session.profile) if each]
    # Where two people must agree, `open` counts as `guarded`.
    if any(map(_forbids_guarded, (session.policy, *ceilings))):
        return "ceiling"
    if allowance.only_in_id == session.pk:
        return None
    guests = Guest.objects.filter(session=session).values_list("key", flat=True)
    return None if owner and all(map(allowance.is_open_to, (session.owner, *guests))) else "not_shared"
