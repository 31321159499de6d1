"""History, traces and their exports, and the retention settings."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from agentcore import states
from dashboard.access import person
from dashboard.lib import forms, paging
from dashboard.lib.errors import Refused
from dashboard.models import Approval, Session
from dashboard.presenters import exports
from dashboard.presenters import trace as story
from dashboard.presenters.changes import first_listed
from dashboard.services.records import pictures, search, visibility
from dashboard.services.sessions import lifecycle, retention
from dashboard.views.common import go_to, needs, refreshed

_PAGE_SIZE = 50
_HAD = {"change": "A change", "approval": "An approval", "denial": "A denial", "injection": "An injection warning"}


def _found(request: HttpRequest) -> tuple[QuerySet[Session], search.Filters]:
    filters = forms.read(request, search.Filters, q="Search", since="From", until="To")
    return search.matching(person(request.user).visible(Session.objects.all()), filters), filters


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    people = User.objects.order_by("username").values_list("username", flat=True)[:200]
    context: dict[str, object] = {"states": states.ALL, "had": _HAD, "people": people, "asked": request.GET}
    try:
        found, filters = _found(request)
    except Refused as problem:  # shown beside the form, so that what was typed is kept
        return render(request, "dashboard/history.html", context | {"problem": problem}, status=400)
    rows, following = paging.page(found, request.GET.get("cursor", ""), _PAGE_SIZE)
    visibility.mark(rows)
    context |= {"sessions": rows, "next": following, "filtered": filters.any}
    return render(request, "dashboard/history.html", context)


@require_GET
def approvals_csv(request: HttpRequest) -> HttpResponseBase:
    return exports.approvals(Approval.objects.filter(session__in=_found(request)[0]), "approvals.csv")


@require_GET
def session_approvals_csv(request: HttpRequest, session_id: str) -> HttpResponseBase:
    session = lifecycle.get_session(session_id)
    return exports.approvals(session.approvals.all(), f"approvals-{session.pk}.csv")


@require_GET
def changes_csv(request: HttpRequest, session_id: str) -> HttpResponseBase:
    return exports.changes(lifecycle.get_session(session_id))


@require_GET
def trace(request: HttpRequest, session_id: str, number: int | None = None) -> HttpResponse:
    session = lifecycle.get_session(session_id)
    if number is None:
        number = session.steps.order_by("number").values_list("number", flat=True).first()
    changed = {} if "HX-Request" in request.headers else first_listed(session.pk)
    if number is None:
        events = list(session.events.exclude(type="thought").order_by("seq")[:_PAGE_SIZE])
        afterwards = story.fragments(session, events)
        return render(request, "dashboard/trace.html", {"session": session, "afterwards": afterwards, **changed})
    context = {"session": session, **story.one_step(session, number)}
    if "HX-Request" in request.headers:
        return render(request, "dashboard/trace_step.html", context)
    return render(request, "dashboard/trace.html", context | changed | story.film(session, number))


@require_GET
def model_calls(request: HttpRequest, session_id: str, number: int) -> HttpResponse:
    session = lifecycle.get_session(session_id)
    calls = pictures.transcript(session.pk, story.one_step(session, number)["step"].get("transcript", ""))
    return render(request, "dashboard/trace_model.html", {"session": session, "calls": calls})


@require_GET
def trace_json(request: HttpRequest, session_id: str) -> HttpResponseBase:
    return exports.trace_json(lifecycle.get_session(session_id))


@require_GET
def report(request: HttpRequest, session_id: str) -> HttpResponseBase:
    return exports.report(lifecycle.get_session(session_id))


@require_POST
def delete(request: HttpRequest, session_id: str) -> HttpResponse:
    retention.delete_session(session_id, person(request.user))
    messages.success(request, "The session was deleted. The audit record keeps what it sent.")
    return go_to("history")


@require_http_methods(["GET", "POST"])
@needs("admin")
def retention_page(request: HttpRequest) -> HttpResponse:
    if request.method == "GET":
        return render(request, "dashboard/settings/retention.html", {"periods": retention.current()})
    labels = {"picture_days": "Keep pictures for, in days", "session_days": "Keep sessions for, in days"}
    retention.change(forms.read(request, retention.Periods, **labels), person(request.user))
    return refreshed(request, "Saved. What is older goes within the hour.")
