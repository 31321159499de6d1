"""Asks for the second factor after a password, and has somebody confirm who they are before a sensitive change."""

import time
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.views.decorators.http import require_http_methods

from dashboard.lib.errors import Refused
from dashboard.services.team import accounts
from dashboard.services.team.sign_in import cookies, factors
from dashboard.views.sign_in.common import alone, can_confirm, holder, next_page, origin, via


def _check_password(user: User, password: str) -> None:
    attempt = accounts.begin_proof(user)
    if not user.check_password(password):
        accounts.note_failed_proof(attempt, user, "password")
        raise Refused(400, "Password: it is wrong.")
    accounts.note_success(attempt)


def _check_factor(request: HttpRequest, user: User) -> None:
    if "passkey" in request.POST:
        from dashboard.services.team.sign_in import passkeys

        passkeys.check(user, origin(request), request.session, request.POST.get("passkey", ""))
    else:
        factors.check_code(user, request.POST.get("code", ""))


def _ask(request: HttpRequest, user: User, problem: Refused | None, **context: Any) -> HttpResponse:
    kinds = set(factors.of(user).values_list("kind", flat=True))
    if "passkey" in kinds:
        from dashboard.services.team.sign_in import passkeys

        context["no_passkeys"] = passkeys.why_unusable(origin(request))
        context["options"] = passkeys.challenge(user, origin(request), request.session)
    return alone(request, "sign_in/proof.html", problem, account=user, kinds=kinds, **context)


@login_not_required
@require_http_methods(["GET", "POST"])
def second_step(request: HttpRequest) -> HttpResponse:
    then = next_page(request)
    if not (awaited := cookies.awaited(request)):
        return HttpResponseRedirect(then if request.user.is_authenticated else via("sign-in", then))
    user, generation = awaited
    if request.method == "GET":
        return _ask(request, user, None)
    try:
        _check_factor(request, user)
    except Refused as refusal:
        return _ask(request, user, refusal)
    cookies.sign_in(request, user, "password", generation)
    return HttpResponseRedirect(then)


@require_http_methods(["GET", "POST"])
def confirm(request: HttpRequest) -> HttpResponse:
    """Take the second factor, or the password of somebody who has none."""
    if not can_confirm(user := holder(request)):
        return HttpResponseRedirect(next_page(request, "account"))
    if request.method == "GET":
        return _ask(request, user, None, confirming=True)
    try:
        if factors.of(user).exists():
            _check_factor(request, user)
        else:
            _check_password(user, request.POST.get("password", ""))
    except Refused as refusal:
        return _ask(request, user, refusal, confirming=True)
    cookies.restamp(request, confirmed_at=time.time())
    return HttpResponseRedirect(next_page(request, "account"))
