"""The fleet page: session tiles, and starting a task, a browser or the demo."""

from datetime import timedelta
from typing import Any

from django.db.models import Case, Q, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import trigger_client_event

from agentcore import states
from agentcore.policies import is_looser
from agentcore.text import clean
from dashboard.access import Principal, person
from dashboard.models import Session
from dashboard.presenters.filters import ago
from dashboard.services.allowances import sharing as allowances
from dashboard.services.records import visibility
from dashboard.services.sessions import lifecycle
from dashboard.services.setup import model_choice
from dashboard.services.vault import profiles
from dashboard.views.common import PRIVATE_PROFILE, go_to, if_changed, message_in, nothing, options_in, version_of

_MOST_TILES = 100
_MOST_AT_REST = 24
_RECENT = timedelta(hours=12)
POLICY_LABELS = {
    "guarded": "Guarded: ask before changes",
    "strict": "Strict: show me every write",
    "read-only": "Read-only: change nothing",
    "open": "Open: never ask",
}


def _tiles(who: Principal) -> dict[str, Any]:
    """The sessions to show. Those that need a person come first, so they are never the ones left out."""
    live = Q(state__in=states.UNFINISHED) | Q(pending_approvals__gt=0)
    urgency = Case(
        When(pending_approvals__gt=0, then=0),
        When(state__in=states.HALTED, then=1),
        When(state="running", then=2),
        default=3,
    )
    sessions = who.visible(Session.objects.all())
    at_work = sessions.filter(live).order_by(urgency, "created_at")
    recent = sessions.filter(~live, updated_at__gt=timezone.now() - _RECENT).exclude(state="closed")
    shown = list(at_work[:_MOST_TILES])
    more = at_work.count() - _MOST_TILES if len(shown) == _MOST_TILES else 0
    shown += recent.order_by("-created_at")[:_MOST_AT_REST]
    visibility.mark(shown)
    stoppable = lifecycle.stoppable_by(who).exists()
    state = [(each.pk, each.last_seq, each.reason, each.is_private, ago(each.updated_at)) for each in shown]
    return {"sessions": shown, "more": more, "stoppable": stoppable, "version": version_of([state, more, stoppable])}


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    who = person(request.user)
    context = {
        "model": model_choice.current(),
        "profiles": profiles.names_for(who),
        "private": PRIVATE_PROFILE,
        "policies": {name: text for name, text in POLICY_LABELS.items() if not is_looser(name, than=who.ceiling)},
        "allowances": [] if is_looser("guarded", than=who.ceiling) else allowances.usable_by(who).order_by("title"),
        "allowance": request.GET.get("allowance", ""),
        "task": clean(request.GET.get("task", ""))[: lifecycle.MAX_MESSAGE_CHARACTERS],
    }
    return render(request, "dashboard/fleet.html", context | _tiles(who))


@require_GET
def tiles(request: HttpRequest) -> HttpResponse:
    return if_changed(request, "dashboard/tiles.html", _tiles(person(request.user)))


@require_POST
def start_task(request: HttpRequest) -> HttpResponse:
    options, own_profile = options_in(request)
    message = message_in(request, "Task")
    return go_to("session", lifecycle.start_task(person(request.user), options, message, own_profile=own_profile).pk)


@require_POST
def start_sandbox(request: HttpRequest) -> HttpResponse:
    options, own_profile = options_in(request)
    return go_to("session", lifecycle.create(person(request.user), options, own_profile=own_profile).pk)


@require_POST
def start_demo(request: HttpRequest) -> HttpResponse:
    return go_to("session", lifecycle.start_demo(person(request.user)).pk)


@require_POST
def stop_all(request: HttpRequest) -> HttpResponse:
    stopped = lifecycle.stop_all(person(request.user))
    text = f"{stopped} session{' was' if stopped == 1 else 's were'} told to stop."
    return trigger_client_event(nothing(), "toast", {"text": text if stopped else "Nothing was running."})
