"""The rights that a person or a token has now, found by the key that marks what they own."""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils import timezone

from dashboard.access import API_TOKEN_KEY, EVERYTHING, TERMINAL_KEY, Principal, person
from dashboard.config import load_config
from dashboard.models import Token

API_TOKEN = Principal("API token", API_TOKEN_KEY, EVERYTHING)
TERMINAL = Principal("terminal", TERMINAL_KEY, EVERYTHING)


def live_tokens() -> QuerySet[Token]:
    return Token.objects.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()), revoked_at=None)


def of_token(row: Token) -> Principal:
    return Principal(str(row), row.key, frozenset(row.scopes), ceiling=row.ceiling)


def with_key(key: str) -> Principal | None:
    """The person or token with that key. None once they were removed, revoked or unset, or have expired."""
    kind, _, number = key.partition("-")
    if kind == "user" and number.isdecimal():
        user = User.objects.filter(pk=number, is_active=True).first()
        return person(user) if user else None
    if kind == "token" and number.isdecimal():
        token = live_tokens().filter(pk=number).first()
        return of_token(token) if token else None
    return {API_TOKEN_KEY: API_TOKEN if load_config().api_token else None, TERMINAL_KEY: TERMINAL}.get(key)
