"""Grants, lists and revokes known reads and rules."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from agentcore.security.gate.permits import MOST_COMPANIONS, Permit, Permits, UnboundRule
from agentcore.security.gate.rules import Rule as RequestKind
from agentcore.text import clean
from dashboard import bus
from dashboard.access import Principal
from dashboard.lib.errors import or_404
from dashboard.models import Approval, KnownRead, Rule
from dashboard.models.votes import Vote
from dashboard.services import audit, permissions, voters

RULE_DAYS = 30
Stored = TypeVar("Stored", KnownRead, Rule)


def check_may_grant(who: Principal) -> None:
    """Require approval rights and at least `guarded`, since a permit also applies in other people's sessions."""
    who.require("approve")
    permissions.check_policy(who, "guarded")


def _key(session_id: str | None, *covered: object) -> str:
    return hashlib.sha256(json.dumps([session_id, *covered], sort_keys=True).encode()).hexdigest()


def _store(
    model: type[Stored], key: str, fields: dict[str, Any], who: Principal, jointly: Sequence[Vote] = ()
) -> tuple[Stored, bool]:
    """Create a permit, or renew the same one and add its companion calls. Return the row and whether it is new.

    What people grant `jointly` has a row of its own, so that nothing is added to it that they have not all seen.
    """
    if jointly:
        key = _key(key, fields.get("along_with"), sorted(each["key"] for each in jointly))
    votes = list(jointly) or [voters.vote_of(who)]
    row: Stored
    defaults = fields | {"granted_by": who.name, "votes": votes}
    row, is_new = model.objects.select_for_update().get_or_create(key=key, defaults=defaults)
    if not is_new:
        known: list[Any] = row.along_with
        more: list[Any] = [each for each in fields.get("along_with", []) if each not in known]
        row.along_with = [*known, *more][-MOST_COMPANIONS:]
        if isinstance(row, Rule) and fields["expires_at"] > row.expires_at:
            row.expires_at, row.granted_by, row.votes = fields["expires_at"], who.name, votes
        elif more or not row.votes:
            row.votes = votes
        row.save()
    return row, is_new


def _store_bound(
    model: type[Stored],
    permit: Permit,
    session_id: str | None,
    who: Principal,
    jointly: Sequence[Vote],
    **more: datetime,
) -> tuple[Stored, bool]:
    fields = permit.model_dump(mode="json", exclude={"id"})
    key = _key(session_id, fields["origin"], fields["control"], fields["gesture"], fields["operation"])
    return _store(model, key, fields | {"session_id": session_id, **more}, who, jointly)


def set_apart(row: KnownRead | Rule) -> None:
    """Give a permit that a second person has agreed to a key of its own, so that no later grant widens it."""
    row.key = _key(row.key, row.pk)


def grant_read(
    permit: Permit, session_id: str | None, who: Principal, *, jointly: Sequence[Vote] = ()
) -> tuple[KnownRead, bool]:
    """Store a known read. Return the row and whether it is new."""
    return _store_bound(KnownRead, permit, session_id, who, jointly)


def grant_rule(
    rule: Permit | RequestKind,
    session_id: str | None,
    who: Principal,
    until: datetime | None = None,
    *,
    jointly: Sequence[Vote] = (),
) -> bool:
    """Store a rule for at most RULE_DAYS. Return whether it is new."""
    longest = timezone.now() + timedelta(days=RULE_DAYS)
    expires_at = min(until or longest, longest)
    if isinstance(rule, Permit):
        return _store_bound(Rule, rule, session_id, who, jointly, expires_at=expires_at)[1]
    key = _key(session_id, rule.origin, rule.method, rule.path, rule.operation)
    return _store(Rule, key, rule.model_dump() | {"session_id": session_id, "expires_at": expires_at}, who)[1]


def wake_waiting() -> None:
    """Wake every session with a pending approval, to see whether a new permit covers it."""
    for session_id in set(Approval.objects.filter(status="pending").values_list("session_id", flat=True)):
        bus.wake(bus.events_of(session_id))


def live_rules() -> QuerySet[Rule]:
    return Rule.objects.filter(expires_at__gt=timezone.now())


def for_session(session_id: str, origins: Iterable[str]) -> Permits:
    holds, here = Q(session=None) | Q(session_id=session_id), Q(origin__in=list(origins))
    rules = list(live_rules().filter(holds, here | ~Q(method="")))
    backing = voters.InSession(session_id).backing

    def bound(row: KnownRead | Rule) -> Permit:
        return row.permit.model_copy(update={"backing": backing(row.votes), "granted_by": row.granted_by})

    return Permits(
        reads=tuple(map(bound, KnownRead.objects.filter(holds, here))),
        rules=tuple(bound(row) for row in rules if not row.method),
        unbound=tuple(
            UnboundRule(str(row.pk), row.request, backing=backing(row.votes), granted_by=row.granted_by)
            for row in rules
            if row.method
        ),
    )


@transaction.atomic
def revoke_read(read_id: str, who: Principal) -> None:
    who.require("approve")
    found = who.without_private(KnownRead.objects.filter(pk=clean(read_id))).first()
    read = or_404(found, "There is no such known read. It may have been revoked already.")
    audit.record(who, "rule", f"Revoked the known read of {read}", read.session_id or "")
    read.delete()


@transaction.atomic
def revoke_rule(rule_id: int, who: Principal) -> None:
    who.require("approve")
    if rule := who.without_private(Rule.objects.filter(pk=rule_id)).first():
        audit.record(who, "rule", f"Revoked the rule {rule}", rule.session_id or "")
        rule.delete()
