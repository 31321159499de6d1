"""A browser's open MCP call, from its submission until its client has the result. A browser has at most one.

It is a row, so that any web process can answer for it. Every change is made under the session's lock.
"""

from dataclasses import asdict, dataclass, field
from time import time
from typing import Literal

from django.db import transaction
from pydantic import BaseModel

from agentcore.commands.results import CommandResult
from dashboard import bus
from dashboard.access import Principal
from dashboard.config import load_config
from dashboard.models import Execution, Instruction, OpenCall, Placement, Session
from dashboard.models.fields import new_id
from dashboard.services.queue import placement
from dashboard.services.records import changes
from dashboard.services.sessions import commands, lifecycle

NOT_WANTED = "It was not started, since its client had gone."
_WORK_SECONDS = 60
Stage = Literal["queued", "behind", "running", "over"]


class _Call(BaseModel):
    id: str
    tool: str
    instruction_id: int
    seconds: float
    give_up_at: float
    attended_until: float | None  # while the request that made it waits. None once that has ended
    epoch: int | None = None  # set when it starts
    first_seq: int = 0


@dataclass(frozen=True)
class Standing:
    """How a call stands. `behind` means that a worker has it, and that it waits for its turn in the browser."""

    id: str
    tool: str
    stage: Stage
    attended: bool = False
    approval_ids: list[str] = field(default_factory=list)
    writes_sent: int = 0
    result: CommandResult | None = None


def changes_of(session_id: str) -> str:
    return f"calls.{session_id}"


class _Slot:
    """The row of a session's open call, read under the session's lock."""

    def __init__(self, session_id: str) -> None:
        self._session_id = session_id
        self.session = placement.locked(session_id)
        row = OpenCall.objects.filter(pk=session_id).first()
        self.call = _Call.model_validate(row.call) if row else None
        self.result = CommandResult(**row.results[0]) if row and row.results else None

    def holding(self, call_id: str) -> _Call | None:
        return self.call if self.call and self.call.id == call_id else None

    def save(self, call: _Call, result: CommandResult | None = None) -> None:
        self.call, self.result = call, result
        OpenCall(session_id=self._session_id, call=call.model_dump(), results=[asdict(result)] if result else []).save()

    def clear(self) -> None:
        OpenCall.objects.filter(pk=self._session_id).delete()

    def announce(self) -> None:
        bus.wake(changes_of(self._session_id))


def _writes_sent(session: Session, call: _Call) -> int:
    writes = changes.writes(session.pk, call.first_seq) if call.epoch is not None else []
    return sum(write.outcome != "not sent" for write in writes)


def _cut_short(session: Session, call: _Call, why: str) -> CommandResult:
    """The result of a call that ended without one of its own. It says whether the site may have changed."""
    if sent := _writes_sent(session, call):
        why += f" Writes sent before that: {sent}. Check on the site before you repeat it."
    else:
        why += " No write was sent."
    return CommandResult(call.tool, "", why, 1)


def _stage(session: Session, call: _Call) -> Stage:
    """The stage of a call that has no result. `over` means that none will come."""
    if time() > call.give_up_at:
        return "over"
    if call.epoch is not None:
        return "running" if call.epoch == session.epoch else "over"
    if Instruction.objects.filter(pk=call.instruction_id).exists():
        return "queued"
    return "behind" if Placement.objects.filter(session=session, batches__gt=0).exists() else "over"


def _lost(session: Session, call: _Call) -> CommandResult:
    Instruction.objects.filter(pk=call.instruction_id).delete()
    if stored := Execution.objects.filter(pk=call.id).first():  # from a worker of an earlier version
        return CommandResult(**stored.results[0])
    if call.epoch is not None:
        return _cut_short(session, call, "It did not finish, since the session lost its worker. It is not run again.")
    why = "no browser came free in time" if time() > call.give_up_at else "the session was stopped or lost its worker"
    return _cut_short(session, call, f"It was not started, since {why}.")


def _standing(slot: _Slot) -> Standing | None:
    if not ((session := slot.session) and (call := slot.call)):
        return None
    attended = time() < (call.attended_until or 0)
    if not slot.result and (stage := _stage(session, call)) != "over":
        pending = session.approvals.filter(status="pending").order_by("created_at").values_list("pk", flat=True)
        return Standing(call.id, call.tool, stage, attended, list(pending), _writes_sent(session, call))
    if not slot.result:
        slot.save(call, _lost(session, call))
    return Standing(call.id, call.tool, "over", attended, result=slot.result)


@transaction.atomic
def standing(session_id: str) -> Standing | None:
    """How the open call stands. One whose worker is gone gets its result here."""
    return _standing(_Slot(session_id))


@transaction.atomic
def submit(session_id: str, who: Principal, asked: commands.ToolCall, attended_for: float) -> str | Standing:
    """Leave a call for the worker and return its id, or else return the open call that is in its way."""
    slot = _Slot(session_id)
    if earlier := _standing(slot):
        return earlier
    call_id, seconds = new_id(), load_config().approval_timeout_seconds + _WORK_SECONDS
    batch = commands.Batch(kind="mcp", commands=[asked], timeout=seconds)
    payload = {"id": call_id, "admin": False, "batch": batch.model_dump()}
    call = _Call(
        id=call_id,
        tool=asked.tool,
        instruction_id=lifecycle.instruct(session_id, who, "commands", payload),
        seconds=seconds,
        give_up_at=time() + seconds,
        attended_until=time() + attended_for,
    )
    slot.save(call)
    return call_id


@transaction.atomic
def begin(session_id: str, call_id: str) -> bool:
    """Mark a call as started, if it is still wanted. The worker asks just before it acts."""
    slot = _Slot(session_id)
    if not (slot.session and (call := slot.holding(call_id))) or slot.result:
        return False
    if call.attended_until and time() > call.attended_until:  # its web process died, and the connection with it
        return False
    call.epoch, call.first_seq = slot.session.epoch, slot.session.last_seq
    call.give_up_at = time() + 2 * call.seconds  # the worker ends it sooner
    slot.save(call)
    return True


@transaction.atomic
def finish(session_id: str, call_id: str, batch: commands.Batch, results: list[CommandResult], took_ms: int) -> None:
    """Record the execution, and keep its whole result, with pictures, for the client."""
    slot = _Slot(session_id)
    commands.finish(session_id, call_id, batch, results, took_ms)
    if slot.session and (call := slot.holding(call_id)) and not slot.result:
        result = results[0]
        slot.save(call, result if result.stdout else _cut_short(slot.session, call, result.stderr))
        slot.announce()


@transaction.atomic
def leave(session_id: str, call_id: str, *, gone: bool) -> Standing | None:
    """End a request's wait for a call. If its client is `gone`, a call that has not started never does."""
    slot = _Slot(session_id)
    if not (slot.session and (call := slot.holding(call_id))):
        return None
    slot.announce()
    result, was_promised, call.attended_until = slot.result, call.attended_until is None, None
    if gone and call.epoch is None and not result:
        Instruction.objects.filter(pk=call.instruction_id).delete()
        result = _cut_short(slot.session, call, NOT_WANTED)
        if not was_promised:  # nobody was told that it might still run
            slot.clear()
            return Standing(call.id, call.tool, "over", result=result)
    slot.save(call, result)
    return _standing(slot)


@transaction.atomic
def close(session_id: str, call_id: str) -> None:
    """Forget a call whose result its client now gets."""
    if (slot := _Slot(session_id)).holding(call_id):
        slot.clear()
        slot.announce()
