"""Who may work in a session. Seeing one is not enough: it has a policy, logins and secrets that were chosen for it."""

import json
from typing import NamedTuple

from django.db import transaction

from agentcore.events import Notice
from agentcore.policies import is_looser
from agentcore.text import clean
from dashboard import bus
from dashboard.access import BUILT_IN_KEYS, Principal
from dashboard.lib import sql
from dashboard.lib.errors import Refused
from dashboard.models import Guest
from dashboard.models.vault import is_open_to
from dashboard.services import audit
from dashboard.services.records import log
from dashboard.services.vault import secrets

_TERMS = """
    SELECT s.owner, s.policy, s.write_origin, p.key, p.label, p.ceiling, p.owner, p.shared_with
    FROM dashboard_session s LEFT JOIN dashboard_profile p ON p.id = s.profile_id WHERE s.id = %s
"""


class _Terms(NamedTuple):
    owner: str
    policy: str
    write_origin: str
    profile_key: str | None
    profile: str | None
    profile_ceiling: str | None
    profile_owner: str
    shared_with: str  # as JSON


def check_policy(
    who: Principal, policy: str, write_origin: str = "", profile: str | None = None, profile_ceiling: str | None = None
) -> None:
    """Writes to a `write_origin` pass unasked, so on that origin `guarded` is as loose as `open`."""
    asked, wording = policy, f"The {policy} policy"
    if write_origin and policy == "guarded":
        asked, wording = "open", "Writing without asking to an origin counts as the open policy, which"
    for ceiling, whose in ((who.ceiling, "you may use"), (profile_ceiling, f"the profile {profile} may be used under")):
        if ceiling and is_looser(asked, than=ceiling):
            raise Refused(403, f"{wording} is looser than {whose}. The limit is {ceiling}, and an admin sets it.")


def _terms(session_id: str, who: Principal) -> _Terms:
    row = sql.first_row(_TERMS, clean(session_id))
    if row is None or not (who.sees_all or row[0] == who.key):
        raise Refused(404, "There is no such session.")
    return _Terms(*row)


def _check_logins(terms: _Terms, who: Principal) -> None:
    """Admins may step into any session. They could reset its owner's password anyway."""
    if who.is_admin or terms.profile_key is None or terms.profile_key.startswith("session:"):
        return
    if not is_open_to(who.key, terms.profile_owner, json.loads(terms.shared_with)):
        raise Refused(
            403,
            f"This session uses the profile “{terms.profile}”, which is not shared with you. "
            "Its owner can share it in Settings.",
        )


def check_work(session_id: str, who: Principal) -> _Terms:
    """Giving a session work is asking for its policy and its profile."""
    _check_logins(terms := _terms(session_id, who), who)
    check_policy(who, terms.policy, terms.write_origin, terms.profile, terms.profile_ceiling)
    return terms


def admit(session_id: str, who: Principal) -> None:
    """Before a message or a command. From then on the session types no secret that the caller could not use."""
    terms = check_work(session_id, who)
    if terms.owner != who.key and not (who.is_admin and terms.owner in BUILT_IN_KEYS):
        _add_guest(session_id, who)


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
    """A workspace can hold saved login state, so it goes with the profile."""
    who.require("run")
    _check_logins(_terms(session_id, who), who)


def may_see_logins(session_id: str, who: Principal) -> bool:
    """A command and its output can hold cookies and storage."""
    try:
        check_files(session_id, who)
    except Refused:
        return False
    return True


def check_take(session_id: str, who: Principal) -> None:
    """What is done by hand is not gated, and what is typed into an open page may be sent."""
    who.require("approve")
    who.require("run")
    terms = _terms(session_id, who)
    _check_logins(terms, who)
    if "read-only" in (who.ceiling, terms.profile_ceiling):
        whose = "Your limit" if who.ceiling == "read-only" else f"The limit of the profile {terms.profile}"
        raise Refused(403, f"{whose} is read-only, and what is done by hand is not gated.")


def check_owns(session_id: str, who: Principal) -> None:
    if _terms(session_id, who).owner != who.key and not who.is_admin:
        raise Refused(403, "Only whoever started this session, or an admin, can delete it.")
