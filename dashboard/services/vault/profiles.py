"""Profiles: saved login state, encrypted."""

import json
import re

from django.db import transaction
from django.db.models import Exists, QuerySet

from agentcore.browser.login_state import Login, merged
from agentcore.errors import Superseded
from agentcore.text import clean, shorten
from dashboard import bus
from dashboard.access import Principal
from dashboard.lib.errors import Refused
from dashboard.models import Instruction, Profile, Session
from dashboard.services import audit

_NAME = re.compile(r"\w[\w .@-]{0,63}")
CLEARING = "clear"  # the instruction that closes a browser with the old login. Until it is done, nothing is saved
DELETED = "deleted:"  # how the key of a deleted profile begins
DELETED_MARK = " (deleted)"  # how its label ends. No name can, so stored options that have it start no session


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise Refused(400, "A profile's name has up to 64 letters, digits, spaces, dots and hyphens.")


@transaction.atomic
def named(name: str, who: Principal) -> Profile:
    """Get or create a named profile. Whoever uses a name first owns it."""
    who.require("run")
    if name.endswith(DELETED_MARK):
        raise Refused(409, f"The profile {shorten(clean(name.removesuffix(DELETED_MARK)), 200)} was deleted.")
    check_name(name)
    profile, is_new = Profile.objects.get_or_create(key=f"name:{name}", defaults={"label": name, "owner": who.key})
    if is_new:
        audit.record(who, "profile", f"Made the profile {name}")
    if not profile.is_open_to(who.key):
        raise Refused(403, f"The profile {name} is somebody else's, and is not shared with you.")
    return profile


def own(who: Principal) -> Profile:
    details = {"label": f"{who.name}’s own", "owner": who.key}
    return Profile.objects.get_or_create(key=f"own:{who.key}", defaults=details)[0]


def private(session_id: str) -> Profile:
    return Profile.objects.create(key=f"session:{session_id}", label="this session only")


def _lasting() -> QuerySet[Profile]:
    return Profile.objects.exclude(key__startswith="session:").exclude(key__startswith=DELETED).order_by("key")


def listed(who: Principal) -> list[Profile]:
    """The profiles that the caller sees. An admin sees all, but can use only those shared with them."""
    return [each for each in _lasting() if who.is_admin or each.is_open_to(who.key)]


def get(profile_id: int, who: Principal) -> Profile:
    profile = _lasting().defer("login").filter(pk=profile_id).first()
    if not (profile and (who.is_admin or profile.is_open_to(who.key))):
        raise Refused(404, "There is no such profile.")
    return profile


def names_for(who: Principal) -> list[str]:
    # SQLite uses the index for a range, and not for a prefix. Most rows are the profiles of single sessions.
    named_ones = _lasting().defer("login").filter(key__range=("name", "namf"), key__startswith="name:")
    return [each.label for each in named_ones if each.is_open_to(who.key)]


def sites_in(profile: Profile) -> list[str]:
    return sorted({json.loads(key)[1].split("://")[-1].lstrip(".") for key in profile.login})


@transaction.atomic
def load(profile_id: int) -> Login:
    """The login state. It waits for a clearing that is under way, which may not have seen this session."""
    if not (profile := Profile.objects.select_for_update(no_key=True).filter(pk=profile_id).first()):
        raise Superseded  # it went with its session
    return dict(profile.login)


@transaction.atomic
def save(profile_id: int, session_id: str, epoch: int, changes: Login) -> None:
    """Save a session's changes, unless its browser is from before the profile was cleared or deleted."""
    profile = Profile.objects.select_for_update(no_key=True).filter(pk=profile_id).first()
    clearing = Exists(Instruction.objects.filter(session_id=session_id, kind=CLEARING))
    session = Session.objects.filter(pk=session_id, epoch=epoch, profile=profile_id)
    is_outdated = session.values_list(clearing, flat=True).first()
    if profile is None or is_outdated is None:
        raise Superseded
    if is_outdated or profile.key.startswith(DELETED):
        return
    profile.login = merged(profile.login, changes)
    profile.save(update_fields=["login", "updated_at"])
    bus.wake_worker("profile", [profile_id, session_id])
