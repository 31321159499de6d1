"""What is waiting for a person, across all sessions."""

import contextlib
from collections.abc import AsyncIterator
from datetime import timedelta
from typing import Any

from django.db import Error as DatabaseError
from django.db.models import OuterRef, QuerySet, Subquery
from django.urls import reverse
from django.utils import timezone

from agentcore import states
from agentcore.text import shorten
from dashboard import bus
from dashboard.lib.feeds import Feeds
from dashboard.models import Approval, Event, Session

_GROUP = "attention"
_MOST_ITEMS = 50
_JUST_ENDED = timedelta(minutes=10)


def follow(session_id: str, kind: str, data: dict[str, Any]) -> None:
    if kind in ("approval", "vote", "state"):
        bus.wake(_GROUP)


def halted() -> QuerySet[Session]:
    """Sessions that wait for a person, for something other than an approval."""
    return Session.objects.filter(state__in=states.HALTED, pending_approvals=0).order_by("-updated_at")


def _item(key: str, title: str, text: str, url: str, only_for: str = "") -> dict[str, str]:
    return {"id": key, "title": shorten(title, 80), "text": shorten(text, 200), "url": url, "only_for": only_for}


def _with_last_change(rows: QuerySet[Session]) -> QuerySet[Any]:
    changes = Event.objects.filter(session=OuterRef("pk"), type="state").order_by("-seq")
    return rows.annotate(changed_at=Subquery(changes.values("at")[:1]))


def _session_item(session: Any, text: str, only_for: str = "") -> dict[str, str]:
    key = f"{session.pk} {session.changed_at}"
    return _item(key, str(session), text, reverse("session", args=[session.pk]), only_for)


def summary() -> dict[str, Any]:
    """The number of pending approvals, the newest items that wait, and, for their owners, sessions that just ended."""
    pending = Approval.objects.filter(status="pending").select_related("session").order_by("-created_at")
    items = [
        _item(each.pk, str(each.session), each.question["action"]["summary"], f"{reverse('approvals')}#slot-{each.pk}")
        | ({"changed": str(each.session.last_seq)} if each.quorum else {})  # so that an inbox shows each vote
        for each in pending[:_MOST_ITEMS]
    ]
    count = len(items) if len(items) < _MOST_ITEMS else pending.count()
    items += [_session_item(each, each.reason) for each in _with_last_change(halted())[:_MOST_ITEMS]]
    since = timezone.now() - _JUST_ENDED
    ended = Session.objects.filter(state__in=("completed", "failed"), updated_at__gt=since).order_by("-updated_at")
    for each in _with_last_change(ended).filter(changed_at__gt=since, owner__startswith="user-")[:_MOST_ITEMS]:
        items.append(_session_item(each, f"{each.state.capitalize()}: {each.reason or each.last_step}", each.owner))
    return {"approvals": count, "items": items}


async def _summaries(_: None) -> AsyncIterator[dict[str, Any]]:
    async with bus.listen(_GROUP) as next_wake:
        while True:
            with contextlib.suppress(DatabaseError):  # the next poll tries again
                yield await bus.db(summary)
            await next_wake()


feed = Feeds(_summaries)
