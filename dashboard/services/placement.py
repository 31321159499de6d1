"""Finds a session a worker."""

from dashboard import bus
from dashboard.access import Refused
from dashboard.config import load_config
from dashboard.models import Instruction, Session


def summon(session_id: str) -> None:
    """Call it in the transaction that leaves the session an instruction."""
    bus.wake_worker("instructions", session_id)


def check_room(session: Session) -> None:
    limit = load_config().max_sessions
    starting = Instruction.objects.filter(kind__in=("message", "demo")).values_list("session_id", flat=True)
    busy = {*Session.objects.filter(state="running").values_list("pk", flat=True), *starting}
    if len(busy - {session.pk}) >= limit:
        raise Refused(429, f"{limit} sessions are running, which is the limit. Try again when one has finished.")
