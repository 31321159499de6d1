"""The demo's offer to schedule itself with an allowance."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect

from agentcore.policies import is_looser
from dashboard.access import person
from dashboard.demo import offer
from dashboard.lib.errors import Refused
from dashboard.models.allowances import DEFAULT_DAYS
from dashboard.presenters.allowances import line_in_words
from dashboard.services.sessions import lifecycle
from dashboard.views.common import needs


@require_GET
def show_offer(request: HttpRequest, session_id: str) -> HttpResponse:
    who, terms = person(request.user), offer.terms_for(lifecycle.get_session(session_id))
    if not terms or "approve" not in who.scopes or is_looser("guarded", than=who.ceiling):
        return HttpResponse()
    sentence = line_in_words(terms.lines[0], terms.period)
    context = {"session_id": session_id, "sentence": sentence, "days": DEFAULT_DAYS}
    return render(request, "demo/offer.html", context)


@require_POST
@needs("approve")
def accept_offer(request: HttpRequest, session_id: str) -> HttpResponse:
    if not (terms := offer.terms_for(lifecycle.get_session(session_id))):
        raise Refused(409, "This is not a run of the demo whose order was approved.")
    chosen = {"session": session_id, "allowance": offer.grant(terms, person(request.user)).pk}
    return HttpResponseClientRedirect(reverse("new-schedule", query=chosen))
