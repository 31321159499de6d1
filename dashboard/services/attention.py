"""What is waiting for a person, across all sessions."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

from django.db import Error as DatabaseError
from django.db.models import QuerySet
from django.urls import reverse

from agentcore.text import shorten
from dashboard import bus
from dashboard.models import Approval, Session
from dashboard.services.feeds import Feeds

HALTED = ("waiting", "paused", "interrupted")
_GROUP = "attention"
_MOST_ITEMS = 50


def follow(session_id: str, kind: str, data: dict[str, Any]) -> None:
    if kind in ("approval", "state"):
        bus.wake(_GROUP)


def halted() -> QuerySet[Session]:
    """Sessions that wait for something other than an approval."""
    return Session.objects.filter(state__in=HALTED, pending_approvals=0).order_by("-updated_at")


def _item(key: str, title: str, text: str, url: str) -> dict[str, str]:
    return {"id": key, "title": shorten(title, 80), "text": shorten(text, 200), "url": url}


def summary() -> dict[str, Any]:
    """The number of pending approvals, and the newest of everything that waits."""
    pending = Approval.objects.filter(status="pending").select_related("session").order_by("-created_at")
    approvals = [
        _item(each.pk, str(each.session), each.question["action"]["summary"], f"{reverse('approvals')}#slot-{each.pk}")
        for each in pending[:_MOST_ITEMS]
    ]
    sessions = [
        _item(f"{each.pk}-{each.state}-{each.step_count}", str(each), each.reason, reverse("session", args=[each.pk]))
        for each in halted()[:_MOST_ITEMS]
    ]
    return {
        "approvals": len(approvals) if len(approvals) < _MOST_ITEMS else pending.count(),
        "items": approvals + sessions,
    }


async def _summaries(_: None) -> AsyncIterator[dict[str, Any]]:
    async with bus.listen(_GROUP) as next_wake:
        while True:
            with contextlib.suppress(DatabaseError):  # the next poll tries again
                yield await bus.db(summary)
            await next_wake()


feed = Feeds(_summaries)
