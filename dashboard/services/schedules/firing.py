"""Starts the runs of schedules. Claiming a time and creating its session are one transaction, so it runs once."""

import logging
from datetime import datetime, timedelta

from django.db import Error as DatabaseError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from agentcore import states
from agentcore.skills.host import Options as ReplayOptions
from dashboard.access import Principal
from dashboard.lib.errors import Refused
from dashboard.models import Instruction, Schedule, ScheduleRun, Session
from dashboard.services import audit, voters
from dashboard.services.queue import placement, without_worker
from dashboard.services.schedules import editing, outcomes, rights, timing
from dashboard.services.sessions import lifecycle
from dashboard.services.skills import jobs

logger = logging.getLogger(__name__)
MOST_RUNS_KEPT = 1000
# How long a run that nobody attends to holds up the next. After that, the next one stops it.
PATIENCE = {"waiting": timedelta(days=1), "paused": timedelta(hours=1)}
_SCHEDULER = Principal(outcomes.ACTOR, "scheduler", frozenset({"run", "approve"}))


def waiting(now: datetime) -> list[str]:
    """The ids of the schedules that are due, or that have a run whose ending is not counted."""
    has_work = Q(next_at__lte=now) | Q(pk__in=outcomes.ended().values("schedule"))
    return list(Schedule.objects.filter(has_work).order_by("next_at").values_list("pk", flat=True))


def _unfinished(schedule: Schedule) -> QuerySet[Session]:
    """Its sessions that work or wait. An interrupted one does neither, until somebody resumes it."""
    starting = Instruction.objects.filter(kind__in=without_worker.STARTING).values("session")
    under_way = Q(state__in=(*states.UNDER_WAY, "queued")) | Q(pending_approvals__gt=0) | Q(pk__in=starting)
    return schedule.sessions.filter(under_way).order_by("pk")


def _is_abandoned(session: Session, now: datetime) -> bool:
    """Whether it has waited too long for a person. A card is left to expire by itself."""
    if session.state not in PATIENCE or session.pending_approvals or session.instructions.exists():
        return False
    return now - session.updated_at >= PATIENCE[session.state]


def _make_way(schedule: Schedule, now: datetime) -> str:
    """Stop the runs that were abandoned. Return why a new one must be skipped, or the empty text."""
    sessions = list(_unfinished(schedule))
    if busy := next((each for each in sessions if not _is_abandoned(each, now)), None):
        doing = {"approval": "waiting for an approval", "waiting": "waiting for an answer", "paused": "paused"}
        return f"The last run was still {doing.get(busy.status, 'at work')}."
    for session in sessions:
        lifecycle.control_each(schedule.sessions.filter(pk=session.pk), _SCHEDULER, "stop")
        reason = "Nobody had attended to it when the next run was due."
        schedule.runs.filter(session=session).update(is_open=False, code="abandoned", reason=reason)
    return ""


@transaction.atomic
def _start(schedule: Schedule) -> Session:
    owner = rights.owner_of(schedule)
    rights.check(schedule, owner)
    options = lifecycle.Options.model_validate(schedule.options | {"allowance": ""})
    about = {"title": schedule.title, "schedule": schedule, "scripted": schedule.scripted}
    session = lifecycle.create(owner, options, own_profile=schedule.own_profile, **about)
    if allowance := schedule.options["allowance"]:  # also one that has lapsed, so that a card can say so
        session.allowance_id = allowance
        session.save(update_fields=["allowance"])
    if schedule.skill_key:
        jobs.start(schedule.skill_key, session.pk, owner, schedule.params, ReplayOptions(repair=schedule.repair))
    elif schedule.scripted:
        placement.check_room(session)
        lifecycle.instruct(session.pk, owner, "demo")
    else:
        message = lifecycle.Message(message=schedule.message, output_schema=schedule.output_schema)
        lifecycle.say(session.pk, owner, message)
    return session


def _record_refusal(schedule: Schedule, due_at: datetime, refusal: Refused) -> None:
    schedule.runs.create(due_at=due_at, state="failed", code="refused", reason=str(refusal))
    if isinstance(refusal, rights.OwnerIsGone):
        outcomes.pause(schedule, "owner", str(refusal))
    elif not outcomes.pause_if_failing(schedule):
        outcomes.tell(schedule, "Scheduled run not started", str(refusal))


def _run(schedule: Schedule, due_at: datetime, now: datetime) -> None:
    if reason := _make_way(schedule, now):
        schedule.runs.create(due_at=due_at, state="skipped", code="busy", reason=reason)
        return
    if outcomes.pause_if_failing(schedule):  # an abandoned run counts only now
        return
    try:
        schedule.runs.create(due_at=due_at, session=_start(schedule), is_open=True)
    except Refused as refusal:
        _record_refusal(schedule, due_at, refusal)
    except DatabaseError:
        raise  # the claim is undone, and tried again
    except Exception:
        logger.exception("A scheduled run could not be started")
        _record_refusal(schedule, due_at, Refused(500, "It failed inside Pilothouse. See the server's log."))


def _record_missed(schedule: Schedule, due: timing.Due) -> None:
    reason = "Pilothouse was not running."
    rows = [ScheduleRun(schedule=schedule, due_at=at, state="missed", code="down", reason=reason) for at in due.missed]
    rows[-1].missed_until = due.missed_until
    ScheduleRun.objects.bulk_create(rows)
    count = f"{'More than ' if due.missed_until else ''}{len(rows)} {'run was' if len(rows) == 1 else 'runs were'}"
    outcomes.tell(schedule, "Scheduled run missed", f"{count} missed while Pilothouse was not running.")


def _forget_old_runs(schedule: Schedule) -> None:
    old = schedule.runs.order_by("-pk").values_list("pk", flat=True)[MOST_RUNS_KEPT : MOST_RUNS_KEPT + 1]
    if newest := next(iter(old), None):
        schedule.runs.filter(pk__lte=newest, is_open=False).delete()


@transaction.atomic
def attend(schedule_id: str, now: datetime) -> None:
    """Count the schedule's ended runs, and if it is due, claim it and start one. Any process may call it."""
    outcomes.count_endings(schedule_id)
    row = Schedule.objects.filter(pk=schedule_id, next_at__lte=now)
    if not (schedule := row.first()) or schedule.next_at is None:
        return
    due = timing.due(schedule.cron, schedule.zone, schedule.next_at, now)
    if not row.filter(next_at=schedule.next_at).update(next_at=due.next_at):
        return
    schedule.refresh_from_db(fields=["options"])  # its profile may have been renamed while the claim waited
    if due.missed:
        _record_missed(schedule, due)
    if due.run_at:
        _run(schedule, due.run_at, now)
    if due.next_at is None:
        outcomes.pause(schedule, "times", "None of its times is still to come.")
    _forget_old_runs(schedule)


def run_now(schedule_id: str, who: Principal) -> ScheduleRun:
    """Start a run with the owner's rights, also while the schedule is paused. Its next time stays."""
    with transaction.atomic():
        schedule, now = editing.locked(schedule_id, who), timezone.now()
        rights.check_manages(schedule, who)
        about = {"due_at": now, "started_by": who.name}
        if not (reason := _make_way(schedule, now)):
            session = _start(schedule)
            voters.note_author(session.pk, who.key)
            audit.record(who, "schedule", f"Ran the schedule “{schedule}” now", session.pk)
            return schedule.runs.create(session=session, is_open=True, **about)
        schedule.runs.create(state="skipped", code="busy", reason=reason, **about)
    raise Refused(409, f"{reason} Let it finish or stop it, then try again.")
