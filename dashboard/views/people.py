"""People and tokens, in Settings."""

import shutil
import sysconfig
from typing import cast

from django.contrib.auth.models import User
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect

from agentcore.policies import POLICIES, Policy
from dashboard.access import ROLES, Role, person
from dashboard.config import LOOPBACK_NAMES, load_config
from dashboard.lib import forms
from dashboard.models import Factor, Token
from dashboard.presenters import mcp_clients
from dashboard.services import principals
from dashboard.services.team import people, policy_limits, tokens
from dashboard.services.team.sign_in import rules
from dashboard.views.common import needs, refreshed, shown_once
from dashboard.views.sign_in.common import address


@require_GET
@needs("admin")
def page(request: HttpRequest) -> HttpResponse:
    made = dict(principals.live_tokens().values_list("made_by").annotate(Count("pk")))
    context = {
        "provider": rules.provider(),
        "sso_required": rules.sso_required(),
        "connected": set(rules.identities().values_list("user", flat=True)),
        "with_factor": set(Factor.objects.values_list("user", flat=True)),
        "people": [(user, role, made.get(user.pk, 0)) for user, role in people.everybody()],
        "invitations": people.invitations().select_related("user", "made_by"),
        "roles": list(ROLES),
        "ceilings": policy_limits.of_roles(),
        "policies": POLICIES,
    }
    return render(request, "dashboard/settings/people.html", context)


@require_POST
@needs("admin")
def invite(request: HttpRequest) -> HttpResponse:
    role, note = forms.field(request, "role", Role), forms.field(request, "note")
    link = address(request, people.invite(role, note, cast(User, request.user)))
    return shown_once(request, f"Send this link. It works once, for {people.INVITATION_DAYS} days.", link)


@require_POST
@needs("admin")
def invite_back(request: HttpRequest, user_id: int) -> HttpResponse:
    user, path = people.invite_back(user_id, cast(User, request.user))
    link = address(request, path)
    return shown_once(request, f"With this link, {user} sets a password. It works once, for a day.", link)


@require_POST
def withdraw(request: HttpRequest, invitation_id: int) -> HttpResponse:
    people.withdraw(invitation_id, person(request.user))
    return refreshed(request, "The link no longer works.")


@require_POST
@needs("admin")
def set_role(request: HttpRequest, user_id: int) -> HttpResponse:
    role = forms.field(request, "role", Role)
    user = people.set_role(user_id, role, person(request.user))
    if user == request.user and role != "admin":
        return HttpResponseClientRedirect(reverse("account"))
    return refreshed(request, f"{user} is now {'a' if role == 'viewer' else 'an'} {role}.")


@require_POST
def remove(request: HttpRequest, user_id: int) -> HttpResponse:
    return refreshed(request, f"{people.remove(user_id, person(request.user))} is removed, and signed out everywhere.")


@require_POST
@needs("admin")
def limit_role(request: HttpRequest) -> HttpResponse:
    role, ceiling = forms.field(request, "role", Role), forms.field(request, "ceiling", Policy, "Loosest policy")
    policy_limits.limit_role(role, ceiling, person(request.user))
    return refreshed(request, f"The loosest policy for {role}s is now {ceiling}.")


def _configurations(request: HttpRequest, token: str) -> list[mcp_clients.Configuration]:
    config = load_config()
    # A desktop program has no shell's PATH, so it gets the whole path where it runs on the server's machine.
    is_local = config.host in LOOPBACK_NAMES and not config.public_url
    program = shutil.which("pilothouse", path=sysconfig.get_path("scripts")) if is_local else None
    return mcp_clients.configurations(address(request, "/").rstrip("/"), token, program or "pilothouse")


@require_GET
@needs("admin")
def tokens_page(request: HttpRequest) -> HttpResponse:
    context = {
        "tokens": Token.objects.filter(revoked_at=None).select_related("made_by").order_by("name"),
        "policies": POLICIES,
        "provider": rules.provider(),
        "has_environment_token": bool(load_config().api_token),
        "configurations": _configurations(request, "YOUR_TOKEN"),
    }
    return render(request, "dashboard/settings/tokens.html", context)


@require_POST
@needs("admin")
def add_token(request: HttpRequest) -> HttpResponse:
    new = forms.read(request, tokens.NewToken, ceiling="Loosest policy", days="Expires")
    token = tokens.make(new, cast(User, request.user))
    configurations = _configurations(request, token) if "run" in new.scopes else []
    context = {"text": f"Copy the token {new.name} now.", "value": token, "configurations": configurations}
    return render(request, "dashboard/settings/new_token.html", context)


@require_POST
@needs("admin")
def limit_token(request: HttpRequest, token_id: int) -> HttpResponse:
    ceiling = forms.field(request, "ceiling", Policy, "Loosest policy")
    policy_limits.limit_token(token_id, ceiling, person(request.user))
    return refreshed(request, f"The token’s loosest policy is now {ceiling}.")


@require_POST
@needs("admin")
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    tokens.revoke(tokens.get(token_id), person(request.user))
    return refreshed(request, "The token is revoked. Its connections are closed and its runs stopped.")
