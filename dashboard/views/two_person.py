"""Settings → Two-person approval, and agreeing to a stored permission."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from dashboard.access import person
from dashboard.lib import forms
from dashboard.lib.errors import or_404
from dashboard.services import voters
from dashboard.services.team import agreements, requirements
from dashboard.services.vault import profiles
from dashboard.views.common import needs, refreshed


@require_GET
@needs("admin")
def page(request: HttpRequest) -> HttpResponse:
    who, approvers = person(request.user), voters.approvers()
    rows = [(each, requirements.warning(each)) for each in requirements.listed(who)]
    context = {"rows": rows, "approvers": approvers, "profiles": profiles.listed(who)}
    return render(request, "dashboard/settings/two_person.html", context)


@require_POST
@needs("admin")
def require(request: HttpRequest) -> HttpResponse:
    requirement = requirements.put(forms.read(request, requirements.NewRequirement), person(request.user))
    return refreshed(request, f"Two people must agree for {requirement}, also in sessions that are running.")


@require_POST
def lift(request: HttpRequest, requirement_id: str) -> HttpResponse:
    requirements.lift(requirement_id, person(request.user))
    return refreshed(request, "The requirement is lifted.")


@require_POST
@needs("approve")
def agree(request: HttpRequest, kind: str, permission_id: str) -> HttpResponse:
    known = or_404(next((each for each in agreements.KINDS.values() if each == kind), None), "There is no such page.")
    agreed = agreements.agree(known, permission_id, person(request.user), forms.field(request, "seen"))
    return refreshed(
        request, f"Agreed by {voters.names_of(agreed)}." if agreed[1:] else "It waits for a second person."
    )
