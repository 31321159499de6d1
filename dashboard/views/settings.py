"""Profiles, secrets and rules."""

import re

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from dashboard.access import person
from dashboard.services import approvals, profiles, secrets
from dashboard.views.common import refreshed


@require_GET
def profiles_page(request: HttpRequest) -> HttpResponse:
    listed = [(profile, profiles.sites_in(profile)) for profile in profiles.lasting()]
    return render(request, "dashboard/settings/profiles.html", {"profiles": listed})


@require_POST
def add_profile(request: HttpRequest) -> HttpResponse:
    return refreshed(request, f"The profile {profiles.named(request.POST.get('name', '').strip())} is ready.")


@require_POST
def clear_profile(request: HttpRequest, profile_id: int) -> HttpResponse:
    profiles.clear(profile_id, person(request.user))
    return refreshed(request, "The profile is signed out everywhere.")


@require_GET
def secrets_page(request: HttpRequest) -> HttpResponse:
    return render(request, "dashboard/settings/secrets.html", {"secrets": secrets.listed()})


@require_POST
def add_secret(request: HttpRequest) -> HttpResponse:
    sites = re.findall(r"[^\s,]+", request.POST.get("sites", ""))
    stored = secrets.store(
        secrets.NewSecret.model_validate({**request.POST.dict(), "sites": sites}), person(request.user)
    )
    return refreshed(request, f"The secret {stored.name} is stored.")


@require_POST
def remove_secret(request: HttpRequest) -> HttpResponse:
    secrets.remove(request.POST.get("name", ""), person(request.user))
    return refreshed(request, "The secret is removed.")


@require_GET
def rules_page(request: HttpRequest) -> HttpResponse:
    rules = approvals.live_rules().select_related("session").order_by("-created_at")
    return render(request, "dashboard/settings/rules.html", {"rules": rules})


@require_POST
def revoke_rule(request: HttpRequest, rule_id: int) -> HttpResponse:
    approvals.revoke_rule(rule_id, person(request.user))
    return refreshed(request, "The rule is revoked. Such requests ask again.")
