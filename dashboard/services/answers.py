"""An answer to a card: what it may ask for, and what two answers have in common."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError, model_validator

from agentcore.security.gate.cards import Question
from agentcore.security.gate.permits import Effect, Scope
from dashboard.access import Principal
from dashboard.lib.errors import Refused
from dashboard.services.allowances import grants as allowances
from dashboard.services.permits import grants

PERMIT_SCOPES: dict[Scope, str] = {  # from the narrowest
    "page": "on one page",
    "session": "for one session",
    "standing": f"everywhere for {grants.RULE_DAYS} days",
}


class Answer(BaseModel):
    """`scope` and `effect` say what is remembered of a yes. `any_field` widens a known read to its whole page.

    With `allowance`, a yes also allows more like it in the card's session. The scope `rows` covers a job's later rows.
    """

    decision: Literal["approve", "deny"]
    note: str = ""
    scope: Scope = "once"
    effect: Effect = "write"
    any_field: bool = False
    allowance: allowances.Terms | None = None

    @model_validator(mode="after")
    def _name_the_scope(self) -> Self:
        if self.allowance and self.scope == "once":
            self.scope = "allowance"
        if (self.scope == "allowance") != bool(self.allowance):
            raise ValueError("an allowance goes with the scope allowance, and with no other")
        return self


def check_scope(answer: Answer, question: Question, who: Principal) -> None:
    """Refuse an answer whose scope is wider than its card offers."""
    is_read = answer.effect == "read"
    if answer.any_field and not (is_read and question.may_widen):
        raise Refused(400, "Only a known read for typing, whose call names an operation, can cover any field.")
    if answer.scope == "once" and not is_read:
        return
    if is_read and answer.scope not in ("session", "standing"):
        raise Refused(400, "A known read needs the scope session or standing.")
    if is_read and not (answer.decision == "approve" and question.permits):
        raise Refused(400, "No known read can come of this decision.")
    if answer.scope == "action" and not (answer.decision == "approve" and question.may_cover_action):
        raise Refused(400, "This decision cannot cover the rest of an action.")
    if answer.scope == "allowance" and not (answer.decision == "approve" and question.drafts):
        raise Refused(400, "No allowance can come of this decision.")
    if answer.scope == "rows" and not (answer.decision == "approve" and question.rows):
        raise Refused(400, "This decision cannot cover other rows.")
    if answer.scope in PERMIT_SCOPES and not is_read and not (answer.decision == "approve" and question.rule):
        raise Refused(400, "No rule can come of this decision.")
    grants.check_may_grant(who)


def _common_terms(first: allowances.Terms, second: allowances.Terms) -> allowances.Terms | None:
    if (first.lines, first.period) != (second.lines, second.period):
        return None
    return first.model_copy(update={"expires_at": min(first.expires_at, second.expires_at)})


def in_common(first: Answer, second: Answer) -> Answer:
    """The widest yes that both have given. At the least, that is this card once."""
    once = Answer(decision="approve")
    if first.effect != second.effect:
        return once
    if first.scope in PERMIT_SCOPES and second.scope in PERMIT_SCOPES:
        scope = min(first.scope, second.scope, key=list(PERMIT_SCOPES).index)
        any_field = first.any_field and second.any_field
        return Answer(decision="approve", scope=scope, effect=first.effect, any_field=any_field)
    if first.allowance and second.allowance:
        return Answer(decision="approve", allowance=_common_terms(first.allowance, second.allowance))
    return Answer(decision="approve", scope=first.scope) if first.scope == second.scope else once


def stored(fields: dict[str, Any]) -> Answer:
    """Read a vote's answer. An allowance that has expired since leaves a yes to the card alone."""
    try:
        return Answer.model_validate(fields)
    except ValidationError:
        return Answer(decision="approve", note=fields.get("note", ""))


def beyond_the_card(answer: Answer) -> str:
    """In words, what a yes also allows."""
    if answer.effect == "read":
        where = "for this session" if answer.scope == "session" else "for every session"
        return f"a known read {where}" + (", for typing in any field of the page" if answer.any_field else "")
    if answer.scope in PERMIT_SCOPES:
        return f"a rule {PERMIT_SCOPES[answer.scope]}, with any values"
    wider = {"action": "the rest of this action", "allowance": "an allowance", "rows": "all the waiting rows"}
    return wider.get(answer.scope, "")
