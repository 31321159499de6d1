"""What is waiting for a person, across all sessions."""

import contextlib
from collections.abc import AsyncIterator
from datetime import timedelta
from typing import Any

from django.db import Error as DatabaseError
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.urls import reverse
from django.utils import timezone

from agentcore import states
from agentcore.text import shorten
from dashboard import bus
from dashboard.access import Principal
from dashboard.audiences import ANYBODY, admits
from dashboard.lib import paging
from dashboard.lib.feeds import Feeds
from dashboard.models import Approval, Event, Session
from dashboard.models.privacy import Audience, hidden_from
from dashboard.services.records import visibility

Summary = dict[str, Any]
Parts = list[tuple[str | None, Summary]]  # each with the audience that may see it
_GROUP = "attention"
_MOST_ITEMS = 50
_MOST_ENDED = 100  # of those that just ended, how many are looked at
_JUST_ENDED = timedelta(minutes=10)


def follow(session_id: str, kind: str, data: dict[str, Any]) -> None:
    if kind in ("approval", "vote", "state"):
        bus.wake(_GROUP)


def halted() -> QuerySet[Session]:
    """Sessions that wait for a person, for something other than an approval."""
    return Session.objects.filter(state__in=states.HALTED).exclude(pending_approvals__gt=0).order_by("-updated_at")


def _item(key: str, title: str, text: str, url: str, only_for: str = "") -> dict[str, str]:
    return {"id": key, "title": shorten(title, 80), "text": shorten(text, 200), "url": url, "only_for": only_for}


def _with_last_change(rows: QuerySet[Session]) -> QuerySet[Any]:
    changes = Event.objects.filter(session=OuterRef("pk"), type="state").order_by("-seq")
    return rows.annotate(changed_at=Subquery(changes.values("at")[:1]))


def _session_item(session: Any, text: str, only_for: str = "") -> dict[str, str]:
    key = f"{session.pk} {session.changed_at}"
    return _item(key, str(session), text, reverse("session", args=[session.pk]), only_for)


def _just_ended() -> Q:
    return Q(state__in=("completed", "failed"), updated_at__gt=timezone.now() - _JUST_ENDED)


def _summary(profiles: Q, of_session: Q) -> Summary:
    """The number of pending approvals, the newest items that wait, and, for their owners, sessions that just ended."""
    pending = Approval.objects.filter(of_session, status="pending").select_related("session").order_by("-created_at")
    items = [
        _item(each.pk, str(each.session), each.question["action"]["summary"], f"{reverse('approvals')}#slot-{each.pk}")
        | ({"changed": str(each.session.last_seq)} if each.quorum else {})  # so that an inbox shows each vote
        for each in pending[:_MOST_ITEMS]
    ]
    count = len(items) if len(items) < _MOST_ITEMS else pending.count()
    without_card = _with_last_change(Session.objects.filter(profiles).exclude(pending_approvals__gt=0))
    for each in paging.first_in_states(without_card, states.HALTED, "-updated_at", _MOST_ITEMS):
        items.append(_session_item(each, each.reason))
    latest = Session.objects.filter(profiles, _just_ended()).order_by("-updated_at").values("pk")[:_MOST_ENDED]
    ended = _with_last_change(Session.objects.filter(pk__in=latest).order_by("-updated_at"))
    for each in ended.filter(changed_at__gt=timezone.now() - _JUST_ENDED, owner__startswith="user-")[:_MOST_ITEMS]:
        items.append(_session_item(each, f"{each.state.capitalize()}: {each.reason or each.last_step}", each.owner))
    return {"approvals": count, "items": items}


def summary() -> Summary:
    """The summary of the sessions that are not private."""
    return _summary(~hidden_from(ANYBODY, Session), ~hidden_from(ANYBODY, Approval))


def parts() -> Parts:
    """The summaries of the open sessions and of each private profile that has news. One reading serves all sockets."""
    found: Parts = [(None, summary())]
    if audiences := dict(Audience.without(ANYBODY).values_list("pk", "keys")):
        asking = Q(pk__in=Approval.objects.filter(status="pending").values("session"))
        having = [
            Exists(Session.objects.filter(news, source_profile=OuterRef("pk")))
            for news in (asking, Q(state__in=states.HALTED), _just_ended())
        ]
        with_news = Audience.objects.filter(Q(*having, _connector=Q.OR)).values_list("pk", flat=True)
        for each in sorted(audiences.keys() & set(with_news)):
            found.append((audiences[each], _summary(Q(source_profile=each), Q(session__source_profile=each))))
    return found


def seen_by(who: Principal, every_part: Parts) -> Summary:
    theirs = [part for audience, part in every_part if admits(audience, who.key)]
    items = [each for part in theirs for each in part["items"] if each["only_for"] in ("", who.key)]
    return {"approvals": sum(part["approvals"] for part in theirs), "items": items}


async def _summaries(_: None) -> AsyncIterator[Parts]:
    async with bus.listen(_GROUP, visibility.CHANGES) as next_wake:
        while True:
            with contextlib.suppress(DatabaseError):  # the next poll tries again
                yield await bus.db(parts)
            await next_wake()


feed = Feeds(_summaries)
