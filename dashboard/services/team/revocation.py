"""Ends what a person or a token has open once their rights are gone or changed, in whichever process it is."""

import logging
from collections.abc import AsyncIterator, Callable, Hashable
from dataclasses import dataclass, field

from django.db import Error as DatabaseError
from django.db.models import Q

from dashboard import bus
from dashboard.access import Principal
from dashboard.lib.feeds import Feeds
from dashboard.models import Guest
from dashboard.services.sessions import lifecycle

logger = logging.getLogger(__name__)
_GROUP = "rights"


@dataclass(frozen=True)
class Credential:
    """A cookie or a token, and what looking it up gave when it was presented."""

    look_up: Callable[[str], object]
    secret: str = field(repr=False)
    stood_for: Hashable


def announce() -> None:
    """Call it in the transaction of the change. If this is lost, the next poll finds the change."""
    bus.wake(_GROUP)


def cut_off(key: str, by: Principal) -> None:
    """Also stops their work, which would else go on in their name."""
    joined = Guest.objects.filter(key=key).values("session")
    lifecycle.control_each(lifecycle.at_work().filter(Q(owner=key) | Q(pk__in=joined)), by, "stop")
    announce()


async def _ending(credential: Credential) -> AsyncIterator[bool]:
    async with bus.listen(_GROUP) as next_wake:
        while True:
            try:
                if await bus.db(credential.look_up, credential.secret) != credential.stood_for:
                    break
            except DatabaseError:  # nothing can be revoked meanwhile, and nothing can be done either
                logger.debug("A credential could not be checked", exc_info=True)
            await next_wake()
    yield True


_endings = Feeds(_ending)


async def until_revoked(credential: Credential) -> None:
    """Also returns if the credential can no longer be watched, which is the safe side."""
    async with _endings.follow(credential) as news:
        await anext(news, None)
