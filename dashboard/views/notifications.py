"""A person's notification channels in Settings, and the service worker that shows push messages."""

from pathlib import Path
from typing import Any, cast

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.contrib.staticfiles import finders
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from agentcore.text import clean
from dashboard.config import load_config
from dashboard.lib import forms
from dashboard.models import Channel
from dashboard.services.notifications import channels, notices, push
from dashboard.views.common import if_changed, refreshed, version_of

_EVENTS: dict[notices.Event, str] = {
    "approval": "A card waits",
    "needs_person": "A run needs a person",
    "finished": "An unscheduled run ends",
    "schedule_finished": "A scheduled run ends",
    "schedule_paused": "A schedule is paused or cannot run",
}
_LAST_DELIVERY = "dashboard/settings/last_delivery.html"


def _user(request: HttpRequest) -> User:
    return cast(User, request.user)


def _state(channel: Channel | None) -> dict[str, Any]:
    last = channels.last_delivery(channel) if channel else None
    version = version_of(last and (last.pk, last.answer, last.due_at)) if channel else "gone"
    return {"channel": channel, "last": last, "version": version}


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    context = {
        "rows": [_state(each) for each in channels.of(_user(request))],
        "events": _EVENTS,
        "push_key": push.public_key(),
        "local_links": "" if load_config().public_url else notices.link_to(""),
    }
    return render(request, "dashboard/settings/notifications.html", context)


@require_POST
def add_address(request: HttpRequest) -> HttpResponse:
    new = forms.read(request, channels.NewAddress)
    with forms.labelled("Address"):
        channel = channels.add_address(new, _user(request))
    return refreshed(request, f"{channel} is added. Press Test to try it.")


@require_POST
def add_device(request: HttpRequest) -> HttpResponse:
    label = "This browser’s subscription"
    subscription = forms.read(request, push.Subscription, endpoint=label, p256dh=label, auth=label)
    with forms.labelled(label):
        channel = channels.add_device(subscription, forms.field(request, "name"), _user(request))
    return refreshed(request, f"{channel} is added. Press Test to try it.")


@require_POST
def save(request: HttpRequest, channel_id: str) -> HttpResponse:
    choices = forms.read(request, channels.Choices, events="Notify me when", of_everyone="About")
    return refreshed(request, f"{channels.choose(channel_id, choices, _user(request))} is saved.")


@require_POST
def test(request: HttpRequest, channel_id: str) -> HttpResponse:
    return render(request, _LAST_DELIVERY, _state(channels.send_test(channel_id, _user(request))))


@require_GET
def last_delivery(request: HttpRequest, channel_id: str) -> HttpResponse:
    channel = channels.of(_user(request)).filter(pk=clean(channel_id)).first()
    return if_changed(request, _LAST_DELIVERY, _state(channel))


@require_POST
def remove(request: HttpRequest, channel_id: str) -> HttpResponse:
    return refreshed(request, f"{channels.remove(channel_id, _user(request))} is removed.")


@login_not_required
@require_GET
def service_worker(request: HttpRequest) -> HttpResponse:
    """Served at the root, since a worker's scope is its folder. A browser updates it also when signed out."""
    script = Path(str(finders.find("dashboard/app/service-worker.js")))
    return HttpResponse(script.read_bytes(), "text/javascript; charset=utf-8")
