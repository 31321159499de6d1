"""Finds or makes the person for an account at the provider, gives them their groups' role, and shuts leavers out."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import F, Q

from agentcore.text import shorten
from dashboard.access import EVERYTHING, Principal, Role, role_of
from dashboard.lib.errors import Refused
from dashboard.models import Channel, Identity, Invitation
from dashboard.services import audit
from dashboard.services.team import people, revocation
from dashboard.services.team.sign_in import cookies, factors, rules
from dashboard.services.team.sign_in.rules import Provider

SINGLE_SIGN_ON = Principal("single sign-on", "single-sign-on", EVERYTHING)


@dataclass(frozen=True)
class Claims:
    """What the provider says of somebody. Only `subject` identifies them. `groups` is None if it sent no such claim."""

    subject: str
    name: str
    groups: list[str] | None


def _kept_out(provider: Provider, claims: Claims) -> Refused:
    if not provider.maps_groups:
        cause = "Nobody new may join by single sign-on: no group has a role here, and everybody else is kept out."
    elif claims.groups is None:
        cause = f"The provider sent no claim named “{provider.groups_claim}”, so no group gives you a role here."
    else:
        groups = shorten(", ".join(claims.groups), 300) or "none"
        cause = f"None of your groups gives you a role here. You are in: {groups}."
    return Refused(403, f"{cause} Ask an admin.")


def _find(provider: Provider, claims: Claims) -> Identity | None:
    return Identity.objects.filter(issuer=provider.issuer, subject=claims.subject).first()


def _give_role(user: User, role: Role) -> None:
    if role != "admin" and people.is_last_admin(user):
        audit.record(SINGLE_SIGN_ON, "people", f"Kept {user} as an admin, only because they are the last")
    else:
        people.set_role(user.pk, role, SINGLE_SIGN_ON)
    user.refresh_from_db()


def _drop_password(user: User) -> None:
    """Take away what would let them in after the provider has removed them."""
    if user.has_usable_password():
        user.set_unusable_password()
        user.save(update_fields=["password"])
    Invitation.objects.filter(user=user).delete()
    factors.forget(user)


def _shut_out(user: User, why: str) -> None:
    """End all that would work for them without a sign-in. The provider can let them back in, so they stay a person."""
    audit.record(SINGLE_SIGN_ON, "people", why)
    _give_role(user, "viewer")
    people.revoke_made_by(user, SINGLE_SIGN_ON)  # also those of the last admin, who keeps the role
    Channel.objects.filter(user=user).delete()
    cookies.end_all(user)


def _join(provider: Provider, claims: Claims) -> User:
    if not (role := provider.role_for(claims.groups or [])):
        raise _kept_out(provider, claims)
    wanted = re.sub(r"[^\w.@+-]+", "-", User.normalize_username(claims.name)).strip("-")[:140] or "user"
    user = User.objects.create_user(people.free_name(wanted))
    people.assign(user, role)
    Identity.objects.create(user=user, issuer=provider.issuer, subject=claims.subject, groups=claims.groups or [])
    audit.record(
        str(user), "people", f"{user} joined as {role}, by single sign-on as {claims.subject} at {provider.issuer}"
    )
    revocation.announce()
    return user


def _come_back(identity: Identity, provider: Provider, claims: Claims) -> User | Refused:
    """Return the person, or a refusal to raise once what it changes has been committed."""
    if not (user := people.locked(identity.user.pk)).is_active:
        audit.record(SINGLE_SIGN_ON, "people", f"Refused {user}, who was removed")
        return Refused(403, "An admin has removed you from this Pilothouse. Ask them to let you back in.")
    Identity.objects.filter(pk=identity.pk).update(groups=claims.groups or [])
    _drop_password(user)  # which they may have set while single sign-on was off
    if role := provider.role_for(claims.groups or [], role_of(user)):
        _give_role(user, role)
        return user
    _shut_out(user, f"Refused and signed out {user}, who is in no group that has a role")
    return _kept_out(provider, claims)


def arrive(provider: Provider, claims: Claims) -> User:
    """The person who has just signed in at the provider."""
    try:
        with transaction.atomic():
            identity = _find(provider, claims)
            outcome = _come_back(identity, provider, claims) if identity else _join(provider, claims)
    except IntegrityError:
        raise Refused(409, "Another sign-in took that name or account just now. Try again.") from None
    if isinstance(outcome, Refused):
        raise outcome
    return outcome


def lapse_absent(now: datetime) -> None:
    """Shut out, once, whoever has stayed away too long. Somebody whom the provider has removed never comes back."""
    if not ((provider := rules.provider()) and provider.away_days):
        return
    since = now - timedelta(days=provider.away_days, hours=provider.hours)
    absent = Identity.objects.filter(issuer=provider.issuer, user__is_active=True, user__last_login__lt=since)
    due = absent.filter(Q(lapsed_at=None) | Q(lapsed_at__lt=F("user__last_login")))
    # The longest absent first, so that the last admin to stay one is the one who was here last.
    for user_id in list(due.order_by("user__last_login").values_list("user", flat=True)):
        with transaction.atomic():
            user = people.locked(user_id)
            if due.filter(user=user).update(lapsed_at=now):
                _shut_out(user, f"Shut out {user}, who has not signed in since {user.last_login:%Y-%m-%d}")


@transaction.atomic
def connect(user_id: int, provider: Provider, claims: Claims) -> User:
    """Have somebody who is signed in use that account at the provider from now on, in place of their password."""
    user = people.locked(user_id)
    # Somebody who signed in before connecting has become a second person, whom an admin removes.
    if (other := _find(provider, claims)) and other.user.is_active:
        remedy = "If that is you, have an admin remove that person, and connect again."
        raise Refused(409, f"That account at the provider belongs to {other.user} already. {remedy}")
    if not user.is_active or Identity.objects.filter(user=user, issuer=provider.issuer).exists():
        raise Refused(409, f"{user} was removed, or has connected another account.")
    if not (role := provider.role_for(claims.groups or [], role_of(user))):
        raise _kept_out(provider, claims)
    if other:
        other.delete()
    account = {"issuer": provider.issuer, "subject": claims.subject, "groups": claims.groups or []}
    Identity.objects.update_or_create(user=user, defaults=account)
    _drop_password(user)
    cookies.end_all(user)
    audit.record(str(user), "people", f"{user} now uses single sign-on, as {claims.subject} at {provider.issuer}")
    _give_role(user, role)
    return user
