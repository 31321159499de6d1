"""The approvals inbox, and decisions on its cards."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from agentcore.text import clean
from dashboard.access import Principal, person
from dashboard.lib import forms
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Approval
from dashboard.services import approvals, votes
from dashboard.services.notifications import attention

_MOST_CARDS = 50
_RECENT_DECISIONS = 10


def _inbox(who: Principal) -> dict[str, Any]:
    rows = who.without_private(Approval.objects.select_related("session"))
    waiting = list(rows.filter(status="pending").order_by("created_at")[:_MOST_CARDS])
    decided = list(rows.exclude(status="pending").order_by("-created_at")[:_RECENT_DECISIONS])
    halted = list(who.visible(attention.halted())[:_MOST_CARDS])
    more = rows.filter(status="pending").count() - len(waiting) if len(waiting) == _MOST_CARDS else 0
    return {"waiting": waiting, "more": more, "halted": halted, "decided": decided, "in_inbox": True}


def get_approval(approval_id: str) -> Approval:
    return or_404(Approval.objects.filter(pk=clean(approval_id)).first(), "There is no such approval.")


def note_in(request: HttpRequest) -> str:
    note: str = forms.field(request, "note").strip()
    if len(note) > approvals.MAX_NOTE_CHARACTERS:
        raise Refused(400, f"Note for the agent: should have at most {approvals.MAX_NOTE_CHARACTERS} characters")
    return note


def answered_card(request: HttpRequest, approval: Approval) -> HttpResponse:
    """The card after an answer. Away from its session's page, it keeps the link to that session."""
    in_inbox = reverse("approvals") in request.headers.get("HX-Current-URL", "")
    return render(request, "dashboard/approval_card.html", {"approval": approval, "in_inbox": in_inbox})


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "dashboard/approvals.html", _inbox(person(request.user)))


@require_GET
def pending(request: HttpRequest) -> HttpResponse:
    return render(request, "dashboard/inbox.html", _inbox(person(request.user)))


@require_GET
def whole_card(request: HttpRequest, approval_id: str) -> HttpResponse:
    return render(request, "dashboard/approval.html", {"approval": get_approval(approval_id)})


@require_POST
def decide(request: HttpRequest, approval_id: str) -> HttpResponse:
    decision, _, scope = forms.field(request, "decision").partition(":")
    if decision == "join":
        (who := person(request.user)).require("approve")
        same = votes.joining(get_approval(approval_id), scope, note_in(request))
        return answered_card(request, approvals.decide(approval_id, who, same))
    if decision not in ("approve", "deny", "read"):
        raise Refused(400, "Choose Approve or Deny.")
    answer = {"decision": decision, "scope": scope or "once", "note": note_in(request)}
    if decision == "read":
        answer |= {"decision": "approve", "effect": "read", "any_field": forms.field(request, "any_field") or "false"}
    checked = forms.validate(approvals.Answer, answer, any_field="The same for typing in any field of this page")
    approval = approvals.decide(approval_id, person(request.user), checked)
    return answered_card(request, approval)
