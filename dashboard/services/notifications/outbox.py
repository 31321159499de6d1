"""The messages that wait to be sent, for the webhook and for every person's channels."""

import json
from collections import Counter
from dataclasses import asdict, dataclass
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from agentcore.text import clean, shorten
from dashboard import bus
from dashboard.access import BUILT_IN_KEYS, key_of, role_of
from dashboard.audiences import ANYBODY, admits
from dashboard.models import Approval, Channel, Delivery, Token, Webhook
from dashboard.models.privacy import Audience
from dashboard.services.notifications.notices import Event, Notice, as_text
from dashboard.services.records import visibility

GROUP = "webhooks"  # workers of other versions use this name too
RETRY_SECONDS = (2, 10, 60, 300, 1800, 7200, 18_000, 36_000)
WEBHOOK_SECONDS, CHANNEL_SECONDS = 10, 30  # that an attempt may take
_LEASE_MARGIN_SECONDS = 20  # after these too, another process retries the delivery of one that died
_KEPT = timedelta(days=7)
_WEBHOOK_AT_ONCE = 8
_LOOKED_AT = 100


@dataclass(frozen=True)
class Claim:
    """A delivery that this process is to send. `bounded` is set for the channel of someone who is no admin now."""

    delivery: Delivery
    target: Webhook | Channel
    bounded: bool = False

    @property
    def notice(self) -> Notice:
        return Notice(**json.loads(self.delivery.body))


@dataclass(frozen=True)
class Outcome:
    """What became of an attempt. `gone` means that the receiver will never take another message."""

    answer: str
    delivered: bool = False
    gone: bool = False

    @classmethod
    def of_status(cls, status: int) -> "Outcome":
        return cls(f"HTTP {status}", delivered=200 <= status < 300)


def queue(
    channel: Channel | None, kind: str, body: str, delay: timedelta = timedelta(), source: int | None = None
) -> None:
    """Queue a message for a channel, or for the webhook, in the caller's transaction. `source` is its profile's id."""
    Delivery.objects.create(channel=channel, type=kind, body=body, due_at=timezone.now() + delay, source_profile=source)
    bus.wake(GROUP)


def queue_notice(
    channel: Channel, kind: str, notice: Notice, delay: timedelta = timedelta(), source: int | None = None
) -> None:
    queue(channel, kind, json.dumps(asdict(notice)), delay, source)


def _owns(channel: Channel, owner_key: str) -> bool:
    """A token's work counts as its maker's, and that of the built-in tokens as every admin's."""
    if owner_key in BUILT_IN_KEYS:
        return role_of(channel.user) == "admin"
    if owner_key.startswith("token-"):
        return any(token.key == owner_key for token in Token.objects.filter(made_by=channel.user))
    return owner_key == key_of(channel.user)


@transaction.atomic(savepoint=False)
def listening(event: Event, owner_key: str, audience: str | None) -> list[Channel]:
    """The channels that want this event of that owner's. They are locked, so that none is removed meanwhile."""
    channels = Channel.objects.filter(user__is_active=True).select_related("user").defer("address")
    admitted = [each for each in channels if admits(audience, key_of(each.user))]
    wanted = [each.pk for each in admitted if event in each.events and (each.of_everyone or _owns(each, owner_key))]
    return list(Channel.objects.filter(pk__in=wanted).select_for_update(no_key=True).order_by("pk").only("pk"))


def tell_owner(owner_key: str, title: str, text: str, path: str, source: int | None = None) -> None:
    """Queue a notice that a schedule was paused, in the caller's transaction. `path` is the page that it links to."""
    notice = Notice(as_text(title, 120), as_text(text, 300), path)
    for channel in listening("schedule_paused", owner_key, Audience.of(source)):
        queue_notice(channel, "schedule_paused", notice, source=source)


def _prepare(delivery: Delivery) -> Claim | None:
    """Find a delivery's receiver. Give None if it is gone or may no longer be told, or if the card is decided."""
    if delivery.channel_id is None:
        webhook = Webhook.objects.first()
        return (
            Claim(delivery, webhook)
            if webhook and not visibility.is_closed_to(ANYBODY, delivery.source_profile)
            else None
        )
    channel = Channel.objects.select_related("user").filter(pk=delivery.channel_id, user__is_active=True).first()
    if channel is None or visibility.is_closed_to(key_of(channel.user), delivery.source_profile):
        return None
    prepared = Claim(delivery, channel, bounded=role_of(channel.user) != "admin")
    card = prepared.notice.approval_id
    return None if card and not Approval.objects.filter(pk=card, status="pending").exists() else prepared


def claim(most: int, under_way: Counter[str | None]) -> list[Claim]:
    """Take due deliveries to send. Of several processes, the one whose update finds the row unchanged gets it.

    `under_way` counts what this process is sending, by channel. A channel gets one message at a time, so that a slow
    one leaves room for the others.
    """
    taken, claims = under_way.copy(), list[Claim]()
    due = Delivery.objects.filter(due_at__lte=timezone.now()).exclude(channel__in=[each for each in +taken if each])
    if taken[None] >= _WEBHOOK_AT_ONCE:
        due = due.exclude(channel=None)
    for delivery in due.order_by("created_at")[:_LOOKED_AT]:
        at_once, seconds = (1, CHANNEL_SECONDS) if delivery.channel_id else (_WEBHOOK_AT_ONCE, WEBHOOK_SECONDS)
        if len(claims) >= most or taken[delivery.channel_id] >= at_once:
            continue
        unchanged = Delivery.objects.filter(pk=delivery.pk, attempts=delivery.attempts, due_at=delivery.due_at)
        delivery.attempts += 1
        leased_until = timezone.now() + timedelta(seconds=seconds + _LEASE_MARGIN_SECONDS)
        if not (prepared := _prepare(delivery)):
            unchanged.delete()
        elif unchanged.update(attempts=delivery.attempts, due_at=leased_until):
            claims.append(prepared)
            taken[delivery.channel_id] += 1
    return claims


def record(delivery: Delivery, outcome: Outcome) -> None:
    """Store an attempt's outcome. A channel's test is tried once, since a person waits for it."""
    if outcome.gone:
        Channel.objects.filter(pk=delivery.channel_id).delete()
        return
    is_last = delivery.attempts > len(RETRY_SECONDS) or (delivery.channel_id and delivery.type == "test")
    again = not (outcome.delivered or is_last)
    due_at = timezone.now() + timedelta(seconds=RETRY_SECONDS[delivery.attempts - 1]) if again else None
    body = delivery.body if again else ""  # it describes a session, which may be deleted before this row is
    mine = Delivery.objects.filter(pk=delivery.pk, attempts=delivery.attempts)
    mine.update(delivered=outcome.delivered, answer=shorten(clean(outcome.answer), 200), due_at=due_at, body=body)
    old = Delivery.objects.filter(due_at=None, created_at__lt=timezone.now() - _KEPT)
    old.filter(channel=delivery.channel_id).exclude(pk=delivery.pk).delete()  # a quiet channel keeps its last one
