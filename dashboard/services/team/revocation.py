"""Ends the open connections and the work of a person or a token whose rights have changed, in every process."""

import contextlib
import itertools
import logging
from collections.abc import AsyncIterator, Callable, Hashable
from dataclasses import dataclass, field

from django.db import Error as DatabaseError
from django.db.models import Q

from dashboard import bus
from dashboard.access import Principal
from dashboard.lib.feeds import Feeds
from dashboard.models import Guest, Session
from dashboard.services import votes
from dashboard.services.allowances import grants
from dashboard.services.records import visibility
from dashboard.services.sessions import lifecycle, undecidable

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Credential:
    """A cookie or a token, and what looking it up gave when it was presented."""

    look_up: Callable[[str], object]
    secret: str = field(repr=False)
    stood_for: Hashable


def announce() -> None:
    """Have every process check its credentials. Call it in the change's transaction. A poll covers a lost message."""
    bus.wake(visibility.CHANGES)
    votes.recount_on_commit()


def cut_off(key: str, by: Principal) -> None:
    """Stop the sessions that somebody owns or has joined, revoke their allowances, and end their connections."""
    joined = Guest.objects.filter(key=key).values("session")
    lifecycle.control_each(lifecycle.at_work().filter(Q(owner=key) | Q(pk__in=joined)), by, "stop")
    grants.revoke_all_from(key, by)
    undecidable.warn_all()
    announce()


async def _watch_credential(credential: Credential) -> AsyncIterator[bool]:
    async with bus.listen(visibility.CHANGES) as next_wake:
        while True:
            try:
                if await bus.db(credential.look_up, credential.secret) != credential.stood_for:
                    break
            except DatabaseError:  # without the database nothing can be revoked, and no request succeeds
                logger.debug("A credential could not be checked", exc_info=True)
            await next_wake()
    yield True


_revocations = Feeds(_watch_credential)


async def until_revoked(credential: Credential) -> None:
    """Wait until the credential's rights change. To be safe, also return if it cannot be watched any more."""
    async with _revocations.follow(credential) as news:
        await anext(news, None)


async def _watch_audiences(_: None) -> AsyncIterator[tuple[int, dict[int, str]]]:
    """Each reading is numbered, so that it counts as news even if a change was undone since the last."""
    async with bus.listen(visibility.CHANGES) as next_wake:
        for number in itertools.count():
            with contextlib.suppress(DatabaseError):
                yield number, await bus.db(visibility.audiences)
            await next_wake()


_audiences = Feeds(_watch_audiences)


async def until_hidden(who: Principal, session: Session) -> bool:
    """Wait until the session is private to others, and return True. Return False if it cannot be watched any more."""
    async with _audiences.follow(None) as readings:
        async for _, audiences in readings:
            if not who.sees(session.owner, audiences.get(session.source or 0)):
                with contextlib.suppress(DatabaseError):  # the reading may be older than the caller's admission
                    if await bus.db(visibility.may_see, who, session.pk):
                        continue
                return True
    return False
