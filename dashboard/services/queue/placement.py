"""Queues a session for a worker, and shows its position while it waits."""

from time import monotonic
from typing import Literal

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from agentcore.events import StateChanged
from dashboard import bus
from dashboard.config import load_config
from dashboard.lib import outages
from dashboard.lib.errors import Refused
from dashboard.models import Execution, Instruction, Placement, Session
from dashboard.services.queue import interruptions, nodes, without_worker
from dashboard.services.records import log

_PLACES_AS_EVENTS = 25  # further back, a move changes only the summary, or a long queue would flood the log
Need = Literal["instructions", "take", "watch"]


def locked(session_id: str) -> Session | None:
    """Lock and return the session's row. Do this before changing its placement."""
    return Session.objects.select_for_update(no_key=True).filter(pk=session_id).first()


def notify_worker(session_id: str) -> None:
    """Tell the workers of a new instruction. Call it in the transaction that inserts the instruction."""
    bus.wake_worker("instructions", session_id)
    if load_config().clustered:  # a worker in this process knows by itself whether it has the session
        transaction.on_commit(lambda: _request_if_possible(session_id))


def _request_if_possible(session_id: str) -> None:
    """Queue the session after the commit. A worker checks for instructions after it releases, so one sees the other."""
    with outages.left_to_upkeep():
        request(session_id)


def check_room(session: Session) -> None:
    limit = load_config().max_queued
    if Placement.objects.filter(worker="").count() >= limit and not Placement.objects.filter(session=session).exists():
        raise Refused(429, f"{limit} sessions are queued, which is the limit. Try again when some have started.")


def _waiting() -> QuerySet[Placement]:
    return Placement.objects.filter(worker="").order_by("pk")


def _free_slots() -> int:
    workers = nodes.capacities()
    return max(0, sum(workers.values()) - Placement.objects.filter(worker__in=workers).count())


def shortage() -> int:
    """How many more sessions wait than there are free slots. Negative if slots are left over."""
    return _waiting().count() - _free_slots()


def request(session_id: str, need: Need = "instructions") -> None:
    """Queue a session, unless a worker has it. One that is only to be watched is queued only if a slot is spare."""
    if Placement.objects.filter(session_id=session_id).exclude(worker="").exists():
        return
    if need == "watch" and shortage() >= 0:
        return
    with transaction.atomic():
        if not (session := locked(session_id)):
            return
        placement = Placement.objects.filter(session=session).first()
        if placement and placement.worker:
            return
        if need == "instructions":
            if without_worker.settle(session) and placement:
                placement.delete()
                placement = None
            if not session.instructions.exists():
                return
        if placement:
            return
        enqueue(Placement.objects.create(session=session))
    if shortage() > 0:
        show_places()
        bus.wake_worker("shortage")


def enqueue(placement: Placement) -> None:
    if load_config().clustered:
        from dashboard.services.queue import jobs

        Placement.objects.filter(pk=placement.pk).update(job_id=jobs.defer(placement.pk))
    else:
        bus.wake_worker("placed", placement.pk)


def request_for_all() -> None:
    """Queue the sessions whose instructions were overlooked."""
    overlooked = Q(session__placement=None) | Q(session__placement__worker="", kind__in=without_worker.HALTING)
    for session_id in dict.fromkeys(Instruction.objects.filter(overlooked).order_by("pk").values_list("session_id")):
        request(*session_id)


def position(session_id: str) -> int | None:
    return _waiting().filter(session_id=session_id, place__gt=0).values_list("place", flat=True).first()


def show_places() -> None:
    if waiting := list(_waiting()):
        for place, placement in enumerate(waiting[_free_slots() :], 1):
            if place != placement.place:
                _show_place(placement, place)


@transaction.atomic
def _show_place(placement: Placement, place: int) -> None:
    session = locked(placement.session_id)
    if not (session and _waiting().filter(pk=placement.pk, place=placement.place).update(place=place)):
        return
    # A task that is over, or that waits for an answer, keeps its state while a command or a viewer waits in the queue.
    starting = session.instructions.filter(kind__in=without_worker.STARTING)
    if session.state not in ("idle", "queued") and not starting.exists():
        return
    reason = f"Number {place} in the queue." + ("" if nodes.capacities() else " No worker is running.")
    if session.state != "queued" or place <= _PLACES_AS_EVENTS:
        without_worker.give_title(session)
        log.append(session.pk, StateChanged(state="queued", reason=reason).model_dump())
    else:
        Session.objects.filter(pk=session.pk).update(reason=reason, updated_at=timezone.now())


class CommandWatchdog:
    """Refuses a command's waiting caller, with the reason, once it is clear that no answer will come."""

    def __init__(self, session_id: str, instruction_id: int, execution_id: str, seconds: float) -> None:
        self._session_id = session_id
        self._instruction_id = instruction_id
        self._execution_id = execution_id
        self._deadline = monotonic() + seconds
        self._lease: int | None = None

    def check(self) -> None:
        leased = Placement.objects.filter(session_id=self._session_id).exclude(worker="")
        if (instruction := Instruction.objects.filter(pk=self._instruction_id)).exists():
            if monotonic() > self._deadline and instruction.delete()[0]:
                raise Refused(503, "No browser came free in time, so the command was not run.")
            return
        lease = leased.values_list("pk", flat=True).first()
        self._lease = self._lease or lease
        if (lease is None or lease != self._lease) and not Execution.objects.filter(pk=self._execution_id).exists():
            why = interruptions.latest(self._session_id) or "The session was stopped, or lost its worker."
            raise Refused(503, f"The command did not finish, and it is not run again. {why}")
