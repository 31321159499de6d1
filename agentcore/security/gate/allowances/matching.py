"""Finds the line that a call is within, or else the limit that it falls outside."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from agentcore.security.gate.allowances.lines import EXACT, Limit, Line, Number, plain_number
from agentcore.security.gate.allowances.reading import Reading, SentField, same_lines
from agentcore.security.gate.allowances.ties import Broken, RowLine, untied
from agentcore.security.gate.allowances.trail import RowWrite
from agentcore.security.gate.allowances.tying import as_recorded
from agentcore.security.gate.calls import Call, spell_names
from agentcore.security.gate.permits import Control
from agentcore.security.gate.quorum import ALONE, Backing
from agentcore.security.gate.rules import Rule
from agentcore.text import shorten

# Why a whole allowance does not hold.
Lapse = Literal["revoked", "expired", "grantor", "not_shared", "ceiling", "row", "quorum"]
_OfCall = Literal["method", "operation", "control", "unreadable", "batch", "by_hand"]
_OfField = Literal["unlisted", "repeated", "missing", "value", "amount"]
_OfRow = Literal["course", "record", "page", "unseen"]
Code = Literal[Lapse, _OfCall, _OfField, _OfRow, "count", "total"]
_OTHER_KIND = ("method", "operation")
_WORDING: dict[Code, str] = {
    "revoked": "it was revoked",
    "expired": "it has expired",
    "grantor": "whoever granted it may no longer do so",
    "not_shared": "it is not shared with everybody who gives this session work",
    "ceiling": "this session may no longer run under the guarded policy",
    "row": "it covers each row once, as the row was when it was approved",
    "quorum": "two people who count in this session must agree to it first",
    "method": "it is for another method",
    "operation": "it is for another operation",
    "control": "it is for another control",
    "unreadable": "part of this request, such as a file, cannot be read",
    "batch": "this request holds several operations",
    "by_hand": "it does not cover what was done by hand",
    "unlisted": "it does not list the field {label}",
    "repeated": "{label} is sent more than once",
    "missing": "{label} is not sent, and must be {limit}",
    "value": "{label} must be {limit}",
    "amount": "{label} counts towards a total, so it must be a plain number that is not negative",
    "course": "this row's page was not reached by the skill's own steps alone",
    "record": "the request is not for the record that this row names",
    "page": "{label} is not sent as this row and its page have it",
    "unseen": "nobody has yet seen the value that the page gives {label}",
    "count": "it allows {most:f} of these, with {used:f} used",
    "total": "{label} may add up to {most:f}, with {used:f} used",
}


class Outside(BaseModel, frozen=True):
    """The limit that a call does not keep. `most` and `used` are of the count or of the total."""

    allowance_id: str
    title: str
    line: int
    code: Code
    field: str = ""
    label: str = ""
    limit: Limit | None = None
    most: Number | None = None
    used: Number | None = None

    def __str__(self) -> str:
        parts = {"label": self.label, "limit": shorten(str(self.limit), 200), "most": self.most, "used": self.used}
        return f"It falls outside the allowance “{self.title}”: {_WORDING[self.code].format(**parts)}."


@dataclass(frozen=True)
class SessionLine:
    """A line of one of a session's allowances, as it stood when it was loaded."""

    allowance_id: str
    title: str
    granted_by: str
    number: int
    line: Line
    count: int = 0
    amount: Decimal = Decimal(0)
    lapse: Lapse | None = None
    outranks_rules: bool = False  # the session was started with it, so its limits hold whatever else would allow more
    row_id: str = ""  # the row of a job that it was filled in for
    backing: Backing = ALONE

    @property
    def key(self) -> tuple[str, int]:
        return self.allowance_id, self.number

    def outside(self, code: Code, field: str = "", label: str = "", **more: object) -> Outside:
        about = {"allowance_id": self.allowance_id, "title": self.title, "line": self.number, "code": code}
        return Outside.model_validate(about | {"field": field, "label": label or self.line.label(field), **more})

    def after(self, approved: Sequence[RowWrite]) -> "SessionLine":
        """The line once a person has let its row send these writes, which take the place of its own."""
        line = self.line
        if not isinstance(line, RowLine):
            return self
        same = [
            each for each in approved if (each.step, each.method) == (line.step, line.method) and line.is_for(each.url)
        ]
        return replace(self, count=line.max_count) if len(same) > line.nth else self

    def lack_of_room(self, amount: Decimal) -> Outside | None:
        """Why one more write of that amount cannot be spent, if it cannot."""
        line = self.line
        if self.lapse:
            return self.outside(self.lapse)
        if self.count >= line.max_count:
            return self.outside("row") if self.row_id else self.outside("count", most=line.max_count, used=self.count)
        if line.total and EXACT.add(self.amount, amount) > line.total.max:
            return self.outside("total", line.total.field, most=line.total.max, used=self.amount)
        return None


