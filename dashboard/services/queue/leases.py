"""A worker's lease on a session: acquiring it, taking the session's instructions, and releasing it."""

from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import F, Q

from agentcore import events
from agentcore.errors import Superseded
from agentcore.security.network.sites import Endpoint
from dashboard import bus
from dashboard.lib.sql import first_row
from dashboard.models import Instruction, LastAddress, Placement, Routing, Session
from dashboard.services.queue import interruptions, placement, without_worker
from dashboard.services.records import log

_SERVER_STOPPED = "The server stopped during this run."


@dataclass(frozen=True)
class Lease:
    """What a worker needs to open the session that it has acquired."""

    placement_id: int
    row: Session
    past: list[events.Event]
    address: str
    routing: dict[str, Any]


@transaction.atomic
def claim(session_id: str) -> Session:
    """Raise the session's epoch, so that an earlier worker can neither append events nor release writes."""
    Session.objects.filter(pk=session_id).update(epoch=F("epoch") + 1)
    return Session.objects.get(pk=session_id)


def _locked(placement_id: int) -> tuple[Session, Placement] | None:
    row = Placement.objects.filter(pk=placement_id)
    session = placement.locked(row.values_list("session_id", flat=True).first() or "")
    return (session, found) if session and (found := row.first()) else None


@transaction.atomic
def acquire(placement_id: int, worker: str) -> Lease | None:
    """Give a queued session to a worker. Return None if it has left the queue, or another worker has it."""
    if not (found := _locked(placement_id)) or found[1].worker:
        return None
    row = claim(found[0].pk)
    Placement.objects.filter(pk=placement_id).update(worker=worker, place=0, first_seq=row.last_seq)
    past = [each for each in log.past(row.pk) if getattr(each, "state", "") != "queued"]
    address = LastAddress.objects.filter(session=row).values_list("url", flat=True).first()
    routing = Routing.objects.filter(session=row).values_list("chosen", flat=True).first()
    return Lease(placement_id, row, past, address or "", routing or {})


@transaction.atomic
def release(placement_id: int, worker: str | None, cause: str = "", address: str | None = None) -> None:
    """End a lease. A `cause` records an interruption. Without a `worker`, it is taken from whoever has it."""
    if not (found := _locked(placement_id)) or (worker and found[1].worker not in (worker, "")):
        return
    session, lease = claim(found[0].pk), found[1]
    lease.delete()
    if not lease.worker:
        return
    if cause or session.state == "running" or session.pending_approvals:
        interruptions.record(session, cause or "The worker let go of this session.", lease.first_seq)
    address = interruptions.page_to_return_to(session.pk, lease.first_seq, address)
    if address and address.startswith("http") and session.profile_id and session.state != "closed":
        LastAddress.objects.update_or_create(session=session, defaults={"url": address})
    elif address is not None:
        LastAddress.objects.filter(session=session).delete()
    if not session.instructions.exists():
        without_worker.leave_queue(session.pk)


@transaction.atomic
def fail_to_open(placement_id: int) -> None:
    """Fail a session that no worker can open. Its instructions are dropped, or it would be queued again for ever."""
    if found := _locked(placement_id):
        found[0].instructions.all().delete()
        reason = "Pilothouse could not open this session. The server's log has the details."
        log.append(found[0].pk, events.StateChanged(state="failed", reason=reason).model_dump())


def held_by(worker: str) -> dict[int, bool]:
    """Map each placement of the worker to whether instructions are waiting."""
    found = Placement.objects.filter(worker=worker).values_list("pk", "session__instructions")
    return {placement_id: instruction_id is not None for placement_id, instruction_id in found}


def recover() -> None:
    """Clean up when a single server starts. Commands are dropped, since their callers are gone. Messages stay."""
    Instruction.objects.filter(kind="commands").delete()
    Session.objects.exclude(waiter_until=None).update(waiter_until=None)
    for placement_id in list(Placement.objects.values_list("pk", flat=True)):
        release(placement_id, None, _SERVER_STOPPED)
    # A stored session may be running or waiting for an approval without having a placement.
    for session in list(Session.objects.filter(Q(state="running") | Q(pending_approvals__gt=0))):
        with transaction.atomic():
            interruptions.record(claim(session.pk), _SERVER_STOPPED, session.last_seq)
    for session in list(Session.objects.filter(state="queued", instructions=None)):
        without_worker.leave_queue(session.pk)


@transaction.atomic
def take_instructions(session_id: str, epoch: int) -> list[Instruction]:
    """Return the waiting instructions. Commands are deleted now, so that none runs twice; the rest in `finish`."""
    if not first_row("SELECT 1 FROM dashboard_session WHERE id = %s AND epoch = %s", session_id, epoch):
        raise Superseded
    waiting = "SELECT * FROM dashboard_instruction WHERE session_id = %s ORDER BY id"
    taken = [
        each
        for each in list(Instruction.objects.raw(waiting, [session_id]))
        if each.kind != "commands" or first_row("DELETE FROM dashboard_instruction WHERE id = %s RETURNING 1", each.pk)
    ]
    if batches := sum(each.kind == "commands" for each in taken):
        count_batches(session_id, batches)
    return taken


def count_batches(session_id: str, started: int) -> None:
    first_row("UPDATE dashboard_placement SET batches = batches + %s WHERE session_id = %s", started, session_id)


def finish(instruction: Instruction) -> None:
    Instruction.objects.filter(pk=instruction.pk).delete()
    bus.wake(bus.replies_of(instruction.session_id))


@transaction.atomic
def add_servers(session_id: str, column: str, endpoints: set[Endpoint]) -> None:
    row = Session.objects.filter(pk=session_id)
    known = row.select_for_update(no_key=True).values_list(column, flat=True).get()
    row.update(**{column: sorted({*map(tuple, known), *endpoints})})


def save_routing(session_id: str, chosen: dict[str, Any]) -> None:
    Routing.objects.update_or_create(session_id=session_id, defaults={"chosen": chosen})


erase = transaction.atomic(without_worker.erase)
