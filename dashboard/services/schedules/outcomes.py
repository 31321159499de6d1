"""Counts how runs end, and pauses a schedule that keeps failing."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse

from agentcore import states
from agentcore.text import shorten
from dashboard.models import Schedule, ScheduleRun
from dashboard.services import audit
from dashboard.services.notifications.outbox import tell_owner

MOST_FAILURES = 3
ACTOR = "the scheduler"


def tell(schedule: Schedule, what: str, text: str) -> None:
    tell_owner(
        schedule.owner, f"{what}: {schedule}", text, reverse("schedule", args=[schedule.pk]), schedule.source_profile
    )


def pause(schedule: Schedule, code: str, summary: str, detail: str = "") -> None:
    """Pause a schedule that cannot go on, and say so. The caller has locked its row.

    `detail` is kept out of the notification, since it can quote a page.
    """
    reason = summary + detail
    row = Schedule.objects.filter(pk=schedule.pk, pause_code="")
    if row.update(next_at=None, pause_code=code, pause_reason=reason):
        audit.record(ACTOR, "schedule", f"Paused the schedule “{schedule}”", answer=reason)
        tell(schedule, "Schedule paused", summary)


def pause_if_failing(schedule: Schedule) -> bool:
    """Pause the schedule if its latest runs all failed, and return whether they did. Skips and misses do not count."""
    tried = schedule.runs.filter(due_at__gte=schedule.failures_since).exclude(state__in=("skipped", "missed"))
    latest = list(tried.filter(is_open=False).select_related("session").order_by("-pk")[:MOST_FAILURES])
    if len(latest) < MOST_FAILURES or not all(run.has_failed for run in latest):
        return False
    cause = latest[0].reason or (latest[0].session.reason if latest[0].session else "")
    last = f" The last: {shorten(cause.splitlines()[0], 300)}" if cause else ""
    pause(schedule, "failures", f"{MOST_FAILURES} runs in a row failed.", last)
    return True


def ended() -> QuerySet[ScheduleRun]:
    """The runs whose ending has not been counted."""
    is_over = Q(session=None) | Q(session__state__in=(*states.OVER, "interrupted"))
    return ScheduleRun.objects.filter(is_over, is_open=True)


@transaction.atomic
def count_endings(schedule_id: str) -> None:
    schedule = Schedule.objects.select_for_update(no_key=True).filter(pk=schedule_id).first()
    if schedule and ended().filter(schedule=schedule).update(is_open=False):
        pause_if_failing(schedule)
