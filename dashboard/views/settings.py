"""Profiles and secrets."""

import re
from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from agentcore.policies import POLICIES, Policy
from dashboard.access import Principal, person
from dashboard.lib import forms
from dashboard.models import Owned
from dashboard.services.team import policy_limits, sharing
from dashboard.services.vault import profiles, secrets
from dashboard.views.common import needs, refreshed


def _with_owners(things: Sequence[Owned], who: Principal) -> dict[str, Any]:
    directory = sharing.Directory()
    rows = [
        {
            "thing": each,
            "owner": "you" if each.owner == who.key else directory.name(each.owner),
            "shared_with": directory.audience(each),
            "may_share": directory.may_share(each, who),
            "may_change": who.is_admin or each.owner == who.key,
        }
        for each in things
    ]
    return {"rows": rows, "directory": directory.present}


@require_GET
@needs("run")
def profiles_page(request: HttpRequest) -> HttpResponse:
    who = person(request.user)
    context = _with_owners(profiles.listed(who), who)
    for row in context["rows"]:
        row["sites"] = profiles.sites_in(row["thing"])
    return render(request, "dashboard/settings/profiles.html", context | {"policies": POLICIES})


@require_POST
def add_profile(request: HttpRequest) -> HttpResponse:
    with forms.labelled("Name of a new profile"):
        profile = profiles.named(forms.field(request, "name").strip(), person(request.user))
    return refreshed(request, f"The profile {profile} is ready.")


@require_POST
def clear_profile(request: HttpRequest, profile_id: int) -> HttpResponse:
    profiles.clear(profile_id, person(request.user))
    return refreshed(request, "The profile is signed out everywhere.")


@require_POST
def share_profile(request: HttpRequest, profile_id: int) -> HttpResponse:
    who = person(request.user)
    sharing.share(profiles.get(profile_id, who), forms.field(request, "with", list[str]), who)
    return refreshed(request, "The profile’s sharing is saved.")


@require_POST
@needs("admin")
def limit_profile(request: HttpRequest, profile_id: int) -> HttpResponse:
    ceiling = forms.field(request, "ceiling", Policy, "Loosest policy")
    policy_limits.limit_profile(profile_id, ceiling, person(request.user))
    return refreshed(request, f"The profile’s loosest policy is now {ceiling}.")


@require_GET
@needs("run")
def secrets_page(request: HttpRequest) -> HttpResponse:
    who = person(request.user)
    return render(request, "dashboard/settings/secrets.html", _with_owners(secrets.listed(who), who))


@require_POST
def add_secret(request: HttpRequest) -> HttpResponse:
    new = forms.read(request, secrets.NewSecret, shared="Share it with everyone")
    stored = secrets.store(new, person(request.user))
    return refreshed(request, f"The secret {stored.name} is stored.")


@require_POST
def share_secret(request: HttpRequest, secret_id: int) -> HttpResponse:
    who = person(request.user)
    sharing.share(secrets.get(secret_id, who), forms.field(request, "with", list[str]), who)
    return refreshed(request, "The secret’s sharing is saved.")


@require_POST
def remove_secret(request: HttpRequest) -> HttpResponse:
    """Remove a secret by id, since people can have secrets of the same name. A name alone means the caller's own."""
    who, chosen = person(request.user), forms.field(request, "id")
    by_id = re.fullmatch(r"[0-9]{1,18}", chosen)
    secrets.remove(int(chosen) if by_id else secrets.called(forms.field(request, "name"), who).pk, who)
    return refreshed(request, "The secret is removed.")
