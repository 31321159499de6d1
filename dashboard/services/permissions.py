"""Who may work in a session. Seeing one is not enough, since it has its own policy, logins and secrets."""

import json

from django.db import transaction

from agentcore.events import Notice
from agentcore.policies import is_looser
from dashboard import bus
from dashboard.access import BUILT_IN_KEYS, Principal, SessionAccess
from dashboard.lib.errors import Refused
from dashboard.models import Guest
from dashboard.models.vault import is_open_to
from dashboard.services import audit, voters
from dashboard.services.records import log, visibility
from dashboard.services.vault import profiles, secrets

SANDBOX_DELETED = "This sandbox was deleted. Its trace is still there."


def check_policy(
    who: Principal, policy: str, write_origin: str = "", profile: str | None = None, profile_ceiling: str | None = None
) -> None:
    """Refuse a policy looser than the caller's or the profile's limit. `guarded` with a `write_origin` is `open`."""
    asked, wording = policy, f"The {policy} policy"
    if write_origin and policy == "guarded":
        asked, wording = "open", "Writing without asking to an origin counts as the open policy, which"
    for ceiling, whose in ((who.ceiling, "you may use"), (profile_ceiling, f"the profile {profile} may be used under")):
        if ceiling and is_looser(asked, than=ceiling):
            raise Refused(403, f"{wording} is looser than {whose}. The limit is {ceiling}, and an admin sets it.")


def _check_logins(access: SessionAccess, who: Principal) -> None:
    """Refuse a caller who may not use the session's profile. Admins pass: they could reset its owner's password."""
    if who.is_admin or access.profile_key is None or access.profile_key.startswith("session:"):
        return
    if not is_open_to(who.key, access.profile_owner, json.loads(access.shared_with)):
        problem = f"This session uses the profile “{access.profile}”, which is not shared with you."
        raise Refused(403, f"{problem} Its owner can share it in Settings.")


def _check_profile_exists(access: SessionAccess) -> None:
    if access.profile_key is None:
        raise Refused(404, SANDBOX_DELETED)
    if access.profile_key.startswith(profiles.DELETED):
        raise Refused(409, "This session's profile was deleted, so it takes no more work. Start a new session.")


def check_work(session_id: str, who: Principal) -> SessionAccess:
    """Refuse a caller who may not use the session's policy and profile."""
    access = visibility.check(who, session_id)
    _check_logins(access, who)
    _check_profile_exists(access)
    check_policy(who, access.policy, access.write_origin, access.profile, access.profile_ceiling)
    return access


def admit(session_id: str, who: Principal) -> None:
    """Check a caller before a message or a command. The session then types no secret that the caller could not use."""
    access = check_work(session_id, who)
    if access.owner == who.key:
        return
    if not (who.is_admin and access.owner in BUILT_IN_KEYS):
        _add_guest(session_id, who)
    elif who.key not in BUILT_IN_KEYS:
        voters.note_author(session_id, who.key)


def is_own_work(session_id: str, who: Principal) -> bool:
    """Admit a session's owner by what the guard has looked up, with no query. False for anybody else."""
    if not (who.addressed and (who.addressed.id, who.addressed.owner) == (session_id, who.key)):
        return False
    who.require("run")
    check_work(session_id, who)
    return True


def _typeable(session_id: str) -> set[str]:
    return {each.name for each in secrets.for_session(session_id) if not each.withheld}


@transaction.atomic
def _add_guest(session_id: str, who: Principal) -> None:
    if Guest.objects.filter(session_id=session_id, key=who.key).exists():
        return
    before = _typeable(session_id)
    Guest.objects.get_or_create(session_id=session_id, key=who.key)
    audit.record(who, "session", "Began to give work to somebody else's session", session_id)
    if before != _typeable(session_id):
        text = f"{who.name} has joined in, so this session no longer types secrets that are not shared with them."
        log.append(session_id, Notice(kind="info", text=text).model_dump())
        bus.wake_worker("secrets")


def check_files(session_id: str, who: Principal) -> None:
    """Refuse the workspace to a caller who may not use the profile, since it can hold saved login state."""
    who.require("run")
    _check_logins(visibility.check(who, session_id), who)


def admit_file(session_id: str, who: Principal) -> None:
    """Check a caller who puts a file into the workspace. The session may send it, so they become an author."""
    check_files(session_id, who)
    voters.note_author(session_id, who.key)


def may_see_logins(session_id: str, who: Principal) -> bool:
    """Whether the caller may see commands and their output, which can hold cookies and storage."""
    try:
        check_files(session_id, who)
    except Refused:
        return False
    return True


def check_take(session_id: str, who: Principal) -> None:
    """Refuse a take-over under a read-only limit: input by hand is not gated, and a page may send what is typed."""
    who.require("approve")
    who.require("run")
    access = visibility.check(who, session_id)
    _check_logins(access, who)
    _check_profile_exists(access)
    if "read-only" in (who.ceiling, access.profile_ceiling):
        whose = "Your limit" if who.ceiling == "read-only" else f"The limit of the profile {access.profile}"
        raise Refused(403, f"{whose} is read-only, and what is done by hand is not gated.")


def check_owns(session_id: str, who: Principal) -> None:
    if visibility.check(who, session_id).owner != who.key and not who.is_admin:
        raise Refused(403, "Only whoever started this session, or an admin, can delete it.")
