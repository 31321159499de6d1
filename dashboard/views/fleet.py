"""The fleet page: session tiles, and starting a task, a browser or the demo."""

from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import trigger_client_event

from agentcore import states
from agentcore.policies import is_looser
from agentcore.text import clean
from dashboard.access import Principal, person
from dashboard.lib import paging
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
_MOST_COUNTED = 1000
_BY_URGENCY = (states.HALTED, ("running",), ("queued",))
_AT_REST = (*states.FINISHED, "idle")
_RECENT = timedelta(hours=12)
POLICY_LABELS = {
    "guarded": "Guarded: ask before changes",
    "strict": "Strict: show me every write",
    "read-only": "Read-only: change nothing",
    "open": "Open: never ask",
}


def _at_work(sessions: QuerySet[Session]) -> tuple[list[Session], int]:
    """The tiles of unfinished sessions, and how many are left out. Those that need a person come first."""
    asking = sessions.filter(pk__in=lifecycle.asking())
    others = sessions.exclude(pending_approvals__gt=0)
    shown = list(asking.order_by("created_at")[:_MOST_TILES])
    for group in _BY_URGENCY:
        shown += paging.first_in_states(others, group, "created_at", _MOST_TILES - len(shown))
    if len(shown) < _MOST_TILES:
        return shown, 0
    most = _MOST_TILES + _MOST_COUNTED
    count = asking[:most].count() + others.filter(state__in=states.UNFINISHED)[:most].count()
    return shown, min(most, count) - _MOST_TILES


def _at_rest(sessions: QuerySet[Session]) -> list[Session]:
    """The sessions that were last active. They are in the order of their starts, so that tiles keep their places."""
    recent = sessions.filter(state__in=_AT_REST, updated_at__gt=timezone.now() - _RECENT)
    newest = recent.exclude(pending_approvals__gt=0).order_by("-updated_at")[:_MOST_AT_REST]
    return sorted(newest, key=lambda each: each.created_at, reverse=True)


def _tiles(who: Principal) -> dict[str, Any]:
    """The sessions to show. Each query reads an index up to a limit, so that past sessions cost nothing."""
    sessions = who.visible(Session.objects.all())
    shown, more = _at_work(sessions)
    shown += _at_rest(sessions)
    visibility.mark(shown)
    stoppable = lifecycle.has_stoppable(who)
    state = [(each.pk, each.last_seq, each.reason, each.is_private, ago(each.updated_at)) for each in shown]
    counts = {"more": more, "maybe_more": more == _MOST_COUNTED}
    return {"sessions": shown, **counts, "stoppable": stoppable, "version": version_of([state, more, stoppable])}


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
