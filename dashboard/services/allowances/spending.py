"""The worker's side of allowances: loading a session's lines, and spending them as its writes are recorded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from agentcore.security.gate.allowances.lines import EXACT
from agentcore.security.gate.allowances.matching import Charge, NoRoom, SessionLine
from agentcore.security.gate.allowances.rows import RunningRow, filled_in
from dashboard.models import Allowance, Session
from dashboard.models.allowances import AllowanceUse
from dashboard.services import voters
from dashboard.services.allowances import rows, standing, usage
from dashboard.services.records import log


@dataclass(frozen=True)
class Receipt:
    use_id: int
    allowance_id: str
    amount: Decimal


def _session(session_id: str) -> Session | None:
    return Session.objects.select_related("profile").defer("profile__login").filter(pk=session_id).first()


def _lines_of(allowance: Allowance, session: Session, row_id: str, now: datetime) -> list[SessionLine]:
    lapse = standing.lapse_in(session, allowance, now)
    if row_id and not lapse and not rows.covers(allowance, row_id):
        lapse = "row"
    spent = usage.spent_in(allowance, usage.period_of(allowance, now, session.pk, row_id))
    about = allowance.pk, allowance.title, allowance.granted_by
    backing = voters.InSession(session.pk).backing(allowance.votes)
    lines = [
        SessionLine(*about, number, line, *spent.get(number, (0, Decimal(0))), lapse, not allowance.only_in_id, row_id)
        for number, line in enumerate(allowance.lines)
    ]
    return [replace(each, backing=backing) for each in lines]


def for_session(session_id: str, row: RunningRow | None, now: datetime | None = None) -> list[SessionLine]:
    """The lines of a session's allowances, also of those that have lapsed."""
    if not (session := _session(session_id)):
        return []
    its_own = Allowance.objects.filter(Q(pk=session.allowance_id) | Q(only_in=session)).order_by("created_at")
    now, lines = now or timezone.now(), []
    for allowance in its_own:
        if allowance.period != "row":
            lines += _lines_of(allowance, session, "", now)
        elif row and rows.is_of_same_job(allowance, row.id):
            templates = _lines_of(allowance, session, row.id, now)
            lines += [replace(each, line=filled_in(each.line, row.values)) for each in templates]
    return lines


def _spend(index: int, charge: Charge, session: Session, now: datetime) -> Receipt:
    held = charge.on
    # Writing first takes the row's lock, so whoever else spends or revokes it goes wholly before or after.
    if not Allowance.objects.filter(pk=held.allowance_id, revoked_at=None).update(used_at=now):
        raise NoRoom(index, held.outside("revoked"))
    allowance = Allowance.objects.get(pk=held.allowance_id)
    present = _lines_of(allowance, session, held.row_id, now)[held.number]
    if outside := present.lack_of_room(charge.amount):
        raise NoRoom(index, outside)
    period = usage.period_of(allowance, now, session.pk, held.row_id)
    use, _ = allowance.uses.get_or_create(period=period, line=held.number)
    unmoved = AllowanceUse.objects.filter(pk=use.pk, count=present.count)
    if not unmoved.update(count=F("count") + 1, amount=f"{EXACT.add(present.amount, charge.amount):f}", used_at=now):
        raise NoRoom(index, present.outside("count", most=present.line.max_count, used=use.count))
    return Receipt(use.pk, allowance.pk, charge.amount)


@transaction.atomic
def record(
    session_id: str, epoch: int, writes: Sequence[tuple[dict[str, Any], Charge]], now: datetime | None = None
) -> list[Receipt]:
    """Append the `write` events and spend their charges: all of them, or with `NoRoom` none."""
    for event, _ in writes:
        log.append(session_id, event, epoch)
    session = _session(session_id)
    assert session
    return [_spend(index, charge, session, now or timezone.now()) for index, (_, charge) in enumerate(writes)]


@transaction.atomic
def give_back(session_id: str, epoch: int, answer: dict[str, Any], receipt: Receipt) -> None:
    """Append the event that says a write never left the browser, and undo its charge."""
    log.append(session_id, answer, epoch)
    Allowance.objects.filter(pk=receipt.allowance_id).update(used_at=F("used_at"))  # for its lock
    if use := AllowanceUse.objects.filter(pk=receipt.use_id).first():
        use.count, use.amount = use.count - 1, f"{EXACT.subtract(Decimal(use.amount), receipt.amount):f}"
        use.save(update_fields=["count", "amount"])
