"""Exports known reads and rules as JSON, and imports such a list."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from django.db import transaction
from django.utils import timezone
from pydantic import AwareDatetime, BaseModel, Field, ValidationError, field_validator, model_validator

from agentcore.security.gate.permits import Permit
from agentcore.security.gate.rules import Rule as RequestKind
from agentcore.security.network.sites import origin_of
from agentcore.text import clean, map_strings
from dashboard import models
from dashboard.access import Principal
from dashboard.lib import json_input
from dashboard.lib.errors import Refused
from dashboard.models import KnownRead, Rule, Session
from dashboard.services import audit
from dashboard.services.permits import grants

MOST_ITEMS = 5000
LARGEST_FILE = 10 * 2**20


class _Item(Permit, frozen=True):
    id: Any = ""
    backing: Any = Field(None, exclude=True)  # a file cannot vouch for itself
    session_id: str | None = None

    @field_validator("origin")
    @classmethod
    def _is_an_origin(cls, origin: str) -> str:
        if not origin.lower().startswith("http") or not origin_of(origin):
            raise ValueError("must be an origin, such as https://crm.example")
        return origin_of(origin)

    @model_validator(mode="after")
    def _widens_only_an_operation(self) -> Self:
        if self.control and self.control.name is None and " (" not in self.operation:
            raise ValueError("a call that names no operation cannot be allowed for any field")
        return self

    @property
    def permit(self) -> Permit:
        return Permit(**self.model_dump(exclude={"id", "session_id"}))


class _BoundRule(_Item, frozen=True):
    expires_at: AwareDatetime


class _UnboundRule(RequestKind, frozen=True):
    origin: str = Field(min_length=1, max_length=300)
    method: str = Field(min_length=1, max_length=10)
    expires_at: AwareDatetime


class _List(BaseModel):
    items: list[_Item]
    rules: list[_BoundRule] = []
    unbound_rules: list[_UnboundRule] = []


@dataclass
class Imported:
    reads: list[KnownRead]
    added: int = 0
    known: int = 0  # were stored already
    left_out: int = 0  # expired, or for a session that is not here


def as_item(row: models.Permit) -> dict[str, Any]:
    about: dict[str, Any] = {
        "by": row.granted_by,
        "created_at": row.created_at,
        "uses": row.uses,
        "used_at": row.used_at,
    }
    about["agreed_by"] = [each["name"] for each in row.votes]
    return row.permit.model_dump(mode="json") | about | {"session_id": row.session_id}


def export(origin: str = "") -> dict[str, Any]:
    """The permits that apply to every session, for one origin or for all."""
    chosen: dict[str, Any] = {"session": None} | ({"origin": clean(origin)} if origin else {})
    rules: list[Rule] = list(grants.live_rules().filter(**chosen).order_by("created_at"))
    return {
        "items": list(map(as_item, KnownRead.objects.filter(**chosen).order_by("created_at"))),
        "rules": [as_item(row) | {"expires_at": row.expires_at} for row in rules if not row.method],
        "unbound_rules": [row.request.model_dump() | {"expires_at": row.expires_at} for row in rules if row.method],
    }


def _read(content: bytes) -> _List:
    if len(content) > LARGEST_FILE:
        raise Refused(413, f"The list is larger than the limit of {LARGEST_FILE // 2**20} MB.")
    try:
        document = json_input.read(content)
    except ValueError as error:
        raise Refused(400, f"The list is not JSON, as an export is: {error}") from None
    document = {"items": document} if isinstance(document, list) else document
    if not isinstance(document, dict) or "items" not in document:
        raise Refused(400, "This is no list of known reads. An export has them under “items”.")
    if sum(len(each) for each in document.values() if isinstance(each, list)) > MOST_ITEMS:
        raise Refused(413, f"A list may have {MOST_ITEMS:,} entries.")
    try:
        return _List.model_validate(map_strings(document, clean))
    except ValidationError as error:
        problem = error.errors()[0]
        section, *place = problem["loc"]
        number = f"Entry {int(place[0]) + 1} of " if place else ""
        field = f", {'.'.join(map(str, place[1:]))}" if place[1:] else ""
        cause = problem["msg"].removeprefix("Value error, ")
        raise Refused(400, f"{number}“{section}”{field}: {cause}. Nothing was imported.") from None


def _content(row: KnownRead | Rule) -> tuple[str | None, Permit | RequestKind]:
    """What a permit covers. One that two people agreed to has a key of its own, so it is recognised by this."""
    return row.session_id, row.request if isinstance(row, Rule) and row.method else row.permit.model_copy(
        update={"id": ""}
    )


@transaction.atomic
def import_file(content: bytes, who: Principal) -> Imported:
    """Import the whole list, or nothing if it is invalid. Existing permits stay."""
    grants.check_may_grant(who)
    given, result, news = _read(content), Imported([]), []
    named = {each.session_id for each in (*given.items, *given.rules) if each.session_id}
    sessions = {None, *Session.objects.filter(pk__in=named).values_list("pk", flat=True)}
    joint_reads = {_content(row): row for row in KnownRead.objects.filter(votes__1__isnull=False)}
    joint_rules = {_content(row): row.expires_at for row in grants.live_rules().filter(votes__1__isnull=False)}

    def import_rule(rule: Permit | RequestKind, session_id: str | None, until: datetime) -> bool:
        is_here = until <= joint_rules.get((session_id, rule), now)
        return not is_here and grants.grant_rule(rule, session_id, who, until)

    now = timezone.now()
    for item in given.items:
        if item.session_id not in sessions:
            continue
        if joint := joint_reads.get((item.session_id, item.permit)):
            result.reads.append(joint)
            news.append(False)
        else:
            row, is_new = grants.grant_read(item.permit, item.session_id, who)
            result.reads.append(row)
            news.append(is_new)
    for rule in given.rules:
        if rule.session_id in sessions and rule.expires_at > now:
            news.append(import_rule(rule.permit, rule.session_id, rule.expires_at))
    for unbound in given.unbound_rules:
        if unbound.expires_at > now:
            news.append(import_rule(RequestKind(**unbound.model_dump()), None, unbound.expires_at))
    result.added, result.known = news.count(True), news.count(False)
    result.left_out = len(given.items) + len(given.rules) + len(given.unbound_rules) - len(news)
    if news:
        sites = sorted({each.origin for group in (given.items, given.rules, given.unbound_rules) for each in group})
        audit.record(who, "rule", f"Imported {len(news)} known reads and rules for {', '.join(sites[:20])}")
        grants.wake_waiting()
    return result
