"""Stops, closes and erases sessions that no worker has, so that a stop never waits in the queue."""

from django.db.models import BigIntegerField
from django.db.models.functions import Coalesce

from agentcore import states
from agentcore.events import Message, StateChanged
from agentcore.states import State
from agentcore.text import shorten
from dashboard import bus
from dashboard.models import Instruction, LastAddress, Profile, Routing, Session
from dashboard.services.records import log, workspaces
from dashboard.services.vault import secrets

STARTING = ("message", "demo", "resume", "replay", "answer")
HALTING = ("stop", "close", "erase", "expire")


def give_title(session: Session) -> None:
    """Title a queued session after its first message, which is not in the log until a worker takes it."""
    if not session.title and (first := session.instructions.filter(kind="message").order_by("pk").first()):
        title = shorten(" ".join(secrets.redact(first.payload["message"], session.pk).split()), 200)
        Session.objects.filter(pk=session.pk).update(title=title)


def _enter(session: Session, state: State, reason: str) -> None:
    log.append(session.pk, StateChanged(state=state, reason=reason).model_dump())
    session.state = state


def leave_queue(session_id: str, epoch: int | None = None) -> None:
    """Return a session that is still `queued` to the state that it had before."""
    if session := Session.objects.filter(pk=session_id, state="queued").first():
        before = session.events.filter(type="state").exclude(data__state="queued").order_by("seq").last()
        log.append(session_id, {"type": "state", **(before.data if before else {"state": "idle", "reason": ""})}, epoch)


def erase(session_id: str) -> None:
    """Remove the session's own login state and its workspace. A shared profile and the log stay."""
    Session.objects.filter(pk=session_id).update(
        source_profile=Coalesce("source_profile", "profile_id", output_field=BigIntegerField()), profile=None
    )
    Profile.objects.filter(key=f"session:{session_id}").delete()
    LastAddress.objects.filter(session_id=session_id).delete()
    Routing.objects.filter(session_id=session_id).delete()
    workspaces.erase(session_id)


def settle(session: Session) -> bool:
    """Carry out the last stop, which cancels everything before it. Return whether there was one.

    The caller has locked the session, and has seen that no worker has it.
    """
    waiting = list(session.instructions.order_by("pk"))
    last_halt = max((each.pk for each in waiting if each.kind in HALTING), default=0)
    settled = [each for each in waiting if each.pk <= last_halt]
    if all(each.kind == "pause" for each in waiting[len(settled) :]):
        settled = waiting
    would_run = False
    for instruction in settled:
        if instruction.kind in STARTING:
            would_run = True
        if instruction.kind == "message":
            _log_message(session, instruction)
        elif instruction.kind in HALTING:
            _halt(session, instruction, would_run=would_run)
            would_run = False
    if settled:
        Instruction.objects.filter(pk__in=[each.pk for each in settled]).delete()
        bus.wake(bus.replies_of(session.pk))
    return bool(last_halt)


def _log_message(session: Session, instruction: Instruction) -> None:
    text = secrets.redact(instruction.payload["message"], session.pk)
    log.append(session.pk, Message(text=text, author=instruction.by, files=instruction.payload["files"]).model_dump())


def _halt(session: Session, instruction: Instruction, *, would_run: bool) -> None:
    unfinished = would_run or session.state in states.UNFINISHED
    if instruction.kind == "expire":
        if unfinished:
            _enter(session, "failed", instruction.payload["reason"])
        return
    if instruction.kind == "stop":
        if unfinished:
            _enter(session, "stopped", f"Stopped by {instruction.by}.")
        return
    LastAddress.objects.filter(session=session).delete()
    if unfinished or session.state == "idle":
        _enter(session, "closed", f"Closed by {instruction.by}.")
    if instruction.kind == "erase":
        erase(session.pk)
