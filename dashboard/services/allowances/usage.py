"""What an allowance has used and has left."""

from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from django.db.models import Sum
from django.utils import timezone

from agentcore.security.gate.allowances.lines import EXACT, Line
from agentcore.security.gate.allowances.matching import Lapse
from agentcore.security.gate.allowances.ties import RowLine
from dashboard.models import Allowance, Event
from dashboard.models.allowances import AllowanceUse
from dashboard.services.allowances import standing


@dataclass(frozen=True)
class LineUsage:
    """A line in the present period. `most` is its count, for all the rows together if it is a job's."""

    line: Line
    most: int
    used: int = 0
    total_used: Decimal = Decimal(0)

    @property
    def left(self) -> int:
        return self.most - self.used

    @property
    def total_left(self) -> Decimal | None:
        return EXACT.subtract(self.line.total.max, self.total_used) if self.line.total else None


@dataclass(frozen=True)
class Usage:
    allowance: Allowance
    lines: list[LineUsage]
    lapse: Lapse | None

    @property
    def used(self) -> int:
        return sum(each.used for each in self.lines)

    @property
    def left(self) -> int:
        return sum(each.left for each in self.lines)

    @property
    def state(self) -> str:
        """One of active, used_up, revoked, expired, and suspended while its grantor lacks the right to grant it."""
        if self.lapse:
            return "suspended" if self.lapse == "grantor" else self.lapse
        is_final = self.allowance.period in ("all", "row")
        return "used_up" if is_final and all(0 in (each.left, each.total_left) for each in self.lines) else "active"


def _run_of(session_id: str) -> str:
    """Name the session's run. Only work that starts after a completion begins another: no resume, no late write."""
    states = Event.objects.filter(session_id=session_id, type="state").order_by("-seq").values_list("seq", flat=True)
    started = states.filter(data__state="running").first() or 0
    return f"{session_id}:{states.filter(data__state='completed', seq__lt=started).first() or 0}"


def period_of(allowance: Allowance, now: datetime, session_id: str = "", row_id: str = "") -> str:
    """Name the period that a write counts in. Days, and weeks from Monday, are UTC's."""
    if allowance.period == "run":
        return _run_of(session_id)
    moment = now.astimezone(UTC)
    return {"all": "", "day": f"{moment:%Y-%m-%d}", "week": f"{moment:%G-W%V}", "row": row_id}[allowance.period]


def _write_of(line: Line) -> tuple[object, ...]:
    assert isinstance(line, RowLine)
    return line.kind, line.nth


def spent_in(allowance: Allowance, period: str) -> dict[int, tuple[int, Decimal]]:
    """The count and the amount of each line that has been used."""
    uses = AllowanceUse.objects.filter(period=period, count__gt=0)
    if allowance.period != "row":
        return {use.line: (use.count, Decimal(use.amount)) for use in uses.filter(allowance=allowance)}
    # A row has one count for each of its writes, however many yeses cover that.
    of_row = uses.filter(allowance__only_in=allowance.only_in_id, allowance__period="row").select_related("allowance")
    sent = [_write_of(use.allowance.lines[use.line]) for use in of_row]
    return {number: (1, Decimal(0)) for number, line in enumerate(allowance.lines) if _write_of(line) in sent}


def of(allowance: Allowance, now: datetime | None = None) -> Usage:
    """What is used now. For the period `run`, that is in the latest run that used it."""
    now, times = now or timezone.now(), 1
    if allowance.period == "row":
        counts = allowance.uses.values_list("line").annotate(Sum("count"))
        spent, times = {line: (count, Decimal(0)) for line, count in counts}, allowance.rows.count()
    elif allowance.period == "run":
        spent = spent_in(allowance, allowance.uses.order_by("-used_at").values_list("period", flat=True).first() or "")
    else:
        spent = spent_in(allowance, period_of(allowance, now))
    lines = [
        LineUsage(line, line.max_count * times, *spent.get(number, (0, Decimal(0))))
        for number, line in enumerate(allowance.lines)
    ]
    return Usage(allowance, lines, standing.lapse_of(allowance, now))
