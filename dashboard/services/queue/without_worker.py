"""What is done for a session that no worker has. Stopping one must never wait in the queue."""

from agentcore import states
from agentcore.events import Message, StateChanged
from agentcore.security.secrets import Vault
from agentcore.states import State
from agentcore.text import clean, shorten
from dashboard import bus
from dashboard.models import Instruction, LastAddress, Profile, Routing, Session
from dashboard.services.records import log, workspaces
from dashboard.services.vault import secrets

STARTING = ("message", "demo", "resume", "replay")
HALTING = ("stop", "close", "erase")


def _redacted(session: Session, text: str) -> str:
    vault = Vault()
    vault.replace(secrets.for_session(session.pk))
    return clean(vault.redact(text))


def give_title(session: Session) -> None:
    """The first message gives it one, but only a worker puts that in the log."""
    if not session.title and (first := session.instructions.filter(kind="message").order_by("pk").first()):
        title = shorten(" ".join(_redacted(session, first.payload["message"]).split()), 200)
        Session.objects.filter(pk=session.pk).update(title=title)


def _enter(session: Session, state: State, reason: str) -> None:
    log.append(session.pk, StateChanged(state=state, reason=reason).model_dump())
    session.state = state


def leave_queue(session_id: str, epoch: int | None = None) -> None:
    """Goes back to the state before the queue, if what the session waited for has not given it another."""
    if session := Session.objects.filter(pk=session_id, state="queued").first():
        before = session.events.filter(type="state").exclude(data__state="queued").order_by("seq").last()
        log.append(session_id, {"type": "state", **(before.data if before else {"state": "idle", "reason": ""})}, epoch)


def erase(session_id: str) -> None:
    """Removes the session's own login state and its workspace. A shared profile and the log stay."""
    Session.objects.filter(pk=session_id).update(profile=None)
    Profile.objects.filter(key=f"session:{session_id}").delete()
    LastAddress.objects.filter(session_id=session_id).delete()
    Routing.objects.filter(session_id=session_id).delete()
    workspaces.erase(session_id)


def settle(session: Session) -> bool:
    """Carries out the last stop, which cancels everything before it. Returns whether there was one.

    The caller has locked the session, and has seen that it has no seat.
    """
    waiting = list(session.instructions.order_by("pk"))
    last_halt = max((each.pk for each in waiting if each.kind in HALTING), default=0)
    settled = [each for each in waiting if each.pk <= last_halt]
    if all(each.kind == "pause" for each in waiting[len(settled) :]):
        settled = waiting
    would_run = False
    for instruction in settled:
        would_run |= instruction.kind in STARTING
        if instruction.kind == "message":
            _keep_message(session, instruction)
        elif instruction.kind in HALTING:
            _halt(session, instruction, would_run=would_run)
            would_run = False
    if settled:
        Instruction.objects.filter(pk__in=[each.pk for each in settled]).delete()
        bus.wake(bus.replies_of(session.pk))
    return bool(last_halt)


def _keep_message(session: Session, instruction: Instruction) -> None:
    said = instruction.payload
    text = _redacted(session, said["message"])
    log.append(session.pk, Message(text=text, author=instruction.by, files=said["files"]).model_dump())


def _halt(session: Session, instruction: Instruction, *, would_run: bool) -> None:
    unfinished = would_run or session.state in states.UNFINISHED
    if instruction.kind == "stop":
        if unfinished:
            _enter(session, "stopped", f"Stopped by {instruction.by}.")
        return
    LastAddress.objects.filter(session=session).delete()
    if unfinished or session.state == "idle":
        _enter(session, "closed", f"Closed by {instruction.by}.")
    if instruction.kind == "erase":
        erase(session.pk)
