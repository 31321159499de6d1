"""Tells another system that a session needs input or has finished, signed as Standard Webhooks describes."""

import asyncio
import base64
import hmac
import json
import logging
import secrets
from datetime import timedelta
from typing import Annotated, Any
from urllib.parse import urlsplit

import httpx2
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from pydantic import BaseModel, Field

from agentcore import states
from agentcore.config import WebUrl
from agentcore.text import clean, shorten
from dashboard import bus
from dashboard.access import Principal
from dashboard.config import LOOPBACK_NAMES, load_config
from dashboard.lib.errors import Refused
from dashboard.models import Delivery, Session, Webhook
from dashboard.services import audit

logger = logging.getLogger(__name__)
RETRY_SECONDS = (2, 10, 60, 300, 1800, 7200, 18_000, 36_000)
_ANSWER_SECONDS = 10
_LEASE = timedelta(seconds=30)  # after this, another process retries the delivery of one that died
_KEPT = timedelta(days=7)
_AT_ONCE = 8
_SECRET_PREFIX = "whsec_"
_GROUP = "webhooks"


class Target(BaseModel, str_strip_whitespace=True):
    url: Annotated[WebUrl, Field(max_length=2000)]


def current() -> Webhook | None:
    return Webhook.objects.first()


@transaction.atomic
def save(target: Target, who: Principal) -> str:
    """Set the webhook, and return its new signing secret. Queued deliveries go to the new address."""
    who.require("admin")
    try:
        httpx2.URL(target.url)
    except httpx2.InvalidURL as problem:
        raise Refused(400, str(problem)) from None
    secret = _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    Webhook.objects.update_or_create(pk=1, defaults={"url": target.url, "secret": secret})
    audit.record(who, "settings", f"Set the webhook to {urlsplit(target.url).hostname}")
    return secret


@transaction.atomic
def remove(who: Principal) -> None:
    who.require("admin")
    if Webhook.objects.all().delete()[0]:
        Delivery.objects.all().delete()
        audit.record(who, "settings", "Removed the webhook")


def send_test(who: Principal) -> None:
    who.require("admin")
    if not Webhook.objects.exists():
        raise Refused(409, "No webhook is set.")
    _queue("test", {"by": who.name})


def _queue(kind: str, details: dict[str, Any]) -> None:
    body = json.dumps({"type": kind, "timestamp": timezone.now().isoformat(), "data": details})
    Delivery.objects.create(type=kind, body=body)
    bus.wake(_GROUP)


def follow(session_id: str, kind: str, data: dict[str, Any]) -> None:
    """Log listener: queue a delivery, in the event's transaction, when a session needs input or finishes."""
    asks = kind == "approval" and data["status"] == "pending"
    ends = kind == "state" and data["state"] in states.FINISHED
    halts = kind == "state" and data["state"] in states.HALTED
    if not ((asks or ends or halts) and Webhook.objects.exists()):
        return
    session, config = Session.objects.get(pk=session_id), load_config()
    details = {
        "session_id": session_id,
        "title": str(session),
        "started_by": session.started_by,
        "state": "approval" if asks else data["state"],
        "reason": data["reason"],
        "url": (config.public_url or config.local_url).rstrip("/") + reverse("session", args=[session_id]),
    }
    if asks:
        details |= {"approval_id": data["approval_id"], "action": data["action"]["summary"]}
    elif data["state"] == "completed" and (result := session.events.filter(type="result").order_by("seq").last()):
        details["output"] = shorten(result.data["output"], 4000)
    _queue("session.finished" if ends else "session.needs_input", details)


def signed_headers(secret: str, message_id: str, body: str) -> dict[str, str]:
    key, now = base64.b64decode(secret.removeprefix(_SECRET_PREFIX)), int(timezone.now().timestamp())
    signature = base64.b64encode(hmac.digest(key, f"{message_id}.{now}.{body}".encode(), "sha256")).decode()
    return {"webhook-id": message_id, "webhook-timestamp": str(now), "webhook-signature": f"v1,{signature}"}


def claim(most: int) -> list[tuple[Webhook, Delivery]]:
    """Take due deliveries to send. Of several processes, the one whose update finds the row unchanged gets it."""
    due = list(Delivery.objects.filter(due_at__lte=timezone.now()).order_by("created_at")[:most])
    if not (due and (webhook := current())):
        return []
    claimed = []
    for delivery in due:
        unchanged = Delivery.objects.filter(pk=delivery.pk, attempts=delivery.attempts, due_at=delivery.due_at)
        delivery.attempts += 1
        if unchanged.update(attempts=delivery.attempts, due_at=timezone.now() + _LEASE):
            claimed.append((webhook, delivery))
    return claimed


def _record_attempt(delivery: Delivery, answer: str, *, delivered: bool) -> None:
    again = not delivered and delivery.attempts <= len(RETRY_SECONDS)
    due_at = timezone.now() + timedelta(seconds=RETRY_SECONDS[delivery.attempts - 1]) if again else None
    body = delivery.body if again else ""  # it describes a session, which may be deleted before this row is
    mine = Delivery.objects.filter(pk=delivery.pk, attempts=delivery.attempts)
    mine.update(delivered=delivered, answer=shorten(clean(answer), 200), due_at=due_at, body=body)
    Delivery.objects.filter(due_at=None, created_at__lt=timezone.now() - _KEPT).delete()


async def _post(webhook: Webhook, delivery: Delivery) -> int:
    """Post a delivery and return the status. No redirect is followed and no body read: the admin chose one address."""
    headers = {"Content-Type": "application/json", **signed_headers(webhook.secret, delivery.pk, delivery.body)}
    by_proxy = urlsplit(webhook.url).hostname not in LOOPBACK_NAMES
    client = await asyncio.to_thread(httpx2.AsyncClient, trust_env=by_proxy, timeout=None)  # it loads certificates
    async with client, client.stream("POST", webhook.url, content=delivery.body, headers=headers) as response:
        return response.status_code


async def send(webhook: Webhook, delivery: Delivery) -> None:
    try:
        status = await asyncio.wait_for(_post(webhook, delivery), _ANSWER_SECONDS)
    except TimeoutError:
        await bus.db(_record_attempt, delivery, f"No answer within {_ANSWER_SECONDS} seconds", delivered=False)
    except Exception as problem:  # any failure counts as an attempt, and is shown in Settings
        await bus.db(_record_attempt, delivery, str(problem) or type(problem).__name__, delivered=False)
    else:
        await bus.db(_record_attempt, delivery, f"HTTP {status}", delivered=200 <= status < 300)


async def deliver_forever() -> None:
    """Send deliveries as they become due. Any number of processes may run this."""
    while True:
        try:
            async with bus.listen(_GROUP) as next_wake:
                while True:
                    if claimed := await bus.db(claim, _AT_ONCE):
                        await asyncio.gather(*(send(*each) for each in claimed))
                    else:
                        await next_wake()
        except Exception as problem:  # the database or Redis is down; the deliveries stay queued
            logger.warning("Webhooks wait: %s", problem)
            await asyncio.sleep(bus.POLL_SECONDS)
