"""API tokens: the two built-in ones, and those that admins make."""

import hashlib
import hmac
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from pydantic import BaseModel, Field

from agentcore.policies import Policy
from agentcore.text import clean
from dashboard.access import Principal, Scope, person, terminal_token
from dashboard.config import load_config
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Token
from dashboard.services import audit, principals
from dashboard.services.team import revocation

PREFIX = "ph_"
BUILT_IN = (principals.API_TOKEN, principals.TERMINAL)
_USE_IS_NOTED_EVERY = timedelta(minutes=1)


class NewToken(BaseModel, str_strip_whitespace=True):
    name: str = Field(min_length=1, max_length=60)
    scopes: list[Scope] = Field(min_length=1)
    ceiling: Policy = "guarded"
    days: int | None = Field(None, ge=1, le=3650)


def digest(secret: str) -> str:
    """Hash a token. SHA-256 is enough for a long random value; only passwords need a slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def in_header(authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def built_in(token: str) -> Principal | None:
    """The principal of a built-in token, found without the database."""
    for who, secret in ((principals.API_TOKEN, load_config().api_token), (principals.TERMINAL, terminal_token())):
        if secret and hmac.compare_digest(token.encode(), secret.encode()):
            return who
    return None


def is_live(token: str) -> bool:
    return principals.live_tokens().filter(digest=digest(token)).exists()


def stored(token: str) -> Principal | None:
    if not (token.startswith(PREFIX) and (row := principals.live_tokens().filter(digest=digest(token)).first())):
        return None
    if row.used_at is None or row.used_at < timezone.now() - _USE_IS_NOTED_EVERY:
        Token.objects.filter(pk=row.pk).update(used_at=timezone.now())
    return principals.of_token(row)


def get(token_id: int) -> Token:
    return or_404(Token.objects.filter(pk=token_id, revoked_at=None).first(), "There is no such token.")


@transaction.atomic
def make(new: NewToken, maker: User) -> str:
    """Create a token and return it. Only its digest is stored, so it cannot be shown again."""
    (who := person(maker)).require("admin")
    name, token = clean(new.name), PREFIX + secrets.token_urlsafe(32)
    if principals.live_tokens().filter(name__iexact=name).exists():
        raise Refused(409, f"There is a token named {name} already.")
    row = Token.objects.create(
        name=name,
        digest=digest(token),
        ending=token[-4:],
        scopes=sorted(set(new.scopes)),
        ceiling=new.ceiling,
        made_by=maker,
        expires_at=timezone.now() + timedelta(days=new.days) if new.days else None,
    )
    audit.record(who, "token", f"Made the token {name}, with {' and '.join(row.scopes)}, up to {row.ceiling}")
    return token


@transaction.atomic
def revoke(row: Token, who: Principal) -> None:
    who.require("admin")
    if Token.objects.filter(pk=row.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record(who, "token", f"Revoked the token {row.name}")
        revocation.cut_off(row.key, who)
