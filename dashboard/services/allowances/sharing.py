"""Who may see an allowance, and who may give it to a session. services/team/sharing.py shares one."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from agentcore.text import clean
from dashboard.access import Principal
from dashboard.audiences import EVERYONE
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Allowance
from dashboard.models.privacy import hidden_from
from dashboard.services.allowances import standing

_NO_SUCH = "There is no such allowance."


def _open_to(who: Principal) -> QuerySet[Allowance]:
    # SQLite cannot look inside a JSON list, so this finds the key with its quotes in the list's text.
    shared = Q(shared_with__icontains=f'"{who.key}"') | Q(shared_with__icontains=f'"{EVERYONE}"')
    return Allowance.objects.filter(Q(owner=who.key) | shared)


def visible_to(who: Principal) -> QuerySet[Allowance]:
    """One that was made from a private card is seen by that card's audience, and by those who may use it."""
    given = Q(pk__in=_open_to(who).filter(only_in=None).values("pk"))
    return (Allowance.objects.all() if who.sees_all else _open_to(who)).filter(given | ~hidden_from(who.key, Allowance))


def seen_by(who: Principal, allowance_id: str) -> Allowance:
    return or_404(visible_to(who).filter(pk=clean(allowance_id)).first(), _NO_SUCH)


def usable_by(who: Principal) -> QuerySet[Allowance]:
    """The allowances to offer for a new session or a schedule."""
    return _open_to(who).filter(only_in=None, revoked_at=None, expires_at__gt=timezone.now())


def usable(allowance_id: str, who: Principal) -> Allowance:
    """Get an allowance for a new session or a schedule, or say why it cannot be given to one."""
    missing = "There is no such allowance, or it is not shared with you."
    allowance = or_404((_open_to(who) & visible_to(who)).filter(pk=clean(allowance_id)).first(), missing)
    if allowance.only_in_id:
        raise Refused(409, f"The allowance “{allowance}” was granted on a card, for that card's session only.")
    if lapse := standing.lapse_of(allowance, timezone.now()):
        why = {"revoked": "was revoked", "expired": "has expired"}.get(lapse)
        raise Refused(409, f"The allowance “{allowance}” {why or 'is from somebody who may no longer grant one'}.")
    return allowance
