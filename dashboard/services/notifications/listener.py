"""Decides which of a session's events are told, and to whom."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from agentcore import states
from dashboard.audiences import ANYBODY, admits
from dashboard.lib import sql
from dashboard.models import Session, SkillJob
from dashboard.services.notifications import notices, outbox, webhooks
from dashboard.services.sessions import undecidable

_WHO_HEARS = """
    SELECT EXISTS (SELECT 1 FROM dashboard_webhook), EXISTS (SELECT 1 FROM dashboard_channel),
    (SELECT a.keys FROM dashboard_session s JOIN dashboard_audience a ON a.profile_id = s.source_profile
     WHERE s.id = %s)
"""
# Whoever answers a row job's cards one after another needs no message for each. One left waiting is told after this.
_LATER_ROWS_WAIT = timedelta(minutes=5)


def follow(session_id: str, kind: str, data: dict[str, Any]) -> None:
    """Log listener: queue messages, in the event's transaction, when a session needs input or finishes."""
    asks = kind == "approval" and data["status"] == "pending"
    if not (asks or (kind == "state" and data["state"] in (*states.FINISHED, *states.HALTED))):
        return
    if data.get("code") == "set_aside":  # its card has been announced
        return
    has_webhook, has_channels, audience = sql.first_row(_WHO_HEARS, session_id) or (False, False, None)
    if asks and audience is not None:
        undecidable.warn(Session.objects.get(pk=session_id))
    has_webhook = has_webhook and admits(audience, ANYBODY)  # whoever reads it is in no audience
    if not (has_webhook or has_channels):
        return
    session = Session.objects.get(pk=session_id)
    event = "approval" if asks else _event_of(session, data)
    channels = outbox.listening(event, session.owner, audience) if event and has_channels else []
    if not (has_webhook or channels):
        return
    notice = notices.of_card(session, data) if asks else notices.of_state(session)
    if has_webhook:
        webhooks.tell(session, data, notice)
    delay = _LATER_ROWS_WAIT if asks and channels and _rows_asked_before(session) else timedelta()
    for channel in channels:
        outbox.queue_notice(channel, str(event), notice, delay, session.source)


def _event_of(session: Session, change: dict[str, Any]) -> notices.Event | None:
    if session.state in states.FINISHED:
        return "schedule_finished" if session.schedule_id else "finished"
    if session.pending_approvals:  # its card has a message of its own
        return None
    if session.state == "paused" and not (change.get("code") == "limit" or _follows_expired_card(session)):
        return None  # a person paused it, or took over
    return "needs_person"


def _follows_expired_card(session: Session) -> bool:
    earlier = session.events.filter(type__in=("approval", "state"), seq__lt=session.last_seq).order_by("seq").last()
    return earlier is not None and earlier.data.get("status") == "expired"


def _rows_asked_before(session: Session) -> bool:
    job = SkillJob.objects.filter(pk=session.job_id, runs__row__isnull=False).first() if session.job_id else None
    if job is None:
        return False
    since = max(job.created_at, timezone.now() - _LATER_ROWS_WAIT)  # after a yes for all rows, people walk away
    return session.approvals.filter(created_at__gte=since).exclude(scope="rows").count() > 1
