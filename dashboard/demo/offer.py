"""The allowance with which the demo offers to schedule itself."""

from decimal import Decimal

from django.db import transaction

from agentcore.security.gate.allowances.lines import Limit, Total
from dashboard.access import Principal
from dashboard.models import Allowance, Approval, Session
from dashboard.services.allowances import grants, sharing

_ORDERS_A_DAY = 3
_QUANTITY = Limit(min=Decimal(1), max=Decimal(3))
_TOTAL = Total(field="quantity", max=Decimal(5))  # a third run of the day then shows what happens at a limit


def terms_for(session: Session) -> grants.Terms | None:
    """Draft the terms from the order on the demo's card. None if no order was approved on a card."""
    cards = Approval.objects.filter(session=session, session__scripted=True, status="approved")
    for draft in (draft for each in cards.order_by("-created_at") for draft in each.card.drafts):
        if any(each.name == _TOTAL.field for each in draft.fields):
            line = draft.line(_ORDERS_A_DAY, {_TOTAL.field: _QUANTITY}, _TOTAL)
            return grants.Terms(title="Demo: a few lamps a day", period="day", lines=[line])
    return None


@transaction.atomic
def grant(terms: grants.Terms, who: Principal) -> Allowance:
    """Grant the terms, unless an earlier press of the button has, and that allowance is still unused."""
    unused = sharing.usable_by(who).filter(owner=who.key, title=terms.title, period=terms.period, used_at=None)
    return next((each for each in unused if each.lines == terms.lines), None) or grants.grant(terms, who)
