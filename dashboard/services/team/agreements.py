"""Lets a further person agree to a stored known read, rule, allowance or release, so that it holds where two must."""

import hashlib
import json
import re
from typing import Literal

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from agentcore.security.gate.rules import Rule as RequestKind
from agentcore.text import clean
from dashboard.access import Principal
from dashboard.lib.errors import Refused, or_404
from dashboard.models import Allowance, KnownRead, Release, Rule, Skill
from dashboard.services import audit, voters
from dashboard.services.allowances import sharing
from dashboard.services.permits import grants

Kind = Literal["known_read", "rule", "allowance", "release"]
Permission = KnownRead | Rule | Allowance | Release
KINDS: dict[type[Permission], Kind] = {
    KnownRead: "known_read",
    Rule: "rule",
    Allowance: "allowance",
    Release: "release",
}


def _live(kind: Kind, who: Principal) -> QuerySet[Permission]:
    now = timezone.now()
    if kind == "allowance":
        return sharing.visible_to(who).filter(revoked_at=None, expires_at__gt=now)
    if kind == "release":
        return Release.objects.filter(pk__in=Skill.objects.values("active"), rules_until__gt=now)
    return who.without_private(grants.live_rules() if kind == "rule" else KnownRead.objects.all())


def addresses_of(permission: Permission) -> list[str]:
    """The addresses at which it allows something."""
    if isinstance(permission, Allowance):
        return [line.url for line in permission.lines]
    if isinstance(permission, Release):
        return [rule["origin"] for rule in permission.live_rules]
    # An operation names its server if that is not the page's.
    address = permission.operation.partition(" (")[0]
    return [permission.origin, address.replace("message to ", "message ws://").partition(" ")[2]]


def version_of(permission: Permission) -> str:
    """A digest of what can change in it, by which nobody agrees to more than they saw."""
    changing = [getattr(permission, name, None) for name in ("along_with", "expires_at", "only_in_id")]
    return hashlib.sha256(json.dumps(changing, default=str).encode()).hexdigest()[:16]


def _in_words(permission: Permission) -> str:
    if isinstance(permission, Release):
        rules = ", ".join(str(RequestKind(**rule)) for rule in permission.live_rules)
        return f"the rules of version {permission.version.number} of {permission.version.skill}: {rules}"
    if isinstance(permission, Allowance):
        return f"the allowance “{permission}”"
    return f"the {'rule' if isinstance(permission, Rule) else 'known read of'} {permission}"


@transaction.atomic
def agree(kind: Kind, permission_id: str, who: Principal, seen: str = "") -> list[voters.Voter]:
    """Add the caller's vote, and return those that count. `seen` is the version that they were shown, if any."""
    grants.check_may_grant(who)
    person, rows, key = voters.check_counts(who), _live(kind, who), clean(permission_id)
    found = rows.filter(pk=key) if kind != "rule" or re.fullmatch("[0-9]{1,18}", key) else rows.none()
    locked = rows.model._default_manager.select_for_update().filter(pk__in=found.values("pk"))
    permission = or_404(locked.first(), f"There is no such {kind.replace('_', ' ')}, or it has ended.")
    if seen and seen != version_of(permission):
        raise Refused(409, "It has changed since this page was loaded. Reload the page, and read it again.")
    earlier = voters.counted(permission.all_votes)
    if any(each.person.key == person.key for each in earlier):
        subject = "You have" if person.key == who.key else f"This token votes as {person.name}, who has"
        raise Refused(409, f"{subject} agreed to this already.")
    agreed = [*earlier, voters.Voter(person, who, voters.vote_of(who))]
    permission.votes = [each.vote for each in agreed]
    if isinstance(permission, KnownRead | Rule):
        grants.set_apart(permission)
    permission.save(update_fields=["votes", "key"] if hasattr(permission, "key") else ["votes"])
    beside = f", beside {voters.names_of(earlier)}," if earlier else ""
    session_id = getattr(permission, "session_id", None) or getattr(permission, "only_in_id", None) or ""
    audit.record(str(agreed[-1]), "rule", f"Agreed{beside} to {_in_words(permission)}", session_id)
    grants.wake_waiting()
    return agreed
