"""One-time sign-in links."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from dashboard.access import Refused
from dashboard.models import LoginLink

LINK_HOURS = 1
FIRST_ADMIN = "admin"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def new_link(username: str | None = None) -> str:
    """The path of a link for that user, else for the first admin, who is created if there is nobody yet."""
    active = User.objects.filter(is_active=True).order_by("pk")
    user = (active.filter(username=username) if username else active.filter(is_superuser=True)).first()
    if user is None and (username or User.objects.exists()):
        known = ", ".join(active.values_list("username", flat=True)) or "none yet"
        raise Refused(404, f"There is no {f'user {username}' if username else 'admin'}. The users: {known}.")
    token = secrets.token_urlsafe(24)
    LoginLink.objects.create(digest=_digest(token), user=user, expires_at=timezone.now() + timedelta(hours=LINK_HOURS))
    return reverse("link", args=[token])


@transaction.atomic
def redeem(token: str) -> User | None:
    link = LoginLink.objects.select_for_update().filter(digest=_digest(token), expires_at__gt=timezone.now()).first()
    if link is None:
        return None
    link.delete()
    if link.user:
        return link.user if link.user.is_active else None
    return None if User.objects.exists() else User.objects.create_superuser(FIRST_ADMIN)
