"""Shares a profile, a secret or an allowance with other people and tokens."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from agentcore.text import clean, shorten
from dashboard import bus
from dashboard.access import Principal, key_of
from dashboard.audiences import EVERYONE
from dashboard.lib.errors import Refused
from dashboard.models import Allowance, Owned, Profile, Secret, Session, Token
from dashboard.models.privacy import Audience
from dashboard.services import audit, principals
from dashboard.services.sessions import lifecycle, undecidable
from dashboard.services.team import revocation, tokens
from dashboard.services.vault import secrets

_MAY_BE_OPEN = timedelta(days=1)  # an older session takes no more work either, and has long been idle


class Directory:
    """The names of people and tokens, by key. `present` has those that something can be shared with."""

    def __init__(self) -> None:
        users = list(User.objects.order_by("username"))
        self._people = {key_of(user): str(user) for user in users if user.is_active}
        built_in = {each.key: each.name for each in tokens.BUILT_IN}
        live_tokens = {each.key: str(each) for each in principals.live_tokens().order_by("name")}
        self.present = {EVERYONE: "everyone", **self._people, **live_tokens, **built_in}
        gone = {key_of(user): str(user) for user in users} | {each.key: str(each) for each in Token.objects.all()}
        self._names = {"": "the admins", **gone, **self.present}

    def name(self, key: str) -> str:
        return self._names.get(key, "somebody who is gone")

    def keys_of(self, names: list[str]) -> list[str]:
        """The keys of the people and tokens with these names. A key may stand for its name."""
        found = [[key for key, name in self.present.items() if given in (key, name)] for given in names]
        for given, keys in zip(names, found, strict=True):
            if len(keys) != 1:
                raise Refused(400, f"shared_with: “{shorten(clean(given), 100)}” does not name one person or token.")
        return [key for (key,) in found]

    def audience(self, thing: Owned) -> str:
        return ", ".join(self.present[key] for key in thing.shared_with if key in self.present)

    def may_share(self, thing: Owned, who: Principal) -> bool:
        """Whether the caller owns it, or is an admin and its owner cannot sign in: a token, or a removed person."""
        return thing.owner == who.key or (who.is_admin and thing.owner not in self._people)


@transaction.atomic
def share(thing: Profile | Secret | Allowance, keys: list[str], who: Principal) -> None:
    """Share it with exactly these keys."""
    who.require("approve" if isinstance(thing, Allowance) else "run")
    if isinstance(thing, Allowance) and thing.only_in_id:
        raise Refused(409, "This allowance holds in one session only, so it cannot be shared.")
    directory = Directory()
    if not directory.may_share(thing, who):
        raise Refused(403, f"Only {directory.name(thing.owner)} can share this.")
    if not set(keys) <= set(directory.present):
        raise Refused(400, "One of those people or tokens is gone. Reload the page and choose again.")
    thing.shared_with = [EVERYONE] if EVERYONE in keys else sorted(set(keys) - {thing.owner})
    thing.save(update_fields=["shared_with"])
    names = directory.audience(thing) or "nobody"
    if isinstance(thing, Secret):
        secrets.check_name_is_free(thing)
        audit.record(who, "secret", f"Shared the secret {thing} with {names}")
        bus.wake_worker("secrets")
    elif isinstance(thing, Allowance):
        audit.record(who, "rule", f"Shared the allowance “{thing}” with {names}")
    else:
        audit.record(who, "profile", f"Shared the profile {thing} with {names}")
        _close_browsers_of_others(thing, who)
        if Audience.objects.filter(pk=thing.pk).update(keys=thing.members):
            announce_audiences()


def announce_audiences() -> None:
    """Act on a change in who sees private sessions. Call it in the change's transaction."""
    undecidable.warn_all()
    revocation.announce()


def _close_browsers_of_others(profile: Profile, who: Principal) -> None:
    """Close the sessions of those who lost the profile, since an open browser would keep its logins."""
    if EVERYONE not in profile.shared_with:
        others = Session.objects.filter(profile=profile).exclude(owner__in=[profile.owner, *profile.shared_with])
        recent = others.exclude(state="closed").filter(updated_at__gt=timezone.now() - _MAY_BE_OPEN)
        lifecycle.control_each(recent, who, "close")
