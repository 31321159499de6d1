"""The chat API's long poll: one caller at a time waits until a session finishes or needs input."""

import asyncio
import hashlib
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from pydantic_core import to_json

from dashboard import bus
from dashboard.access import Principal
from dashboard.lib import spools
from dashboard.lib.errors import Refused
from dashboard.models import Session
from dashboard.services import permissions
from dashboard.services.records import visibility
from dashboard.services.sessions import lifecycle

_LEASE = timedelta(seconds=15)


def _digest(message: lifecycle.Message) -> str:
    files = [(each.name, spools.sha256(each.content)) for each in message.attachments]
    said = {"attachments": files, "message": message.message, "images": message.images}
    return hashlib.sha256(to_json(said)).hexdigest()


@transaction.atomic
def join(session_id: str, who: Principal, options: lifecycle.Options, message: lifecycle.Message) -> str:
    """Become the session's one waiting caller, and deliver the message unless it is a repeat. Return the id."""
    who.require("run")
    has_message = not message.is_empty
    if not (session_id or has_message):
        raise Refused(400, "Give a message, a session_id, or both.")
    if session_id:
        session = lifecycle.usable_session(visibility.check(who, session_id).id)
    else:
        session = lifecycle.create(who, options, own_profile=True)
    if "policy" in options.model_fields_set and options.policy != session.policy:
        permissions.check_policy(who, options.policy)
        raise Refused(409, f"This session's policy is {session.policy}, and it cannot be changed.")
    free = Q(waiter_until=None) | Q(waiter_until__lt=timezone.now())
    if not Session.objects.filter(free, pk=session.pk).update(waiter_until=timezone.now() + _LEASE):
        raise Refused(409, "Session already busy")
    if has_message and _digest(message) != session.unanswered_message:
        lifecycle.say(session.pk, who, message)
        Session.objects.filter(pk=session.pk).update(unanswered_message=_digest(message))
    elif not lifecycle.has_instructions(session.pk) and lifecycle.get_session(session.pk).status == "idle":
        raise Refused(409, "This session has had no task to wait for. Send a message.")
    return session.pk


@transaction.atomic
def _if_settled(session_id: str, who: Principal) -> Session | None:
    row = Session.objects.filter(pk=visibility.check(who, session_id).id)
    has_instructions, session = lifecycle.has_instructions(session_id), row.get()
    if has_instructions or session.status == "running":
        if not session.waiter_until or session.waiter_until < timezone.now() + _LEASE / 2:
            row.update(waiter_until=timezone.now() + _LEASE)
        return None
    row.update(unanswered_message="")
    return session


async def wait(session_id: str, who: Principal, seconds: float | None) -> Session | None:
    """Wait until the session stops running; None on a timeout. Refuse a caller from whom it is hidden meanwhile.

    The run goes on after a timeout or a disconnect.
    """
    try:
        async with bus.listen(bus.events_of(session_id), bus.replies_of(session_id), visibility.CHANGES) as next_wake:
            async with asyncio.timeout(seconds):
                while (session := await bus.db(_if_settled, session_id, who)) is None:
                    await next_wake()
            return session
    except TimeoutError:
        return None
    finally:
        await asyncio.shield(bus.db(Session.objects.filter(pk=session_id).update, waiter_until=None))
