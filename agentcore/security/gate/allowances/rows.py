"""Turns one row's request into a line for every row of its job, with slots where the row's values stood."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from pydantic import BaseModel

from agentcore.security.gate.allowances.drafts import Draft, MaskField, MaskText, draft_of
from agentcore.security.gate.allowances.lines import MOST_FIELDS, Limit, Line
from agentcore.security.gate.allowances.reading import Reading, SentField, same_lines
from agentcore.security.gate.allowances.spellings import letters
from agentcore.security.gate.allowances.ties import PAGES_ID, RowLine, Source, Tie, sent_under, without
from agentcore.security.gate.allowances.trail import Trail
from agentcore.security.gate.allowances.tying import Tying, is_id, is_search
from agentcore.security.gate.calls import Call
from agentcore.security.gate.masking import mask_card_numbers
from agentcore.security.network.sites import origin_of

SLOT = re.compile(r"\{\{row:([^{}/]+)\}\}")
_SHORTEST_TELLING = 4
Values = Mapping[str, str]


@dataclass(frozen=True)
class RunningRow:
    id: str
    values: Values = field(repr=False)
    started: float = 0.0  # by the monotonic clock


class RowsOffer(BaseModel):
    """What "Approve all N rows" would allow each later row to send. `count` includes the row on the card."""

    row_id: str
    lines: list[RowLine]
    count: int = 0

    @property
    def follows_page(self) -> bool:
        return any(line.address or not all(tie.entered for tie in line.ties.values()) for line in self.lines)


def slot(name: str) -> str:
    return f"{{{{row:{name}}}}}"


def _goes_by(name: str, sent: SentField) -> bool:
    return letters(name) in (letters(sent.name), letters(sent.label))


def _holds(sent: SentField, value: str) -> bool:
    return value in (sent.value, sent.secret or sent.value)


def _with_slots_inside(sent: SentField, values: Values) -> str:
    """The field's text, with a slot for each value that stands in it as whole words."""
    shortest = 1 if sent.changed else _SHORTEST_TELLING
    names = {value: name for name, value in values.items() if len(value) >= shortest}
    if not names:
        return sent.value
    any_value = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{any_value})(?!\w)", lambda found: slot(names[found[0]]), sent.value)


def _spellings(sent: SentField, values: Values, reading: Reading) -> list[str]:
    """What the field may hold for another row. There are several where one row cannot tell which value it is."""
    equal = [name for name, value in values.items() if _holds(sent, value)]
    if named := [name for name in equal if _goes_by(name, sent)]:
        return [slot(named[0])]
    others = [each for each in reading.fields if each is not sent]
    free = [name for name in equal if not any(_goes_by(name, each) and _holds(each, values[name]) for each in others)]
    if sent.changed and equal:
        return list(map(slot, free or equal))
    if not equal:
        return [_with_slots_inside(sent, values)]
    if not sent.value:  # only a field of the form can be where an empty cell went
        return ["", *(map(slot, free) if sent.label else ())]
    # A value that was typed into another field may stand here by chance, as a 1 often does.
    is_typed = all(any(each.changed and _holds(each, values[name]) for each in others) for name in equal)
    return [*map(slot, equal), *([sent.value] if is_typed else [])]


def _address(url: str, values: Values, reading: Reading) -> str:
    def with_slot(segment: str) -> str:
        equal = [name for name, value in values.items() if value and value == unquote(segment)]
        untyped = [name for name in equal if not any(each.changed and _holds(each, values[name]) for each in fields)]
        if len(equal) > 1:
            untyped = untyped or [name for name in equal if not any(_goes_by(name, each) for each in fields)]
        is_chance = len(segment) < _SHORTEST_TELLING
        return next(map(slot, untyped or ([] if is_chance else equal)), segment)

    fields = reading.fields
    return origin_of(url) + "/".join(map(with_slot, urlsplit(url).path.split("/")))


def _limits(draft: Draft, reading: Reading, values: Values, mask: MaskText) -> dict[str, Limit]:
    """The limits of the fields that hold a value of the row as it was typed."""
    by_name, limits = {each.name: each for each in reading.fields}, {}
    for drafted in draft.fields:
        sent = by_name[drafted.name]
        spellings = [] if sent.varies and not sent.changed else _spellings(sent, values, reading)
        if drafted.masked:
            spellings = [each for each in spellings if SLOT.fullmatch(each) or _is_plain(each, sent, mask)]
        if any(map(SLOT.search, spellings)):
            limits[sent.name] = Limit(equals=spellings[0]) if len(spellings) == 1 else Limit(one_of=spellings)
    return limits


def _as_typed(ties: Mapping[str, Tie], reading: Reading, values: Values) -> dict[str, Limit]:
    """Limits for the tied fields that were sent as typed. With them, a row whose step was repaired is covered too."""
    limits = {}
    for name, tie in ties.items():
        texts, sent = list(tie.entered.values()), [each for each in reading.fields if each.name == name]
        if len(texts) == len(sent) == 1 and SLOT.fullmatch(texts[0]) and _holds(sent[0], _fill(texts[0], values)):
            limits[name] = Limit(equals=texts[0])
    return limits


def _masked(ties: Mapping[str, Tie], reading: Reading, mask_field: MaskField, mask: MaskText) -> dict[str, Tie]:
    """The ties as they may be stored. Raises `ValueError` if one would hold a hidden value."""
    for name, tie in ties.items():
        pairs = zip(tie.sources, sent_under(name, reading), strict=False)
        has_hidden = any(source.kind == "text" and mask_field(sent) != sent.value for source, sent in pairs)
        if has_hidden or any(mask(text) != text for text in (name, *(each.key for each in tie.sources))):
            raise ValueError(name)
    return {name: tie.model_copy(update={"label": mask(tie.label)}) for name, tie in ties.items()}


