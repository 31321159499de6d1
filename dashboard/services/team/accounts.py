"""Signing in: one-time links, cookies, and the limit on guessing passwords and codes."""

import ipaddress
import math
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from dashboard.access import Principal, key_of, person
from dashboard.lib.errors import Refused
from dashboard.models import LoginLink, SignInAttempt
from dashboard.services import audit
from dashboard.services.team import people
from dashboard.services.team.sign_in import cookies
from dashboard.services.team.tokens import digest

LINK_HOURS = 1
FIRST_ADMIN = "admin"
ATTEMPT_WINDOW = timedelta(minutes=15)
# The lowest limit needs both name and address to match, so that a stranger cannot lock a person out so soon.
MOST_ATTEMPTS = {("name", "address"): 5, ("name",): 25, ("address",): 50}
MOST_FAILURES = MOST_ATTEMPTS["name", "address"]


def new_link(username: str | None = None) -> str:
    """Make a sign-in link for the user, or else the first admin, and return its path. With no admin, it creates one."""
    active = User.objects.filter(is_active=True).order_by("pk")
    user = active.filter(username=username).first() if username else people.admins().first()
    if user is None and username:
        known = ", ".join(active.values_list("username", flat=True)) or "none yet"
        raise Refused(404, f"There is no user {username}. The users: {known}.")
    token = secrets.token_urlsafe(24)
    LoginLink.objects.create(digest=digest(token), user=user, expires_at=timezone.now() + timedelta(hours=LINK_HOURS))
    if user:
        audit.record("the server's command line", "people", f"Made a sign-in link for {user}")
    return reverse("link", args=[token])


@transaction.atomic
def redeem(token: str) -> User | None:
    link = LoginLink.objects.select_for_update().filter(digest=digest(token), expires_at__gt=timezone.now()).first()
    if link is None:
        return None
    link.delete()
    if link.user:
        return link.user if link.user.is_active else None
    if people.admins().exists():  # others may have come before the first admin, by single sign-on
        return None
    user = User.objects.create_user(people.free_name(FIRST_ADMIN))
    people.assign(user, "admin")
    audit.record(str(user), "people", f"{user} joined as the first admin")
    return user


def signed_in(cookie: str) -> Principal | None:
    """The person behind a cookie, by the same check as a page's."""
    request = HttpRequest()
    request.session = SessionStore(cookie)
    user = cookies.admitted(request)
    return person(user) if user.is_authenticated else None


def _network(address: str) -> str:
    """The address that attempts are counted by. For IPv6 it is the /64, since one machine has all of that."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address[:64]
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))


def begin_attempt(username: str, address: str) -> SignInAttempt:
    """Count an attempt, or refuse it. Call it before checking the password, so that parallel guesses are counted."""
    return _count(salted_hmac("sign-in", username.casefold(), algorithm="sha256").hexdigest(), _network(address))


def begin_proof(user: User) -> SignInAttempt:
    """Count an attempt by somebody who has the password or a cookie already. Another address gives them no more."""
    return _count(key_of(user), key_of(user))


def _count(name: str, address: str) -> SignInAttempt:
    now = timezone.now()
    SignInAttempt.objects.filter(created_at__lt=now - ATTEMPT_WINDOW).delete()
    attempt = SignInAttempt.objects.create(name=name, address=address)
    for columns, most in MOST_ATTEMPTS.items():
        alike = SignInAttempt.objects.filter(Q(*((column, getattr(attempt, column)) for column in columns)))
        if oldest := alike.order_by("-created_at")[most : most + 1].first():
            attempt.delete()
            minutes = max(1, math.ceil((oldest.created_at + ATTEMPT_WINDOW - now).total_seconds() / 60))
            raise Refused(429, f"Too many failed sign-ins. Try again in {minutes} minute{'s' * (minutes > 1)}.")
    return attempt


def note_success(attempt: SignInAttempt) -> None:
    SignInAttempt.objects.filter(name=attempt.name, address=attempt.address).delete()


def _was_the_last(attempt: SignInAttempt) -> bool:
    return SignInAttempt.objects.filter(name=attempt.name, address=attempt.address).count() == MOST_FAILURES


def note_failure(attempt: SignInAttempt, username: str) -> None:
    if _was_the_last(attempt) and User.objects.filter(username=username).exists():
        audit.record(attempt.address, "people", f"Failed {MOST_FAILURES} times to sign in as {username}")


def note_failed_proof(attempt: SignInAttempt, user: User, asked_for: str) -> None:
    if _was_the_last(attempt):
        audit.record(str(user), "people", f"Failed {MOST_FAILURES} times to give the {asked_for} of {user}")