@dataclass(frozen=True)
class Charge:
    """What a write would take from a line: one of its count, and `amount` of its total."""

    on: SessionLine
    amount: Decimal = Decimal(0)


@dataclass(frozen=True)
class Miss:
    """A call that is for a line's address, and is within no line."""

    outside: Outside
    outranks_rules: bool = False


class NoRoom(Exception):
    """The charge at `index`, of some that were to be spent together, is no longer within its line."""

    def __init__(self, index: int, outside: Outside) -> None:
        super().__init__(str(outside))
        self.index = index
        self.outside = outside


def keeps(limit: Limit, sent: SentField) -> bool:
    spellings = {sent.value, sent.secret or sent.value}
    if limit.equals is not None and same_lines(limit.equals) not in spellings:
        return False
    if limit.one_of and spellings.isdisjoint(map(same_lines, limit.one_of)):
        return False
    if limit.max_length is not None and len(sent.value) > limit.max_length:
        return False
    if limit.unchanged and (sent.changed or sent.in_doubt):
        return False
    if limit.min is None and limit.max is None:
        return True
    if (number := plain_number(sent.value)) is None:
        return False
    return (limit.least is None or number >= limit.least) and (limit.max is None or number <= limit.max)


def _is_operation(line: Line, call: Call) -> bool:
    if line.operation is None:  # the limits on the fields then say what it does, unless a header does
        return not call.header_names
    return line.operation in (spell_names(call.names), Rule.covering(call).operation)


def _other_call(line: Line, call: Call, control: Control | None) -> _OfCall | None:
    if call.method != line.method:
        return "method"
    if call.unreadable or call.has_two_methods:
        return "unreadable"
    if len(call.members) > 1:
        return "batch"
    if not _is_operation(line, call):
        return "operation"
    if line.control is not None and not (control and line.control in (control, control.name)):
        return "control"
    return None


def _other_field(held: SessionLine, reading: Reading) -> Outside | None:
    limits = held.line.fields
    fields = [each for each in reading.fields if each.name in limits or not each.is_token]
    times = Counter(each.name for each in fields)
    for sent in fields:
        if (limit := limits.get(sent.name)) is None:
            return held.outside("unlisted", sent.name, sent.label)
        if times[sent.name] > 1:
            return held.outside("repeated", sent.name, sent.label)
        if not keeps(limit, sent):
            return held.outside("value", sent.name, sent.label, limit=limit)
    for name, limit in limits.items():
        # The site chooses the value of what is left out. A box that nobody ticked is left out too.
        may_be_absent = limit.any or (limit == Limit(unchanged=True) and not reading.has_stray_edit)
        if name not in times and not may_be_absent:
            return held.outside("missing", name, limit=limit)
    return None


def _outside_of_row(held: SessionLine, line: RowLine, reading: Reading) -> Outside | None:
    """Check the ties to the row's page, and then the limits of the fields that have none."""
    whole = as_recorded(line, reading) if line.recorded else line
    rest = whole if isinstance(whole, Broken) else untied(whole, reading, held.row_id)
    if isinstance(rest, Broken):
        return held.outside(rest.code, rest.field, rest.label)
    return _other_field(replace(held, line=rest[0]), rest[1])


def _charge(held: SessionLine, reading: Reading, control: Control | None) -> Charge | Outside:
    if code := _other_call(held.line, reading.call, control):
        return held.outside(code)
    if held.lapse:
        return held.outside(held.lapse)
    line = held.line
    if outside := _outside_of_row(held, line, reading) if isinstance(line, RowLine) else _other_field(held, reading):
        return outside
    if not (total := held.line.total):
        return held.lack_of_room(Decimal(0)) or Charge(held)
    sent = next((each for each in reading.fields if each.name == total.field), SentField(total.field, ""))
    if (amount := plain_number(sent.value)) is None or amount < 0:
        return held.outside("amount", sent.name, sent.label)
    outside = held.lack_of_room(amount)
    if outside and outside.field and sent.label:
        return outside.model_copy(update={"label": sent.label})
    return outside or Charge(held, amount)


def fit(
    lines: Iterable[SessionLine], reading: Reading, control: Control | None, refused: Mapping[tuple[str, int], Outside]
) -> Charge | Miss | None:
    """Charge the first line that the call is within. None if no line is for its address.

    `refused` has the lines that turned out to have no room when the call was to be spent.
    """
    missed: list[tuple[SessionLine, Outside]] = []
    for held in lines:
        if held.line.is_for(reading.call.url):
            found = refused.get(held.key) or _charge(held, reading, control)
            if isinstance(found, Charge):
                return found
            missed.append((held, found))
    if not missed:
        return None
    alike = [(held, outside) for held, outside in missed if outside.code not in _OTHER_KIND]
    # The nearest miss says most: a line that has only run out, or else the latest that still holds.
    _, nearest = min(reversed(alike or missed), key=lambda each: (bool(each[0].lapse), each[1].most is None))
    return Miss(nearest, any(held.outranks_rules for held, _ in alike))
