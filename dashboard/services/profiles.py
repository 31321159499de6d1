"""Login state, encrypted."""

import json
import re

from django.db import transaction

from agentcore.browser.login_state import Login, merged
from agentcore.errors import Superseded
from dashboard import bus
from dashboard.access import Principal, Refused
from dashboard.models import Profile, Session

_NAME = re.compile(r"\w[\w .@-]{0,63}")


def named(name: str) -> Profile:
    if not _NAME.fullmatch(name):
        raise Refused(400, "A profile's name has up to 64 letters, digits, spaces, dots and hyphens.")
    return Profile.objects.get_or_create(key=f"name:{name}", defaults={"label": name})[0]


def own(who: Principal) -> Profile:
    return Profile.objects.get_or_create(key=f"own:{who.key}", defaults={"label": f"{who.name}’s own"})[0]


def private(session_id: str) -> Profile:
    return Profile.objects.create(key=f"session:{session_id}", label="this session only")


def lasting() -> list[Profile]:
    return list(Profile.objects.exclude(key__startswith="session:").order_by("key"))


def shared_names() -> list[str]:
    return list(Profile.objects.filter(key__startswith="name:").order_by("key").values_list("label", flat=True))


def sites_in(profile: Profile) -> list[str]:
    return sorted({json.loads(key)[1].split("://")[-1].lstrip(".") for key in profile.login})


def load(profile_id: int) -> Login:
    return dict(Profile.objects.get(pk=profile_id).login)


@transaction.atomic
def save(profile_id: int, session_id: str, epoch: int, changes: Login) -> None:
    if not Session.objects.filter(pk=session_id, epoch=epoch, profile=profile_id).exists():
        raise Superseded
    profile = Profile.objects.select_for_update().get(pk=profile_id)
    profile.login = merged(profile.login, changes)
    profile.save()
    bus.wake_worker("profile", [profile_id, session_id])


@transaction.atomic
def clear(profile_id: int, who: Principal) -> None:
    who.require("admin")
    Profile.objects.filter(pk=profile_id).update(login={})
    bus.wake_worker("profile", [profile_id, None])
