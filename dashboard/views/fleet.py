import re
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect

from dashboard.access import person
from dashboard.models import Session
from dashboard.models.sessions import UNDER_WAY
from dashboard.presenters.filters import ago
from dashboard.services import model_choice, profiles, sessions
from dashboard.views.common import if_changed, message_in, version_of

_MOST_TILES = 60
_RECENT = timedelta(hours=12)
_PRIVATE_PROFILE = "!private"


def _tiles() -> dict[str, Any]:
    live = Q(state__in=(*UNDER_WAY, "interrupted")) | Q(pending_approvals__gt=0)
    recent = Session.objects.filter(~live, updated_at__gt=timezone.now() - _RECENT).exclude(state="closed")
    shown = [
        *Session.objects.filter(live).order_by("-pending_approvals", "-created_at")[:_MOST_TILES],
        *recent.order_by("-created_at")[:12],
    ]
    shown.sort(key=lambda session: (session.status != "approval", not session.needs_someone))
    return {
        "sessions": shown,
        "version": version_of([(each.pk, each.last_seq, ago(each.updated_at)) for each in shown]),
    }


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    context = {"model": model_choice.current(), "profiles": profiles.shared_names(), "private": _PRIVATE_PROFILE}
    return render(request, "dashboard/fleet.html", context | _tiles())


@require_GET
def tiles(request: HttpRequest) -> HttpResponse:
    return if_changed(request, "dashboard/tiles.html", _tiles())


def _options(request: HttpRequest) -> tuple[sessions.Options, bool]:
    """The options, and whether to use the person's own profile when they name none."""
    form = request.POST
    private = form.get("profile") == _PRIVATE_PROFILE
    lists = {name: re.findall(r"[^\s,]+", form.get(name, "")) for name in ("allowed_sites", "blocked_sites")}
    texts = {name: form[name] for name in ("policy", "write_origin", "profile") if form.get(name)}
    return sessions.Options.model_validate(texts | lists | ({"profile": ""} if private else {})), not private


def _go_to(session: Session) -> HttpResponse:
    return HttpResponseClientRedirect(reverse("session", args=[session.pk]))


@require_POST
def start_task(request: HttpRequest) -> HttpResponse:
    options, own_profile = _options(request)
    message = message_in(request)
    return _go_to(sessions.start_task(person(request.user), options, message, own_profile=own_profile))


@require_POST
def start_sandbox(request: HttpRequest) -> HttpResponse:
    options, own_profile = _options(request)
    return _go_to(sessions.create(person(request.user), options, own_profile=own_profile))


@require_POST
def start_demo(request: HttpRequest) -> HttpResponse:
    return _go_to(sessions.start_demo(person(request.user)))
