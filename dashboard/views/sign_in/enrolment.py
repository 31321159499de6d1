"""Adding and removing one's second factors, and making recovery codes."""

import re
import secrets

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from dashboard.lib.errors import Refused
from dashboard.models import Factor
from dashboard.services.team.sign_in import cookies, factors
from dashboard.views.common import refreshed
from dashboard.views.sign_in.common import alone, ask_to_confirm, holder, next_page, origin

_SEED = "app_seed"


def _offered_key(request: HttpRequest) -> str:
    """The key for an app. It stays until it is used, so that a reload does not void what was scanned."""
    return factors.app_key(request.session.setdefault(_SEED, secrets.token_hex(16)))


def _offer(request: HttpRequest, user: User, problem: Refused | None = None) -> HttpResponse:
    import segno

    from dashboard.services.team.sign_in import passkeys

    key = _offered_key(request)
    # Inline, since the content policy allows no data: address.
    picture = segno.make_qr(factors.app_address(user, key)).svg_inline(light="#fff", omitsize=True)
    return alone(
        request,
        "sign_in/enrol.html",
        problem,
        is_required=bool(cookies.enrolling(request)),
        has_app=factors.of(user).filter(kind="app").exists(),
        key=" ".join(re.findall("....", key)),
        picture=picture,
        no_passkeys=passkeys.why_unusable(origin(request)),
        options=passkeys.offer(user, origin(request), request.session),
    )


def _posted(request: HttpRequest, user: User) -> Factor:
    from dashboard.services.team.sign_in import passkeys

    form = request.POST
    if "passkey" in form:
        return passkeys.new_passkey(
            user, origin(request), request.session, form.get("passkey", ""), form.get("name", "")
        )
    return factors.new_app(user, _offered_key(request), form.get("code", ""))


@require_http_methods(["GET", "POST"])
def add(request: HttpRequest) -> HttpResponse:
    factors.check_allowed(user := holder(request))
    if detour := ask_to_confirm(request, request.get_full_path()):
        return detour
    if request.method == "GET":
        return _offer(request, user)
    generation, then = cookies.stamp_of(request).generation, next_page(request, "account")
    try:
        codes = factors.add(factor := _posted(request, user), generation)
    except Refused as refusal:
        return _offer(request, user, refusal)
    request.session.pop(_SEED, None)
    if not codes:
        messages.success(request, f"Your {factor} is added.")
        return HttpResponseRedirect(then)
    request.session.cycle_key()  # a copy of this cookie ends with the others
    cookies.restamp(request, generation=generation + 1)
    return alone(request, "sign_in/codes.html", codes=codes, then=then, added=factor)


@require_POST
def remove(request: HttpRequest, factor_id: int) -> HttpResponse:
    if detour := ask_to_confirm(request, reverse("account")):
        return detour
    return refreshed(request, f"Your {factors.remove(holder(request), factor_id)} is removed.")


@require_POST
def renew_codes(request: HttpRequest) -> HttpResponse:
    if detour := ask_to_confirm(request, reverse("account")):
        return detour
    return alone(request, "sign_in/new_codes.html", codes=factors.renew_codes(holder(request)))
