"""The form under "Allow more like this" on a card, its preview, and the grant."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect

from agentcore.text import shorten
from dashboard.access import Principal, person
from dashboard.lib import forms
from dashboard.lib.errors import Refused
from dashboard.models import Approval
from dashboard.presenters.allowance_form import PERIODS, part_for
from dashboard.presenters.allowances import line_in_words
from dashboard.services import approvals, permissions
from dashboard.services.allowances import grants, keeping
from dashboard.views.allowance_terms import terms_in
from dashboard.views.approvals import answered_card, get_approval, note_in
from dashboard.views.common import needs

_LONGEST_TITLE = 200


def _with_drafts(approval_id: str, who: Principal) -> Approval:
    if not (approval := get_approval(approval_id)).card.drafts:
        raise Refused(409, "No allowance can be made of this card.")
    permissions.check_policy(who, "guarded")
    return approval


def _title_of(approval: Approval) -> str:
    return shorten(approval.card.action.title or approval.card.action.summary, _LONGEST_TITLE)


def _approves(request: HttpRequest) -> bool:
    """Whether the form was opened on a waiting card. If somebody has decided it since, the grant is refused."""
    return bool(request.POST.get("approves"))


@require_GET
@needs("approve")
def form(request: HttpRequest, approval_id: str) -> HttpResponse:
    who = person(request.user)
    try:
        approval = _with_drafts(approval_id, who)
    except Refused as refusal:  # the page shows no error of a GET
        return render(request, "dashboard/allowances/form.html", {"problem": refusal})
    context = {
        "approval": approval,
        "title": _title_of(approval),
        "parts": [part_for(number, draft) for number, draft in enumerate(approval.card.drafts)],
        "periods": PERIODS,
        "would_stay": keeping.would_stay_in(approval.session, who),
    }
    return render(request, "dashboard/allowances/form.html", context)


def _where(request: HttpRequest, approval: Approval, who: Principal) -> str:
    if _approves(request) and not request.POST.get("keep"):
        return "in this session"
    here = _approves(request) and keeping.would_stay_in(approval.session, who)
    return f"in {'this session and in ' if here else ''}the new tasks and schedules that choose it"


@require_POST
@needs("approve")
def preview(request: HttpRequest, approval_id: str) -> HttpResponse:
    approval = _with_drafts(approval_id, who := person(request.user))
    try:
        terms, lasts = terms_in(request, approval.card.drafts)
    except Refused as refusal:
        return render(request, "dashboard/allowances/preview.html", {"problem": refusal})
    sentences = [
        line_in_words(line, terms.period, [each.name for each in draft.fields if each.changed], more=_approves(request))
        for line, draft in zip(terms.lines, approval.card.drafts, strict=True)
    ]
    context = {"sentences": sentences, "lasts": lasts, "where": _where(request, approval, who)}
    return render(request, "dashboard/allowances/preview.html", context | {"approves": _approves(request)})


@require_POST
@needs("approve")
def grant(request: HttpRequest, approval_id: str) -> HttpResponse:
    approval = _with_drafts(approval_id, who := person(request.user))
    terms, _ = terms_in(request, approval.card.drafts)
    terms.title = terms.title or _title_of(approval)
    if not _approves(request):
        with transaction.atomic():
            allowance = grants.grant(terms, who)
            allowance.source_profile = approval.session.source
            allowance.save(update_fields=["source_profile"])
        messages.success(request, "The allowance is granted. It holds in the tasks and schedules that choose it.")
        return HttpResponseClientRedirect(
            reverse("allowance", args=[allowance.pk], query={"from": approval.session_id})
        )
    answer = forms.validate(approvals.Answer, {"decision": "approve", "note": note_in(request), "allowance": terms})
    with transaction.atomic():
        approval = approvals.decide(approval.pk, who, answer)
        if request.POST.get("keep") and not approval.quorum:
            keeping.keep(approval.session.own_allowances.filter(owner=who.key).latest("created_at").pk, who)
    return answered_card(request, approval)
