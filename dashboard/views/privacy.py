"""The switch that makes a profile's sessions private."""

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from dashboard.access import person
from dashboard.lib import forms
from dashboard.services.team import privacy
from dashboard.services.vault import profiles
from dashboard.views.common import refreshed


@require_POST
def switch(request: HttpRequest, profile_id: int | None = None) -> HttpResponse:
    """Without an id it is the person's own profile, which is then made before their first task."""
    who, private = person(request.user), forms.field(request, "private", bool, "Private sessions")
    with transaction.atomic():
        profile = profiles.own(who) if profile_id is None else profiles.get(profile_id, who)
        privacy.set_private(profile.pk, who, private=private)
    return refreshed(request, f"The sessions of {profile} are {'private' if private else 'open to everybody here'}.")