def _with_pages_ids(url: str, tying: Tying) -> tuple[str, dict[int, Source]]:
    path = urlsplit(url).path.split("/")
    found = ((at, None if SLOT.search(part) else tying.source_of_id(unquote(part))) for at, part in enumerate(path))
    sources = {at: source for at, source in found if source}
    return origin_of(url) + "/".join(PAGES_ID if at in sources else part for at, part in enumerate(path)), sources


def _is_untouched_card(sent: SentField) -> bool:
    is_card = sent.kind == "card" or mask_card_numbers(sent.value, sent.name) != sent.value
    return is_card and bool(sent.value) and not (sent.changed or sent.secret)


def _columns_in(url: str, limits: Mapping[str, Limit], ties: Mapping[str, Tie]) -> list[str]:
    """The columns whose values a request must have. What it repeats of a search says nothing of what was found."""
    texts = [limit.equals or "" for name, limit in limits.items() if not is_search(name)]
    return SLOT.findall(" ".join([url, *texts, *(text for tie in ties.values() for text in tie.entered.values())]))


def line_for_rows(reading: Reading, values: Values, mask_field: MaskField, mask: MaskText) -> RowLine | None:
    """Make the line that each row may send once. None if the request has a part that nothing accounts for."""
    values, page = {name: same_lines(value) for name, value in values.items()}, reading.page
    if any(
        SLOT.search(text) or PAGES_ID in text for text in (reading.call.url, *(each.value for each in reading.fields))
    ):
        return None
    if page and (page.course == "lost" or (page.led_by and page.course != "own")):
        return None
    tying = Tying(page, reading) if page and page.course == "own" else None
    ties = tying.ties() if tying else {}
    rest = without(set(ties), reading)
    if len(ties) > MOST_FIELDS or not (draft := draft_of(rest, mask_field, mask)):
        return None
    if any(_is_untouched_card(each) for each in rest.fields):
        return None  # a card's number cannot be stored, so another one would pass for it
    # A short value that was entered into this page stands elsewhere only by chance.
    entered = {name for tie in ties.values() for text in tie.entered.values() for name in SLOT.findall(text)}
    entered -= page.led_by if page else set()
    free = {name: value for name, value in values.items() if name not in entered or len(value) >= _SHORTEST_TELLING}
    url = _address(draft.url, free, reading)
    try:
        line = draft.model_copy(update={"url": url}).line(1, _limits(draft, rest, free, mask))
        about: dict[str, Any] = {"fields": line.fields | _as_typed(ties, reading, values)}
        if page and tying:
            about["url"], about["address"] = _with_pages_ids(url, tying)
            about |= {"ties": _masked(ties, reading, mask_field, mask), "is_led": bool(page.led_by)}
            about["record"] = tying.record(set(SLOT.findall(url)))
            about["unconfirmed"] = sorted(page.led_by - {*about["record"], *_columns_in(url, about["fields"], ties)})
        return RowLine(**dict(line) | about, step=page.step if page else 0)
    except ValueError:
        return None


def lines_for_later(shown: Sequence[RowLine], calls: Sequence[Call], trail: Trail) -> list[RowLine]:
    """Lines for the writes that the skill was recorded to send after those of the card."""
    writes = [(step, rule) for step, rule in trail.writes if step >= shown[0].step]
    own = [rule for step, rule in writes if step == shown[0].step]
    # The card's calls stand for its step's recorded writes, even where they have another record's address.
    matched = [at for at, rule in enumerate(own) if any(map(rule.covers, calls))]
    lines = []
    for step, rule in writes[max(len(calls), max(matched, default=0) + 1) if len(own) > len(calls) else len(own) :]:
        path = "/".join(PAGES_ID if part == "*" or is_id(part) else part for part in rule.path.split("/"))
        with contextlib.suppress(ValueError):  # a method that no line takes
            about = {"method": rule.method, "url": rule.origin + path, "operation": rule.operation or None}
            lines.append(RowLine(**about, max_count=1, step=step, is_led=True, recorded=rule))
    return lines


def numbered(lines: Sequence[RowLine]) -> list[RowLine]:
    kinds = [line.kind for line in lines]
    return [line.model_copy(update={"nth": kinds[:at].count(line.kind)}) for at, line in enumerate(lines)]


def _is_plain(spelling: str, sent: SentField, mask: MaskText) -> bool:
    """Whether the slots have taken all that was hidden out of a masked value."""
    return not sent.kind and mask(sent.value) != sent.value and mask(spelling) == spelling


def _fill(text: str, values: Values) -> str:
    return SLOT.sub(lambda found: values.get(found[1], found[0]), text)


def filled_in(line: Line, values: Values) -> Line:
    """The line for one row. A slot that the row has no value for stays, and then matches nothing that it sends."""

    def fill_limit(limit: Limit) -> Limit:
        equals = limit.equals and _fill(limit.equals, values)
        one_of = limit.one_of and [_fill(each, values) for each in limit.one_of]
        return limit.model_copy(update={"equals": equals, "one_of": one_of})

    url = _fill(line.url, {name: quote(value, safe="") for name, value in values.items()})
    fields = {name: fill_limit(limit) for name, limit in line.fields.items()}
    return line.model_copy(update={"url": url, "fields": fields})
