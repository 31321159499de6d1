"""A person's own channels: adding, choosing events, testing and removing."""

import hashlib
from ipaddress import ip_address
from typing import Any

from asgiref.sync import async_to_sync
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from pydantic import BaseModel, Field

from agentcore.security.network.boundaries import OutOfBounds
from agentcore.security.network.sites import Endpoint, endpoint_of, is_address, spell_endpoint
from agentcore.text import clean, shorten
from dashboard import keys
from dashboard.access import person
from dashboard.config import load_config
from dashboard.lib.boundaries import configured_boundaries
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Channel, Delivery
from dashboard.services import audit
from dashboard.services.notifications import addresses, outbox
from dashboard.services.notifications.notices import Event, Notice
from dashboard.services.notifications.push import Subscription

MOST_CHANNELS = 10
_FIRST_EVENTS: list[Event] = ["approval", "needs_person", "schedule_finished", "schedule_paused"]


class NewAddress(BaseModel, str_strip_whitespace=True):
    address: str = Field(min_length=1, max_length=2000, pattern=r"^[^\x00-\x1f]*$")
    name: str = Field("", max_length=60)


class Choices(BaseModel):
    events: list[Event]
    of_everyone: bool = False


def of(user: User) -> QuerySet[Channel]:
    return Channel.objects.filter(user=user).defer("address").order_by("created_at")


def get(channel_id: str, user: User) -> Channel:
    return or_404(of(user).filter(pk=clean(channel_id)).first(), "There is no such channel.")


def last_delivery(channel: Channel) -> Delivery | None:
    tried = channel.deliveries.filter(Q(attempts__gt=0) | Q(type="test"))
    return tried.defer("body").order_by("created_at").last()


def out_of_bounds(endpoint: Endpoint) -> str:
    return f"{spell_endpoint(endpoint)} is a private address or Pilothouse itself, which only an admin may notify."


def _check_early(endpoint: Endpoint, user: User) -> None:
    """Refuse what is plainly out of bounds. Names are resolved and checked at each delivery."""
    if person(user).is_admin:
        return
    host = "127.0.0.1" if endpoint[0] == "localhost" else endpoint[0]
    try:
        configured_boundaries(load_config()).check_address(endpoint, ip_address(host) if is_address(host) else None)
    except OutOfBounds:
        raise Refused(400, out_of_bounds(endpoint)) from None


@transaction.atomic
def _add(user: User, digest: str, **columns: Any) -> Channel:
    if not User.objects.select_for_update(no_key=True).filter(pk=user.pk, is_active=True).exists():
        raise Refused(403, "You were removed from this Pilothouse.")
    if known := of(user).filter(digest=digest).first():
        raise Refused(409, f"You have this already, as {known}.")
    if of(user).count() >= MOST_CHANNELS:
        raise Refused(409, f"You can have {MOST_CHANNELS} channels. Remove one first.")
    who = person(user)
    choices = {"events": _FIRST_EVENTS, "of_everyone": "run" not in who.scopes}  # a viewer has no runs of their own
    channel = Channel.objects.create(user=user, digest=digest, **choices, **columns)
    audit.record(who, "settings", f"Added a notification channel: {channel.hint}")
    return channel


def add_address(new: NewAddress, user: User) -> Channel:
    service = async_to_sync(addresses.describe)(new.address, confined=not person(user).is_admin)
    if service.host:
        _check_early((service.host, service.port), user)
    hint = shorten(clean(f"{service.name} at {service.host}" if service.host else service.name), 100)
    digest = keys.derived(load_config().key("vault"), new.address)  # keyed, since a password could be guessed
    return _add(user, digest, kind="apprise", name=clean(new.name) or service.name, hint=hint, address=new.address)


@transaction.atomic
def add_device(subscription: Subscription, name: str, user: User) -> Channel:
    """Add a browser's subscription. A browser rings for one person: the last who turned it on there."""
    if not (endpoint := endpoint_of(subscription.endpoint)):
        raise Refused(400, "its address is not valid")
    _check_early(endpoint, user)
    digest = hashlib.sha256(subscription.endpoint.encode()).hexdigest()  # notifications.js finds its own by this
    Channel.objects.filter(digest=digest).exclude(user=user).delete()
    if known := of(user).filter(digest=digest).first():
        Channel.objects.filter(pk=known.pk).update(address=subscription.model_dump())
        return known
    shown = {"name": shorten(clean(name), 60) or "A browser", "hint": shorten(f"Push through {endpoint[0]}", 100)}
    return _add(user, digest, kind="push", address=subscription.model_dump(), **shown)


def choose(channel_id: str, choices: Choices, user: User) -> Channel:
    channel = get(channel_id, user)
    of(user).filter(pk=channel.pk).update(**choices.model_dump())
    return channel


@transaction.atomic
def send_test(channel_id: str, user: User) -> Channel:
    channel = get(channel_id, user)
    channel.deliveries.filter(type="test", attempts=0).delete()
    notice = Notice("A test from Pilothouse", "This channel works.", reverse("notifications"))
    outbox.queue_notice(channel, "test", notice)
    return channel


@transaction.atomic
def remove(channel_id: str, user: User) -> Channel:
    channel = get(channel_id, user)
    audit.record(person(user), "settings", f"Removed a notification channel: {channel.hint}")
    channel.delete()
    return channel
