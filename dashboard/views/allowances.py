"""The list of allowances and each one's page, with revoking, keeping and sharing."""

from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST

from agentcore.text import clean
from dashboard.access import Principal, person
from dashboard.lib import forms, paging
from dashboard.lib.errors import Refused
from dashboard.models import Allowance, Session
from dashboard.presenters import allowances as shown
from dashboard.services.allowances import grants, keeping, sharing, usage
from dashboard.services.schedules import editing
from dashboard.services.team import sharing as team
from dashboard.views.common import needs, refreshed

_PAGE_SIZE = 25
_SESSIONS_IN_LIST = 3
_SESSIONS_ON_PAGE = 50


def _row(allowance: Allowance, who: Principal, directory: team.Directory, most_sessions: int) -> dict[str, Any]:
    used = usage.of(allowance)
    sessions = list((seen := who.visible(allowance.sessions.all())).order_by("-created_at")[:most_sessions])
    is_live, is_free = used.state not in ("revoked", "expired"), not allowance.only_in_id
    may_keep = "approve" in who.scopes and keeping.may_keep(allowance, who)
    return shown.usage_facts(used) | {
        "thing": allowance,
        "is_live": is_live,
        "owner": "you" if allowance.owner == who.key else directory.name(allowance.owner),
        "shared_with": directory.audience(allowance),
        "may_share": is_live and "approve" in who.scopes and directory.may_share(allowance, who),
        "may_use": used.state == "active" and is_free and "run" in who.scopes and allowance.is_open_to(who.key),
        "may_keep": may_keep,
        "would_leave": may_keep and allowance.only_in and not keeping.would_stay_in(allowance.only_in, who),
        "sessions": sessions,
        "more_sessions": seen.count() - most_sessions if len(sessions) == most_sessions else 0,
        "schedules": list(editing.visible_to(who).filter(options__allowance=allowance.pk).order_by("title")),
    }


def _session_named(request: HttpRequest, name: str) -> Session | None:
    seen = person(request.user).visible(Session.objects.all())
    return seen.filter(pk=clean(request.GET[name])).first() if request.GET.get(name) else None


@require_GET
def listing(request: HttpRequest) -> HttpResponse:
    who, directory, ended = person(request.user), team.Directory(), bool(request.GET.get("ended"))
    live = Q(revoked_at=None, expires_at__gt=timezone.now())
    if session := _session_named(request, "session"):
        chosen = Q(only_in=session) | Q(pk=session.allowance_id)
    else:
        chosen = ~live if ended else live
    rows = sharing.visible_to(who).filter(chosen).select_related("only_in")
    found, following = paging.page(rows, request.GET.get("cursor", ""), _PAGE_SIZE)
    context = {"rows": [_row(each, who, directory, _SESSIONS_IN_LIST) for each in found], "next": following}
    return render(
        request,
        "dashboard/allowances/list.html",
        context | {"directory": directory.present, "ended": ended, "session": session},
    )


@require_GET
def page(request: HttpRequest, allowance_id: str) -> HttpResponse:
    who, directory = person(request.user), team.Directory()
    row = _row(sharing.seen_by(who, allowance_id), who, directory, _SESSIONS_ON_PAGE)
    context = {"row": row, "directory": directory.present, "made_from": _session_named(request, "from")}
    return render(request, "dashboard/allowances/page.html", context)


@require_GET
@needs("run")
def summary(request: HttpRequest) -> HttpResponse:
    """What the allowance that is chosen for a new task allows."""
    context: dict[str, Any] = {"policy": request.GET.get("policy", "guarded")}
    if chosen := request.GET.get("allowance"):
        try:
            allowance = sharing.usable(chosen, person(request.user))
            context |= {"allowance": allowance, "summary": shown.summary(usage.of(allowance))}
        except Refused as refusal:
            context["problem"] = refusal
    return render(request, "dashboard/allowances/summary.html", context)


@require_POST
def revoke(request: HttpRequest, allowance_id: str) -> HttpResponse:
    grants.revoke(allowance_id, person(request.user))
    return refreshed(request, "The allowance is revoked. Such writes ask again, also in sessions that are running.")


@require_POST
def keep(request: HttpRequest, allowance_id: str) -> HttpResponse:
    allowance = keeping.keep(allowance_id, person(request.user))
    return refreshed(request, f"New tasks and schedules can now choose “{allowance}”.")


@require_POST
@needs("approve")
def share(request: HttpRequest, allowance_id: str) -> HttpResponse:
    who = person(request.user)
    team.share(sharing.seen_by(who, allowance_id), forms.field(request, "with", list[str]), who)
    return refreshed(request, "The allowance’s sharing is saved.")
