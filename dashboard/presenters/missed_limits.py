"""Says which limit of an allowance a card's request did not keep. The terminal uses it too, so it needs no Django."""

from agentcore.security.gate.allowances.lines import EXACT, plain_number
from agentcore.security.gate.allowances.matching import Outside
from agentcore.security.gate.cards import Question
from agentcore.text import shorten

_LONGEST_VALUE = 60


def _value_of(field: str, question: Question) -> str | None:
    """What the card shows for the field. None if its calls disagree, since any of them may be the one that missed."""
    drafted = {each.value for draft in question.drafts for each in draft.fields if each.name == field}
    shown = drafted or {each.value for request in question.requests for each in request.fields if each.name == field}
    return shown.pop() if len(shown) == 1 else None


def _with_value(outside: Outside, value: str) -> str:
    label, limit, number, title = outside.label, outside.limit, plain_number(value), f"“{outside.title}”"
    if outside.code == "total" and number is not None and outside.used is not None:
        total = EXACT.add(outside.used, number)
        return f"{label} {value} would bring the total to {total:f}, above {outside.most:f}, the limit of {title}."
    if outside.code != "value" or not limit:
        return ""
    if number is not None and limit.max is not None and number > limit.max:
        return f"{label} {value} is above {limit.max:f}, the limit of {title}."
    if number is not None and limit.least is not None and number < limit.least:
        return f"{label} {value} is below {limit.least:f}, the limit of {title}."
    sent = f"“{shorten(value, _LONGEST_VALUE)}”" if value else "empty"
    if number is None and (limit.min is not None or limit.max is not None):
        return f"{label} is {sent}, and {title} allows only a plain number, {limit}."
    return f"{label} is {sent}, and {title} allows only {shorten(str(limit), 200)}." if limit.equals else ""


def missed_limit(question: Question) -> str:
    if not (outside := question.outside):
        return ""
    value = _value_of(outside.field, question)
    return (value is not None and _with_value(outside, value)) or str(outside)


def plain_reason(question: Question) -> str:
    """The card's reason, without the limit, which is shown apart."""
    return question.reason.removesuffix(f" {question.outside}") if question.outside else question.reason
