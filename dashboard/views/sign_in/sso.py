"""The trip to the OpenID provider and back, to sign in or to connect one's account."""

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect

from dashboard.access import role_of
from dashboard.lib.errors import Refused, or_404
from dashboard.services.team.sign_in import cookies, identities, rules
from dashboard.views.sign_in.common import address, alone, ask_to_confirm, next_page


def redirect_uri(request: HttpRequest) -> str:
    return address(request, reverse("sso-callback"))


def _provider() -> rules.Provider:
    return or_404(rules.provider(), "Single sign-on is not set up here.")


def _failed(request: HttpRequest, refusal: Refused, then: str) -> HttpResponse:
    """The usual page for refusals would read the provider's words as Markdown."""
    return alone(request, "sign_in/failed.html", refusal, then=then)


# The trip starts by a link or by htmx: the content policy's form-action would block a form's redirect to the provider.
@login_not_required
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    provider, then = _provider(), next_page(request)
    from dashboard.services.team.sign_in import oidc

    try:
        return HttpResponseRedirect(oidc.begin(request, provider, redirect_uri(request), {"then": then}))
    except Refused as refusal:
        return _failed(request, refusal, then)


@require_POST
def connect(request: HttpRequest) -> HttpResponse:
    provider, then = _provider(), next_page(request, "account")
    if detour := ask_to_confirm(request, then):
        return detour
    from dashboard.services.team.sign_in import oidc

    purpose = {"then": then, "connects": request.user.pk}
    return HttpResponseClientRedirect(oidc.begin(request, provider, redirect_uri(request), purpose))


@login_not_required
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    provider, then = _provider(), reverse("fleet")
    from dashboard.services.team.sign_in import oidc

    try:
        purpose = oidc.purpose_of(request, provider)
        then, connects = purpose["then"], purpose.get("connects")
        if connects and connects != request.user.pk:
            raise Refused(403, "You were signed out meanwhile. Sign in, and connect your account again.")
        claims = oidc.finish(request, provider)
        user = identities.connect(connects, provider, claims) if connects else identities.arrive(provider, claims)
    except Refused as refusal:
        return _failed(request, refusal, then)
    cookies.sign_in(request, user, "sso", cookies.generation_of(user), provider)
    if not connects:
        return HttpResponseRedirect(then)
    messages.success(request, f"From now on you sign in by single sign-on. Your role is {role_of(user)}.")
    return HttpResponseRedirect(then if role_of(user) == "admin" else reverse("account"))
