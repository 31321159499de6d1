"""How a cookie was earned, and whether that still lets its holder in. Pages and sockets both ask here."""

import time
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Any, Literal

from django.contrib.auth import get_user, login
from django.contrib.auth.models import AnonymousUser, User
from django.db.models import F
from django.http import HttpRequest

from dashboard.config import load_config
from dashboard.lib import sql
from dashboard.models import CookieGeneration, Factor
from dashboard.services.team import revocation
from dashboard.services.team.sign_in import rules

Way = Literal["password", "sso", "link"]
RECENT_SECONDS = 600
_KEY, _AWAITED = "sign_in", "awaited"
# One query, since every page pays for it.
_FACTS = """SELECT
    (SELECT number FROM dashboard_cookiegeneration WHERE user_id = %s),
    (SELECT issuer FROM dashboard_identity WHERE user_id = %s),
    (SELECT sso_required OR factor_required FROM dashboard_signinsettings)"""


@dataclass(frozen=True)
class Stamp:
    """What a cookie's session records of its sign-in. The defaults stand for a cookie of an earlier release."""

    way: Way = "password"
    at: float = 0
    confirmed_at: float = 0
    generation: int = 0
    issuer: str = ""


def stamp_of(request: HttpRequest) -> Stamp:
    earlier: dict[str, Any] = {"way": "link"} if request.session.get("came_by_link") else {}
    return Stamp(**request.session.get(_KEY, earlier))


def restamp(request: HttpRequest, **changes: Any) -> None:
    request.session[_KEY] = asdict(replace(stamp_of(request), **changes))


def generation_of(user: User) -> int:
    return CookieGeneration.objects.filter(user=user).values_list("number", flat=True).first() or 0


def end_all(user: User) -> None:
    """Sign somebody out everywhere, and close their sockets."""
    CookieGeneration.objects.get_or_create(user=user)
    CookieGeneration.objects.filter(user=user).update(number=F("number") + 1)
    revocation.announce()


def sign_in(
    request: HttpRequest, user: User, way: Way, generation: int, provider: rules.Provider | None = None
) -> None:
    """Sign in. Read `generation` before checking the proof, so that `end_all` meanwhile ends this cookie too."""
    request.session.flush()  # Django would keep the key of somebody who is signed in already
    login(request, user)
    now = time.time()
    request.session[_KEY] = asdict(Stamp(way, now, now, generation, provider.issuer if provider else ""))
    if provider:
        request.session.set_expiry(timedelta(hours=provider.hours))


def is_recent(request: HttpRequest) -> bool:
    return time.time() - stamp_of(request).confirmed_at < RECENT_SECONDS


def _standing(user: User, stamp: Stamp) -> Literal["admitted", "enrolling", "ended"]:
    generation, issuer, anything_required = sql.first_row(_FACTS, user.pk, user.pk) or (0, None, False)
    if stamp.generation != (generation or 0):
        return "ended"
    if not (issuer or stamp.issuer or anything_required or load_config().oidc_required):
        return "admitted"
    provider = rules.provider()
    if stamp.way == "sso" and not (provider and provider.issuer == stamp.issuer == issuer):
        return "ended"
    if provider and (provider.issuer == issuer or rules.sso_required()):
        # The provider does not tell us when it removes somebody, so they must go back to it now and then.
        is_fresh = time.time() - stamp.at < provider.hours * 3600
        return "admitted" if is_fresh and stamp.way != "password" else "ended"
    if rules.saved().factor_required and user.has_usable_password() and not Factor.objects.filter(user=user).exists():
        return "enrolling"
    return "admitted"


def admitted(request: Any) -> User | AnonymousUser:
    """The cookie's user. Somebody who must first add a second factor is anonymous, and known only to `enrolling`."""
    user = get_user(request)  # which covers signing out, a new password and removal
    if not isinstance(user, User):
        return AnonymousUser()
    standing = _standing(user, stamp_of(request))
    if standing == "enrolling":
        request.enrolling_user = user
    return user if standing == "admitted" else AnonymousUser()


def enrolling(request: HttpRequest) -> User | None:
    return None if request.user.is_authenticated else getattr(request, "enrolling_user", None)


def accept_password(request: HttpRequest, user: User) -> bool:
    """Sign in somebody who has given their password, and return True. With a second factor, they are only awaited."""
    generation = generation_of(user)
    if not Factor.objects.filter(user=user).exists():
        sign_in(request, user, "password", generation)
        return True
    request.session.flush()
    request.session[_AWAITED] = [user.pk, user.get_session_auth_hash(), generation]
    request.session.set_expiry(timedelta(seconds=RECENT_SECONDS))
    return False


def awaited(request: HttpRequest) -> tuple[User, int] | None:
    """Who owes their second factor, and the generation for their cookie. None if their password no longer counts."""
    user_id, password_hash, generation = request.session.get(_AWAITED, (None, "", 0))
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if not user or (user.get_session_auth_hash(), generation_of(user)) != (password_hash, generation):
        return None
    return None if rules.why_no_password(user) else (user, generation)
