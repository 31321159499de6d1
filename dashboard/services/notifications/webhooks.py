"""Tells another system that a session needs input or has finished, signed as Standard Webhooks describes."""

import base64
import hmac
import json
import secrets
from typing import Annotated, Any
from urllib.parse import urlsplit

import httpx2
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from pydantic import BaseModel, Field

from agentcore import states
from agentcore.config import WebUrl
from agentcore.text import shorten
from dashboard.access import Principal
from dashboard.lib.errors import Refused
from dashboard.models import Delivery, Session, Webhook
from dashboard.services import audit
from dashboard.services.notifications import outbox, posting
from dashboard.services.notifications.notices import Notice, link_to

_SECRET_PREFIX = "whsec_"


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
        Delivery.objects.filter(channel=None).delete()
        audit.record(who, "settings", "Removed the webhook")


def send_test(who: Principal) -> None:
    who.require("admin")
    if not Webhook.objects.exists():
        raise Refused(409, "No webhook is set.")
    _queue("test", "This is a test from Pilothouse.", {"by": who.name})


def _queue(kind: str, text: str, details: dict[str, Any], source: int | None = None) -> None:
    """`text` is what Slack and its like show."""
    message = {"type": kind, "timestamp": timezone.now().isoformat(), "data": details, "text": text}
    outbox.queue(None, kind, json.dumps(message), source=source)


def tell(session: Session, event: dict[str, Any], notice: Notice) -> None:
    """Queue the message for a new card, or for a change of state."""
    details = {
        "session_id": session.pk,
        "title": str(session),
        "started_by": session.started_by,
        "state": "approval" if notice.approval_id else event["state"],
        "reason": event["reason"],
        "url": link_to(reverse("session", args=[session.pk])),
    }
    if notice.approval_id:
        details |= {"approval_id": notice.approval_id, "action": event["action"]["summary"]}
    elif event["state"] == "completed" and (result := session.events.filter(type="result").order_by("seq").last()):
        details["output"] = shorten(result.data["output"], 4000)
    kind = "session.finished" if details["state"] in states.FINISHED else "session.needs_input"
    _queue(kind, f"{notice.title}\n{notice.text}\n{notice.link}", details, session.source)


def signed_headers(secret: str, message_id: str, body: str) -> dict[str, str]:
    key, now = base64.b64decode(secret.removeprefix(_SECRET_PREFIX)), int(timezone.now().timestamp())
    signature = base64.b64encode(hmac.digest(key, f"{message_id}.{now}.{body}".encode(), "sha256")).decode()
    return {"webhook-id": message_id, "webhook-timestamp": str(now), "webhook-signature": f"v1,{signature}"}


async def send(webhook: Webhook, delivery: Delivery) -> outbox.Outcome:
    headers = {"Content-Type": "application/json", **signed_headers(webhook.secret, delivery.pk, delivery.body)}
    return outbox.Outcome.of_status(await posting.post(webhook.url, delivery.body.encode(), headers))
