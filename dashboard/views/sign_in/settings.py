"""Settings → Sign-in, and what admins do about one person's way in."""

from typing import cast

from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from dashboard.access import person
from dashboard.config import load_config
from dashboard.lib import forms
from dashboard.models import Factor
from dashboard.services.team import people
from dashboard.services.team.sign_in import cookies, factors, rules, setup
from dashboard.views.common import needs, refreshed
from dashboard.views.sign_in.sso import redirect_uri

_LABELS = {
    "client_id": "Client ID",
    "default_role": "Everybody else",
    "hours": "Hours a sign-in lasts",
    "away_days": "Days away",
}


@require_GET
@needs("admin")
def page(request: HttpRequest) -> HttpResponse:
    provider, config = rules.provider(), load_config()
    local = rules.not_connected()
    unprotected = local.exclude(pk__in=Factor.objects.values("user"))
    context = {
        "provider": provider,
        "form": provider or rules.Provider.model_construct(issuer="", client_id=""),
        "redirect_uri": redirect_uri(request),
        "from_environment": bool(config.oidc_issuer),
        "required_by_environment": config.oidc_required,
        "identity": rules.identity_of(cast(User, request.user)),
        "sso_required": rules.sso_required(),
        "factor_required": rules.saved().factor_required,
        "not_connected": list(local),
        "without_factor": [user for user in unprotected if user.has_usable_password()],
    }
    return render(request, "dashboard/settings/sign_in.html", context)


def _stay_signed_in(request: HttpRequest) -> None:
    """Keep the cookie of an admin whose provider has just gone, for the rest of its hours, to find another way in."""
    stamp, provider = cookies.stamp_of(request), rules.provider()
    if stamp.way == "sso" and not (provider and provider.issuer == stamp.issuer):
        cookies.restamp(request, way="link", issuer="")
        request.session.save()  # in the change's transaction, which has their sockets check the cookie


@require_POST
@needs("admin")
def save_provider(request: HttpRequest) -> HttpResponse:
    from dashboard.services.team.sign_in import oidc

    if load_config().oidc_issuer:
        oidc.check(cast(rules.Provider, rules.provider()), redirect_uri(request))
        return refreshed(request, "The provider answers. To change it, change the environment.")
    provider = setup.with_saved_secret(forms.read(request, rules.Provider, **_LABELS))
    oidc.check(provider, redirect_uri(request))
    with transaction.atomic():
        setup.save_provider(provider, cast(User, request.user))
        _stay_signed_in(request)
    return refreshed(request, "The provider answers, and is saved.")


@require_POST
@transaction.atomic
def remove_provider(request: HttpRequest) -> HttpResponse:
    setup.remove_provider(person(request.user))
    _stay_signed_in(request)
    return refreshed(request, "Single sign-on is off. Whoever used it needs a password now, from Account or People.")


@require_POST
@needs("admin")
def require_sso(request: HttpRequest) -> HttpResponse:
    required = forms.field(request, "required", bool)
    setup.require_sso(required, person(request.user), cookies.stamp_of(request).way)
    return refreshed(request, f"Single sign-on is {'now' if required else 'no longer'} required.")


@require_POST
@needs("admin")
def require_factor(request: HttpRequest) -> HttpResponse:
    required = forms.field(request, "required", bool)
    setup.require_factor(required, person(request.user))
    return refreshed(request, f"A second factor is {'now' if required else 'no longer'} required.")


@require_POST
def reset_factor(request: HttpRequest, user_id: int) -> HttpResponse:
    return refreshed(request, f"{factors.reset(user_id, person(request.user))} has no second factor now.")


@require_POST
def restore(request: HttpRequest, user_id: int) -> HttpResponse:
    return refreshed(request, f"{people.restore(user_id, person(request.user))} can use single sign-on again.")
