"""Turns one row's request into a line for every row of its job, with slots where the row's values stood."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from pydantic import BaseModel

from agentcore.security.gate.allowances.drafts import Draft, MaskText
from agentcore.security.gate.allowances.lines import Limit, Line
from agentcore.security.gate.allowances.reading import Reading, SentField, same_lines
from agentcore.security.network.sites import origin_of

_SLOT = re.compile(r"\{\{row:([^{}/]+)\}\}")
_SHORTEST_INSIDE_PAGES_TEXT = 4
Values = Mapping[str, str]


@dataclass(frozen=True)
class RunningRow:
    id: str
    values: Values = field(repr=False)
    started: float = 0.0  # by the monotonic clock
    step: int = 0  # of its skill


class RowsOffer(BaseModel):
    """What "Approve all N rows" would allow each later row to send. `count` includes the row on the card."""

    row_id: str
    lines: list[Line]
    skill_step: int = 0
    count: int = 0


def _slot(name: str) -> str:
    return f"{{{{row:{name}}}}}"


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def _goes_by(name: str, sent: SentField) -> bool:
    return _letters(name) in (_letters(sent.name), _letters(sent.label))


def _holds(sent: SentField, value: str) -> bool:
    return value in (sent.value, sent.secret or sent.value)


def _with_slots_inside(sent: SentField, values: Values) -> str:
    """The field's text, with a slot for each value that stands in it as whole words."""
    shortest = 1 if sent.changed else _SHORTEST_INSIDE_PAGES_TEXT
    names = {value: name for name, value in values.items() if len(value) >= shortest}
    if not names:
        return sent.value
    any_value = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{any_value})(?!\w)", lambda found: _slot(names[found[0]]), sent.value)


def _spellings(sent: SentField, values: Values, reading: Reading) -> list[str]:
    """What the field may hold for another row. There are several where one row cannot tell which value it is."""
    equal = [name for name, value in values.items() if _holds(sent, value)]
    if named := [name for name in equal if _goes_by(name, sent)]:
        return [_slot(named[0])]
    others = [each for each in reading.fields if each is not sent]
    free = [name for name in equal if not any(_goes_by(name, each) and _holds(each, values[name]) for each in others)]
    if sent.changed and equal:
        return list(map(_slot, free or equal))
    if not equal:
        return [_with_slots_inside(sent, values)]
    if not sent.value:  # only a field of the form can be where an empty cell went
        return ["", *(map(_slot, free) if sent.label else ())]
    # A value that was typed into another field may stand here by chance, as a 1 often does.
    is_typed = all(any(each.changed and _holds(each, values[name]) for each in others) for name in equal)
    return [*map(_slot, equal), *([sent.value] if is_typed else [])]


def _address(url: str, values: Values, reading: Reading) -> str:
    def with_slot(segment: str) -> str:
        equal = [name for name, value in values.items() if value and value == unquote(segment)]
        untyped = [name for name in equal if not any(each.changed and _holds(each, values[name]) for each in fields)]
        if len(equal) > 1:
            untyped = untyped or [name for name in equal if not any(_goes_by(name, each) for each in fields)]
        is_chance = len(segment) < _SHORTEST_INSIDE_PAGES_TEXT
        return next(map(_slot, untyped or ([] if is_chance else equal)), segment)

    fields = reading.fields
    return origin_of(url) + "/".join(map(with_slot, urlsplit(url).path.split("/")))


def line_for_rows(draft: Draft, reading: Reading, values: Values, mask: MaskText) -> Line | None:
    """Make the line that each row may send once. None if a hidden value is neither the row's nor the page's."""
    values = {name: same_lines(value) for name, value in values.items()}
    by_name, limits = {each.name: each for each in reading.fields}, {}
    if any(_SLOT.search(text) for text in (draft.url, *(each.value for each in reading.fields))):
        return None
    try:
        for drafted in draft.fields:
            sent = by_name[drafted.name]
            spellings = [] if sent.varies and not sent.changed else _spellings(sent, values, reading)
            if drafted.masked:
                spellings = [each for each in spellings if _SLOT.fullmatch(each) or _is_plain(each, sent, mask)]
            if any(map(_SLOT.search, spellings)):
                limits[sent.name] = Limit(equals=spellings[0]) if len(spellings) == 1 else Limit(one_of=spellings)
        return draft.model_copy(update={"url": _address(draft.url, values, reading)}).line(1, limits)
    except ValueError:
        return None


def _is_plain(spelling: str, sent: SentField, mask: MaskText) -> bool:
    """Whether the slots have taken all that was hidden out of a masked value."""
    return not sent.kind and mask(sent.value) != sent.value and mask(spelling) == spelling


def filled_in(line: Line, values: Values) -> Line:
    """The line for one row. A slot that the row has no value for stays, and then matches nothing that it sends."""

    def fill(text: str, values: Values = values) -> str:
        return _SLOT.sub(lambda found: values.get(found[1], found[0]), text)

    def fill_limit(limit: Limit) -> Limit:
        equals, one_of = limit.equals and fill(limit.equals), limit.one_of and list(map(fill, limit.one_of))
        return limit.model_copy(update={"equals": equals, "one_of": one_of})

    url = fill(line.url, {name: quote(value, safe="") for name, value in values.items()})
    fields = {name: fill_limit(limit) for name, limit in line.fields.items()}
    return line.model_copy(update={"url": url, "fields": fields})
