"""Keeps an allowance that was granted on a card, for new tasks and schedules."""

from django.db import transaction
from django.utils import timezone

from dashboard.access import Principal
from dashboard.lib.errors import Refused
from dashboard.models import Allowance, Guest, Session
from dashboard.services import audit, permissions
from dashboard.services.allowances import sharing


def may_keep(allowance: Allowance, who: Principal) -> bool:
    is_live = not allowance.revoked_at and allowance.expires_at > timezone.now()
    return bool(allowance.only_in_id) and allowance.period != "row" and allowance.owner == who.key and is_live


def would_stay_in(session: Session, who: Principal) -> bool:
    """Whether a kept allowance would go on holding in its session. That takes one, which all who work there may use."""
    others = Guest.objects.filter(session=session).exclude(key=who.key)
    return session.owner == who.key and not session.allowance_id and not others.exists()


@transaction.atomic
def keep(allowance_id: str, who: Principal) -> Allowance:
    """Free an allowance from its card's session. Its limits, and what it has used, stay as they are."""
    who.require("approve")
    permissions.check_policy(who, "guarded")
    allowance = sharing.seen_by(who, allowance_id)
    if allowance.owner != who.key:
        raise Refused(403, f"Only {allowance.granted_by}, who granted this allowance, can keep it.")
    session, bound = allowance.only_in, Allowance.objects.filter(pk=allowance.pk, only_in__isnull=False)
    if not (session and may_keep(allowance, who)):
        raise Refused(409, "Only an allowance that still holds in one session, and not for a job's rows, can be kept.")
    if would_stay_in(session, who):  # the session is locked first, as when a write is spent
        Session.objects.filter(pk=session.pk, allowance=None).update(allowance=allowance)
    # A second person agreed to it for that session only.
    if bound.update(only_in=None, source_profile=session.source, votes=[]):
        audit.record(who, "rule", f"Kept the allowance “{allowance}” for new tasks and schedules", session.pk)
    allowance.only_in = None
    return allowance
