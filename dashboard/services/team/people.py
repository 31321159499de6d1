"""People, their roles and their invitations."""

import itertools
import secrets
from datetime import timedelta

from django.contrib.auth.forms import BaseUserCreationForm, SetPasswordForm
from django.contrib.auth.models import Group, User
from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from agentcore.text import clean, shorten
from dashboard.access import Principal, Role, key_of, person, role_of
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Channel, Invitation, LoginLink
from dashboard.services import audit, principals
from dashboard.services.team import revocation, tokens
from dashboard.services.team.sign_in import rules

INVITATION_DAYS = 7
RESET_DAYS = 1
_INVALID_LINK = "This link was used already, was withdrawn or has expired. Ask an admin for a new one."


def everybody() -> list[tuple[User, Role]]:
    users = User.objects.prefetch_related("groups").order_by("-is_active", "username")
    return [(user, role_of(user)) for user in users]


def admins() -> QuerySet[User]:
    is_admin = Q(is_superuser=True) | Q(groups__name="admin")
    return User.objects.filter(is_admin, is_active=True).distinct().order_by("pk")


def is_last_admin(user: User) -> bool:
    return user.is_active and role_of(user) == "admin" and not admins().exclude(pk=user.pk).exists()


def is_taken(name: str) -> bool:
    reserved = {"nobody", "everyone", "pilothouse", *(each.name.lower() for each in tokens.BUILT_IN)}
    return name.lower() in reserved or User.objects.filter(username__iexact=name).exists()


def free_name(wanted: str) -> str:
    """That name, or else the first of `name-2`, `name-3` and so on that nobody has."""
    names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not is_taken(name))


def assign(user: User, role: Role) -> None:
    user.groups.remove(*Group.objects.filter(name__in=("viewer", "operator", "admin")))
    user.groups.add(Group.objects.get_or_create(name=role)[0])
    user.is_superuser = role == "admin"
    user.save(update_fields=["is_superuser"])


def _get(user_id: int) -> User:
    return or_404(User.objects.filter(pk=user_id).first(), "There is no such person.")


def locked(user_id: int) -> User:
    """Get a user after locking all users, so that two admins cannot remove each other at once."""
    list(User.objects.select_for_update(no_key=True).order_by("pk").values_list("pk"))
    return _get(user_id)


def revoke_made_by(user: User, who: Principal) -> None:
    """Revoke the tokens and links that an admin made, which would let them back in."""
    Invitation.objects.filter(made_by=user).delete()
    for token in principals.live_tokens().filter(made_by=user):
        tokens.revoke(token, who)


def _revoke_admin(user: User, who: Principal) -> None:
    if is_last_admin(user):
        raise Refused(409, f"{user} is the last admin. Make somebody else an admin first.")
    revoke_made_by(user, who)


@transaction.atomic
def set_role(user_id: int, role: Role, who: Principal) -> User:
    who.require("admin")
    user = locked(user_id)
    if (before := role_of(user)) == role:
        return user
    if before == "admin":
        _revoke_admin(user, who)
    assign(user, role)
    audit.record(who, "people", f"Changed {user} from {before} to {role}")
    if role == "viewer":
        revocation.cut_off(key_of(user), who)
    revocation.announce()
    return user


@transaction.atomic
def remove(user_id: int, who: Principal) -> User:
    """Deactivate a user. The row stays for the audit record. Removing the password invalidates their cookies."""
    who.require("admin")
    if not (user := locked(user_id)).is_active:
        return user
    _revoke_admin(user, who)
    user.is_active = False
    user.set_unusable_password()
    user.save()
    Invitation.objects.filter(user=user).delete()
    LoginLink.objects.filter(user=user).delete()
    Channel.objects.filter(user=user).delete()
    audit.record(who, "people", f"Removed {user}")
    revocation.cut_off(key_of(user), who)
    return user


@transaction.atomic
def restore(user_id: int, who: Principal) -> User:
    """Let a removed person back in by single sign-on. Somebody with a password comes back by `invite_back`."""
    who.require("admin")
    if not rules.identity_of(user := locked(user_id)):
        raise Refused(409, f"{user} does not use single sign-on. Invite them back instead.")
    if User.objects.filter(pk=user.pk, is_active=False).update(is_active=True):
        audit.record(who, "people", f"Let {user} back in, by single sign-on")
        revocation.announce()
    return user


def invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now()).order_by("pk")


def _link(maker: User, days: int, **columns: object) -> str:
    code, expires_at = secrets.token_urlsafe(24), timezone.now() + timedelta(days=days)
    Invitation.objects.filter(expires_at__lte=timezone.now()).delete()
    Invitation.objects.create(digest=tokens.digest(code), made_by=maker, expires_at=expires_at, **columns)
    return reverse("join", args=[code])


@transaction.atomic
def invite(role: Role, note: str, maker: User) -> str:
    """Make a link that lets one new person in, and return its path."""
    (who := person(maker)).require("admin")
    rules.check_password_allowed()
    note = shorten(clean(note.strip()), 150)
    audit.record(who, "people", f"Invited {note or 'somebody'} as {role}")
    return _link(maker, INVITATION_DAYS, role=role, note=note)


@transaction.atomic
def invite_back(user_id: int, maker: User) -> tuple[User, str]:
    """Make a link that sets a new password, for somebody who forgot theirs or was removed."""
    (who := person(maker)).require("admin")
    rules.check_password_allowed(user := _get(user_id))
    Invitation.objects.filter(user=user).delete()
    audit.record(who, "people", f"Made a link for {user} to {'set a password' if user.is_active else 'come back'}")
    return user, _link(maker, RESET_DAYS, role=role_of(user), user=user)


@transaction.atomic
def withdraw(invitation_id: int, who: Principal) -> None:
    who.require("admin")
    if invitation := Invitation.objects.filter(pk=invitation_id).first():
        audit.record(who, "people", f"Withdrew the link for {invitation}")
        invitation.delete()


def invitation_for(code: str) -> Invitation:
    if not (invitation := invitations().filter(digest=tokens.digest(code)).first()):
        raise Refused(403, _INVALID_LINK)
    rules.check_password_allowed(invitation.user)
    return invitation


@transaction.atomic
def accept(invitation: Invitation, form: "BaseUserCreationForm[User] | SetPasswordForm[User]") -> User:
    """Use up an invitation and save its user. Of two who use it at once, the one who deletes its row wins."""
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise Refused(403, _INVALID_LINK)
    user = form.save(commit=False)
    returning, user.is_active = not user.is_active, True
    try:
        user.save(update_fields=["password", "is_active"] if invitation.user else None)
    except IntegrityError:
        raise Refused(409, "Somebody took that name just now. Go back and choose another.") from None
    if invitation.user is None:
        assign(user, invitation.role)  # type: ignore[arg-type]
    change = f"joined as {role_of(user)}" if returning or invitation.user is None else "set a new password"
    audit.record(str(user), "people", f"{user} {change}, by a link from {invitation.made_by}")
    revocation.announce()
    return user
