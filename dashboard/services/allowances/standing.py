"""Whether an allowance still holds. It is looked up each time, so a change of rights takes effect in mid-run."""

from datetime import datetime

from django.contrib.auth.models import User
from django.db.models import Q

from agentcore.policies import is_looser
from agentcore.security.gate.allowances.matching import Lapse
from dashboard.access import BUILT_IN_KEYS, EVERYTHING, Principal, person
from dashboard.models import Allowance, Guest, Session, Token


def _principal(key: str, now: datetime) -> Principal | None:
    """The person or token with that key, unless they are gone."""
    if key in BUILT_IN_KEYS:
        return Principal(key, key, EVERYTHING)
    kind, _, number = key.partition("-")
    if kind == "user" and number.isdigit():
        user = User.objects.filter(pk=number, is_active=True).first()
        return person(user) if user else None
    live = Token.objects.filter(Q(expires_at=None) | Q(expires_at__gt=now), revoked_at=None)
    token = live.filter(pk=number).first() if kind == "token" and number.isdigit() else None
    return Principal(str(token), key, frozenset(token.scopes), ceiling=token.ceiling) if token else None


def _forbids_guarded(ceiling: str) -> bool:
    return is_looser("guarded", than=ceiling)


def lapse_of(allowance: Allowance, now: datetime) -> Lapse | None:
    """Why the allowance holds nowhere, if so."""
    if allowance.revoked_at:
        return "revoked"
    if allowance.expires_at <= now:
        return "expired"
    grantor = _principal(allowance.owner, now)
    if grantor is None or "approve" not in grantor.scopes or _forbids_guarded(grantor.ceiling):
        return "grantor"
    return None


def lapse_in(session: Session, allowance: Allowance, now: datetime) -> Lapse | None:
    """Why the allowance does not hold in that session, if so."""
    if lapse := lapse_of(allowance, now):
        return lapse
    owner = _principal(session.owner, now)
    ceilings = [each.ceiling for each in (owner, session.profile) if each]
    if session.policy != "guarded" or any(map(_forbids_guarded, ceilings)):
        return "ceiling"
    if allowance.only_in_id == session.pk:
        return None
    guests = Guest.objects.filter(session=session).values_list("key", flat=True)
    return None if owner and all(map(allowance.is_open_to, (session.owner, *guests))) else "not_shared"
