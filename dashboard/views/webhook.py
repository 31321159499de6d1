"""The webhook, in Settings."""

from typing import Any
from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from dashboard.access import person
from dashboard.lib import forms
from dashboard.models import Delivery
from dashboard.services.notifications import webhooks
from dashboard.views.common import if_changed, needs, refreshed, shown_once, version_of

_RECENT_DELIVERIES = 20


def _deliveries() -> dict[str, Any]:
    rows = list(Delivery.objects.filter(channel=None).defer("body").order_by("-created_at")[:_RECENT_DELIVERIES])
    return {"deliveries": rows, "version": version_of([(each.pk, each.answer, each.due_at) for each in rows])}


@require_GET
@needs("admin")
def page(request: HttpRequest) -> HttpResponse:
    webhook = webhooks.current()
    host = urlsplit(webhook.url).netloc.rpartition("@")[2] if webhook else ""
    return render(request, "dashboard/settings/webhook.html", {"host": host} | _deliveries())


@require_GET
@needs("admin")
def deliveries(request: HttpRequest) -> HttpResponse:
    return if_changed(request, "dashboard/settings/deliveries.html", _deliveries())


@require_POST
@needs("admin")
def save(request: HttpRequest) -> HttpResponse:
    label = "New address" if webhooks.current() else "Address"
    target = forms.read(request, webhooks.Target, url=label)
    with forms.labelled(label):
        secret = webhooks.save(target, person(request.user))
    return shown_once(request, "The webhook is set. Its receiver checks signatures with this secret.", secret)


@require_POST
def test(request: HttpRequest) -> HttpResponse:
    webhooks.send_test(person(request.user))
    return refreshed(request, "A test message is on its way.")


@require_POST
def remove(request: HttpRequest) -> HttpResponse:
    webhooks.remove(person(request.user))
    return refreshed(request, "The webhook is removed.")
