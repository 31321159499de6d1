"""The worker's side of a session: claiming it, taking its instructions, and leaving it."""

import shutil

from django.db import transaction
from django.db.models import F, Q

from agentcore.errors import Superseded
from agentcore.events import StateChanged
from agentcore.security.sites import Endpoint
from dashboard import bus
from dashboard.models import Instruction, Profile, Session
from dashboard.services import approvals, files, log
from dashboard.services.sql import first_row


@transaction.atomic
def claim(session_id: str) -> Session:
    """From here on, an earlier owner can neither append nor release."""
    Session.objects.filter(pk=session_id).update(epoch=F("epoch") + 1)
    return Session.objects.get(pk=session_id)


@transaction.atomic
def interrupt(session_id: str, reason: str, epoch: int | None = None) -> None:
    if epoch is not None and not Session.objects.filter(pk=session_id, epoch=epoch).exists():
        return
    session = claim(session_id)
    approvals.close_pending(session.approvals.all(), "withdrawn", "", reason)
    if session.state in ("running", "paused"):
        log.append(session_id, StateChanged(state="interrupted", reason=reason).model_dump())


def recover() -> None:
    """At start-up. Commands are dropped, since their callers are gone. Messages are still delivered."""
    Instruction.objects.filter(kind="commands").delete()
    Session.objects.exclude(waiter_until=None).update(waiter_until=None)
    unfinished = Session.objects.filter(Q(state__in=("running", "paused")) | Q(pending_approvals__gt=0))
    for session_id in unfinished.values_list("pk", flat=True):
        interrupt(session_id, "The server stopped during this run. Nothing that was waiting for approval was sent.")


def with_instructions() -> set[str]:
    return set(Instruction.objects.values_list("session_id", flat=True))


@transaction.atomic
def take_instructions(session_id: str, epoch: int) -> list[Instruction]:
    """Commands are removed at once, so that none can run twice. The rest stay until `finish`."""
    if not first_row("SELECT 1 FROM dashboard_session WHERE id = %s AND epoch = %s", session_id, epoch):
        raise Superseded
    waiting = "SELECT * FROM dashboard_instruction WHERE session_id = %s ORDER BY id"
    taken = list(Instruction.objects.raw(waiting, [session_id]))
    for command in (each for each in taken if each.kind == "commands"):
        first_row("DELETE FROM dashboard_instruction WHERE id = %s", command.pk)
    return taken


def finish(instruction: Instruction) -> None:
    Instruction.objects.filter(pk=instruction.pk).delete()
    bus.wake(bus.replies_of(instruction.session_id))


@transaction.atomic
def add_servers(session_id: str, column: str, endpoints: set[Endpoint]) -> None:
    row = Session.objects.filter(pk=session_id)
    known = row.select_for_update().values_list(column, flat=True).get()
    row.update(**{column: sorted({*map(tuple, known), *endpoints})})


@transaction.atomic
def erase(session_id: str) -> None:
    """Removes the session's own login state and its workspace. A shared profile and the log stay."""
    Session.objects.filter(pk=session_id).update(profile=None)
    Profile.objects.filter(key=f"session:{session_id}").delete()
    shutil.rmtree(files.workspace_of(session_id).folder, ignore_errors=True)
