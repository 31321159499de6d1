"""Reads the form under "Allow more like this" into the terms of an allowance."""

import re
from datetime import timedelta
from decimal import Decimal

from django.http import HttpRequest, QueryDict
from django.utils import timezone

from agentcore.security.gate.allowances.drafts import Draft
from agentcore.security.gate.allowances.lines import Limit, Line, Total, plain_number
from dashboard.lib import forms
from dashboard.lib.errors import Refused
from dashboard.presenters.allowance_form import FieldChoice, choices_for
from dashboard.services.allowances.grants import Terms

_MOST_REQUESTS = 1_000_000
_LONGEST_TEXT = 10**7
_MOST_OF_UNIT = {"hours": 24 * 3650, "days": 3650}


def _whole_number(text: str, label: str, least: int, most: int) -> int:
    if not (re.fullmatch(r"[0-9]{1,9}", text.strip()) and least <= int(text) <= most):
        raise Refused(400, f"{label}: must be a whole number from {least} to {most:,}")
    return int(text)


def _number(text: str, label: str) -> Decimal | None:
    """Read a number, or None if there is no text. Some phones offer only a decimal comma, but 1,000 is ambiguous."""
    text = re.sub(r",(?=[0-9]{1,2}$)", ".", text.strip())
    if (number := plain_number(text)) is None and text:
        raise Refused(400, f"{label}: must be a plain number, such as 10 or 2.5")
    return number


def _range(form: QueryDict, key: str, label: str) -> Limit:
    least = _number(form.get(f"{key}.min", ""), f"{label}, From")
    most = _number(form.get(f"{key}.max", ""), f"{label}, To")
    if least is None and most is None:
        raise Refused(400, f"{label}: fill in From, To or both")
    if least is not None and most is not None and least > most:
        raise Refused(400, f"{label}: From cannot be above To")
    return Limit(min=least, max=most)


def _list(form: QueryDict, key: str, label: str) -> Limit:
    values = [each.strip() for each in form.get(f"{key}.list", "").splitlines() if each.strip()]
    values += [""] if form.get(f"{key}.empty") else []
    return forms.validate(Limit, {"one_of": list(dict.fromkeys(values))}, one_of=f"{label}, Values")


def _limit(form: QueryDict, choice: FieldChoice) -> Limit:
    """Read a field's limit. A field that the form leaves out is fixed."""
    key, label = choice.key, choice.field.label
    match kind if (kind := form.get(f"{key}.kind", "fixed")) in choice.kinds else "":
        case "fixed" if choice.field.limit:
            return choice.field.limit
        case "range":
            return _range(form, key, label)
        case "list":
            return _list(form, key, label)
        case "length":
            most = _whole_number(form.get(f"{key}.length", ""), f"{label}, Most characters", 0, _LONGEST_TEXT)
            return Limit(max_length=most)
        case "unchanged":
            return Limit(unchanged=True)
        case "any":
            return Limit(any=True)
    raise Refused(400, f"{label}: choose what it may be")


def _total(form: QueryDict, number: int, choices: list[FieldChoice]) -> Total | None:
    if (most := _number(form.get(f"{number}.total", ""), "Total, At most")) is None:
        return None
    if not (chosen := next((each for each in choices if each.key == form.get(f"{number}.total_of")), None)):
        raise Refused(400, "Total of: choose a field")
    if most < 0:
        raise Refused(400, "Total, At most: cannot be negative")
    return Total(field=chosen.field.name, max=most)


def _line(form: QueryDict, number: int, draft: Draft, count: int) -> Line:
    choices = choices_for(number, draft)
    limits = {each.field.name: _limit(form, each) for each in choices}
    return draft.line(count, limits, _total(form, number, choices), any_id=bool(form.get(f"{number}.any_id")))


def terms_in(request: HttpRequest, drafts: list[Draft]) -> tuple[Terms, str]:
    """Read the terms, and how long they last in words."""
    form = request.POST
    count = _whole_number(form.get("count", ""), "How many", 1, _MOST_REQUESTS)
    lines = [_line(form, number, draft, count) for number, draft in enumerate(drafts)]
    if (unit := form.get("unit", "")) not in _MOST_OF_UNIT:
        raise Refused(400, "For how long: choose hours or days")
    length = _whole_number(form.get("lasts", ""), "For how long", 1, _MOST_OF_UNIT[unit])
    values = {"title": form.get("title", ""), "period": form.get("period", "all"), "lines": lines}
    expiry = {"expires_at": timezone.now() + timedelta(**{unit: length})}
    terms = forms.validate(Terms, values | expiry, title="Name of the allowance", period="Counted")
    return terms, f"{length:,} {unit if length > 1 else unit.removesuffix('s')}"
