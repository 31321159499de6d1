"""Profiles and secrets."""

import re
from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_GET, require_POST

from agentcore.policies import POLICIES, Policy
from dashboard.access import Principal, person
from dashboard.lib import forms
from dashboard.models import Owned, Profile
from dashboard.services import profile_changes
from dashboard.services.team import policy_limits, requirements, sharing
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


def _before_deleting(profile: Profile) -> str:
    """The question that confirms it, with what uses the profile."""
    uses = profile_changes.uses(profile)
    effects = [
        f"{count} {thing}{pluralize(count)} {fate}."
        for count, thing, fate in (
            (uses.open_sessions, "open session", "will be closed"),
            (uses.schedules, "schedule", "will be paused"),
            (uses.jobs, "checked file", "of a skill’s rows can no longer be started"),
        )
        if count
    ]
    used_by = " ".join(effects) or "No open session or schedule uses it."
    return f"Delete the profile {profile}, with its logins? {used_by} Past sessions stay in History."


@require_GET
@needs("run")
def profiles_page(request: HttpRequest) -> HttpResponse:
    who = person(request.user)
    context = _with_owners(profiles.listed(who), who)
    for row in context["rows"]:
        profile = row["thing"]
        row["sites"] = profiles.sites_in(profile)
        if requirement := getattr(profile, "requirement", None):
            row["needs_two"], row["too_few"] = True, requirements.warning(requirement)
        if row["may_change"] and (who.is_admin or not profile_changes.is_limited(profile)):
            row["may_rename"] = profile.key.startswith("name:")
            row["before_deleting"] = _before_deleting(profile)
    return render(request, "dashboard/settings/profiles.html", context | {"policies": POLICIES})


@require_POST
def add_profile(request: HttpRequest) -> HttpResponse:
    with forms.labelled("Name of a new profile"):
        profile = profiles.named(forms.field(request, "name").strip(), person(request.user))
    return refreshed(request, f"The profile {profile} is ready.")


@require_POST
def clear_profile(request: HttpRequest, profile_id: int) -> HttpResponse:
    told = profile_changes.clear(profile_id, person(request.user))
    closing = f" The tabs of {told} open session{pluralize(told)} are being closed." if told else ""
    return refreshed(request, f"The profile is signed out everywhere.{closing}")


@require_POST
@needs("run")
def rename_profile(request: HttpRequest, profile_id: int) -> HttpResponse:
    with forms.labelled("New name"):
        profile = profile_changes.rename(profile_id, forms.field(request, "name").strip(), person(request.user))
    return refreshed(request, f"The profile is now named {profile}.")


@require_POST
@needs("run")
def delete_profile(request: HttpRequest, profile_id: int) -> HttpResponse:
    count = profile_changes.delete(profile_id, person(request.user)).schedules
    paused = f" {count} schedule{pluralize(count, ' is,s are')} paused." if count else ""
    return refreshed(request, f"The profile is deleted.{paused}")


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
