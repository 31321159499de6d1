"""Grants and revokes allowances."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from django.db import transaction
from django.utils import timezone
from pydantic import AfterValidator, BaseModel, Field

from agentcore.security.gate.allowances.lines import MOST_LINES, Line
from agentcore.security.gate.allowances.ties import RowLine
from agentcore.security.gate.cards import Question
from agentcore.text import clean, map_strings, shorten
from dashboard.access import Principal
from dashboard.lib.errors import Refused
from dashboard.models import Allowance
from dashboard.models.allowances import default_expiry
from dashboard.services import audit, permissions
from dashboard.services.allowances import sharing

Period = Literal["all", "run", "day", "week"]
_LONGEST_TITLE = 200
_LAST_YEAR = 9000  # later ones overflow in some time zones


def _check_expiry(moment: datetime) -> datetime:
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if moment <= timezone.now():
        raise ValueError("must be in the future")
    if moment.year > _LAST_YEAR:
        raise ValueError("is too far in the future")
    return moment


class Terms(BaseModel, str_strip_whitespace=True, extra="forbid"):
    """What is allowed. A time without a zone is in UTC. With no title, it is named after its first line or its card."""

    title: str = Field("", max_length=_LONGEST_TITLE)
    period: Period = "all"
    lines: list[Line] = Field(min_length=1, max_length=MOST_LINES)
    expires_at: Annotated[datetime, AfterValidator(_check_expiry)] = Field(default_factory=default_expiry)


def _in_words(line: Line) -> str:
    limits = [f"{line.label(name)} {shorten(str(limit), 100)}" for name, limit in line.fields.items()]
    if isinstance(line, RowLine):
        limits += [f"{name} as the row and its page have it" for name in line.ties if name not in line.fields]
        limits += ["fields that no card showed, as the row and its page have them"] if line.recorded else []
    total = [f"{line.label(line.total.field)} {line.total.max:f} in total"] if line.total else []
    return f"{line.max_count} of {line}" + (f" with {', '.join([*total, *limits])}" if limits else "")


@transaction.atomic
def grant(terms: Terms, who: Principal, only_in: str | None = None, *, for_rows: int = 0) -> Allowance:
    """Store an allowance. `only_in` is the one session in which it holds, from now on."""
    who.require("approve")
    permissions.check_policy(who, "guarded")
    allowance = Allowance.objects.create(
        title=shorten(clean(terms.title) or str(terms.lines[0]), _LONGEST_TITLE),
        owner=who.key,
        granted_by=who.name,
        content=[map_strings(line.model_dump(mode="json"), clean) for line in terms.lines],
        period="row" if for_rows else terms.period,
        expires_at=terms.expires_at,
        only_in_id=only_in,
    )
    each = "" if terms.period == "all" else f", each {terms.period}"
    each = f", for each of {for_rows} more rows" if for_rows else each
    lines, until = shorten("; ".join(map(_in_words, terms.lines)), 4000), terms.expires_at.astimezone(UTC)
    summary = f"Granted the allowance “{allowance}” until {until:%Y-%m-%d %H:%M} UTC{each}: {lines}"
    audit.record(who, "rule", summary, only_in or "")
    return allowance


def check_on_card(terms: Terms, question: Question) -> None:
    for line in terms.lines:
        if not any(line.method == draft.method and line.is_for(draft.url) for draft in question.drafts):
            raise Refused(400, f"An allowance from this card cannot cover {line}, which is not on it.")


def grant_on_card(terms: Terms, question: Question, session_id: str, who: Principal) -> Allowance:
    """Allow more requests like those of a card, in its session."""
    check_on_card(terms, question)
    title = terms.title or shorten(question.action.title or question.action.summary, _LONGEST_TITLE)
    return grant(terms.model_copy(update={"title": title}), who, session_id)


def _revoke(allowance: Allowance, who: Principal, why: str = "") -> None:
    unrevoked = Allowance.objects.filter(pk=allowance.pk, revoked_at=None)
    if unrevoked.update(revoked_at=timezone.now(), revoked_by=who.name):
        audit.record(who, "rule", f"Revoked the allowance “{allowance}”{why}", allowance.only_in_id or "")


@transaction.atomic
def revoke(allowance_id: str, who: Principal) -> None:
    """Revoke an allowance, whoever granted it. Its row stays, with what it has used."""
    who.require("approve")
    _revoke(sharing.seen_by(who, allowance_id), who)


def revoke_all_from(key: str, who: Principal) -> None:
    """Revoke what a person or a token has granted, so that it does not come back if they do."""
    for allowance in Allowance.objects.filter(owner=key, revoked_at=None, expires_at__gt=timezone.now()).order_by("pk"):
        _revoke(allowance, who, f", since {allowance.granted_by} may no longer approve")
