"""Schedules and their runs, as JSON and for the screen."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import F, OuterRef, Subquery

from dashboard.access import Principal
from dashboard.lib import paging
from dashboard.models import Event, Schedule, ScheduleRun
from dashboard.services.schedules import timing
from dashboard.services.vault import secrets

_TIMES_SHOWN = 3


def local(moment: datetime, zone: str) -> str:
    """A time on the schedule's own clock. The zone's abbreviation tells a repeated hour's two passes apart."""
    there = moment.astimezone(ZoneInfo(zone))
    year = "" if abs((moment - datetime.now(there.tzinfo)).days) < 300 else f" {there.year}"
    return f"{there:%a} {there.day} {there:%b}{year}, {there:%H:%M %Z}"


def upcoming(cron: str, zone: str, now: datetime) -> dict[str, Any]:
    times = islice(timing.times_after(cron, zone, now), _TIMES_SHOWN)
    return {"when": str(timing.Plain.of(cron)), "times": [local(each, zone) for each in times]}


def work(schedule: Schedule) -> dict[str, Any]:
    """What a run does, without secrets and sensitive values."""
    redact = partial(secrets.redact_for, schedule.owner)
    release = schedule.skill.active if schedule.skill else None
    hidden = {each.name for each in release.version.definition.parameters if each.sensitive} if release else set()
    hidden = (hidden & set(schedule.params)) | set(schedule.sensitive)
    return {
        "message": redact(schedule.message) or None,
        "skill": schedule.skill_key or None,
        "params": {name: redact(value) for name, value in schedule.params.items() if name not in hidden},
        "sensitive_params": sorted(hidden),
    }


def as_json(schedule: Schedule, owner: str) -> dict[str, Any]:
    names = ("id", "title", "cron", "next_at", "paused", "pause_code", "pause_reason", "output_schema", "repair")
    columns = {name: getattr(schedule, name) for name in (*names, "own_profile", "scripted", "created_at")}
    return {**columns, "timezone": schedule.zone, "owner": owner, **work(schedule), **schedule.options}


def page_of_runs(schedule: Schedule, who: Principal, cursor: str, size: int) -> tuple[list[ScheduleRun], str | None]:
    """A page of runs, newest first. Those that have a session get its cost and its count of the writes that left."""
    runs, following = paging.page(
        who.without_private(schedule.runs.select_related("session")).annotate(created_at=F("due_at")), cursor, size
    )
    events = Event.objects.filter(session__in=[run.session_id for run in runs]).values_list("session", flat=True)
    counts = Counter(events.filter(type="write")) - Counter(events.filter(type="write_answer", data__sent=False))
    for run in runs:
        if run.session:
            run.cost, run.write_count = run.session.cost, counts[run.session.pk]
    return list(runs), following


def run_as_json(run: ScheduleRun) -> dict[str, Any]:
    return {
        "due_at": run.due_at,
        "session_id": run.session_id,
        "state": run.outcome,
        "pending_approvals": run.session.pending_approvals if run.session else 0,
        "reason": run.reason or (run.session.reason if run.session else ""),
        **{name: getattr(run, name) for name in ("code", "missed_until", "started_by", "cost", "write_count")},
    }


def latest_runs(schedules: Sequence[Schedule], who: Principal) -> dict[str, ScheduleRun]:
    """Each schedule's last run, by its id. A skip is passed over for the run that caused it."""
    runs = ScheduleRun.objects.filter(schedule=OuterRef("pk")).exclude(state="skipped").order_by("-due_at", "-pk")
    runs = who.without_private(runs)
    rows = Schedule.objects.filter(pk__in=[each.pk for each in schedules])
    latest = rows.annotate(latest=Subquery(runs.values("pk")[:1])).values("latest")
    return {run.schedule_id: run for run in ScheduleRun.objects.filter(pk__in=latest).select_related("session")}
