"""Who may give an allowance to a session."""

from django.db.models import QuerySet

from agentcore.text import clean
from dashboard.access import Principal
from dashboard.lib.errors import or_404
from dashboard.models import Allowance


def usable_by(who: Principal) -> QuerySet[Allowance]:
    return Allowance.objects.filter(owner=who.key)


def usable(allowance_id: str, who: Principal) -> Allowance:
    return or_404(usable_by(who).filter(pk=clean(allowance_id)).first(), "There is no such allowance.")
