"""Deletes sessions, by hand or by age, and old pictures. The audit record stays."""

from datetime import datetime, timedelta
from time import monotonic

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from pydantic import BaseModel, Field

from agentcore import states
from dashboard.access import Principal
from dashboard.lib.errors import Refused
from dashboard.models import FileClaim, Retention, ScheduleRun, Session, SkillRun
from dashboard.services import audit, permissions
from dashboard.services.queue import leases, set_aside
from dashboard.services.records import changes, pictures
from dashboard.services.sessions import lifecycle

_BATCH = 200
_LONGEST_SECONDS = 300  # what is left waits for the next round
_BUSY = Q(state__in=states.BUSY) | Q(pending_approvals__gt=0) | Q(pk__in=lifecycle.commanded())


class Periods(BaseModel):
    picture_days: int | None = Field(None, ge=1, le=36_500)
    session_days: int | None = Field(None, ge=1, le=36_500)


def current() -> Periods:
    return Periods.model_validate(Retention.objects.values().first() or {})


@transaction.atomic
def change(periods: Periods, who: Principal) -> None:
    who.require("admin")
    Retention.objects.update_or_create(pk=1, defaults=periods.model_dump())
    kept = [f"{days} days" if days else "ever" for days in (periods.picture_days, periods.session_days)]
    audit.record(who, "settings", f"Retention: pictures are kept for {kept[0]}, sessions for {kept[1]}")


def delete_session(session_id: str, who: Principal) -> None:
    who.require("run")
    session = lifecycle.get_session(session_id)
    permissions.check_owns(session.pk, who)
    if session.is_set_aside:  # nothing is at work, and only its card stands in the way
        set_aside.end(session.pk, who.name)
    if not _delete(session, who, ~_BUSY):
        raise Refused(409, "This session is at work. Stop it first.")


def _delete(session: Session, by: Principal | str, condition: Q) -> bool:
    session_id = session.pk
    with transaction.atomic():
        if not Session.objects.select_for_update().filter(condition, pk=session_id).exists():
            return False
        audit.record(by, "session", f"Deleted the session, with its {session.step_count} steps", session_id)
        names = list(session.file_claims.values_list("name", flat=True))
        SkillRun.objects.filter(job__session=session).update(given={}, progress={}, error="")  # the counts stay
        if session.schedule_id:
            _keep_outcome(session)
        leases.erase(session_id)
        session.steps.all().delete()
        session.events.only("pk").delete()
        session.delete()
    pictures.remove_unclaimed(names)
    pictures.remove_own_folder(session_id)
    return True


def _keep_outcome(session: Session) -> None:
    """Leave a scheduled run's outcome, cost and count of changes in its schedule's list."""
    session.refresh_from_db(fields=["state", "cost"])
    state = session.state if session.state in (*states.OVER, "interrupted") else "closed"
    sent = sum(each.outcome != "not sent" for each in changes.writes(session.pk))
    figures = {"cost": session.cost, "write_count": sent}
    ScheduleRun.objects.filter(session=session).update(state=state, code="deleted", reason="", **figures)


def _prune_schedule_runs(before: datetime) -> bool:
    old = ScheduleRun.objects.filter(session=None, due_at__lt=before).values_list("pk", flat=True)
    return bool(ScheduleRun.objects.filter(pk__in=list(old[:_BATCH])).delete()[0])


def _prune_sessions(before: datetime) -> bool:
    old = Q(updated_at__lt=before) & ~_BUSY
    return any([_delete(each, "Retention", old) for each in Session.objects.filter(old)[:_BATCH]])  # noqa: C419


def _prune_pictures(before: datetime) -> bool:
    old = FileClaim.objects.filter(is_picture=True, used_at__lt=before)
    claims = list(old[:_BATCH])
    old.filter(pk__in=[claim.pk for claim in claims]).delete()
    for claim in claims:
        Session.objects.filter(pk=claim.session_id, picture=claim.name).update(picture="")
    pictures.remove_unclaimed(claim.name for claim in claims)
    old_sessions = Session.objects.filter(has_own_folder=True, updated_at__lt=before)
    with_folder = list(old_sessions.values_list("pk", flat=True)[:_BATCH])
    for session_id in with_folder:
        pictures.remove_own_folder(session_id)
        Session.objects.filter(pk=session_id).update(has_own_folder=False, picture="")
    return bool(claims or with_folder)


def prune() -> None:
    """Delete what is too old, in small transactions so that sessions never wait long. Processes may do it at once."""
    periods, deadline = current(), monotonic() + _LONGEST_SECONDS
    for days, prune_some in (
        (periods.session_days, _prune_sessions),
        (periods.session_days, _prune_schedule_runs),
        (periods.picture_days, _prune_pictures),
    ):
        while days and monotonic() < deadline and prune_some(timezone.now() - timedelta(days=days)):
            pass
