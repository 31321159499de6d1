"""A line for a job's rows. It ties fields of a request to the page's own, and checks those ties for each row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel

from agentcore.browser.reading.form_state import PageField
from agentcore.security.gate.allowances.lines import Line
from agentcore.security.gate.allowances.reading import Reading, SentField, same_lines
from agentcore.security.gate.allowances.spellings import Habit, is_number, is_respelt, letters, tidy
from agentcore.security.gate.allowances.trail import Entry, PageState, is_option
from agentcore.security.gate.rules import Rule
from agentcore.security.network.sites import origin_of

PAGES_ID = "{{page}}"  # in an address
_INDEX = re.compile(r"(?<=[-_.\[])(\d+|__prefix__)(?=$|[-_.\]])")
_YES, _NO = ("true", "1", "on"), ("false", "0", "off", "", "null")
TieCode = Literal["course", "record", "page", "unseen", "operation"]


class Source(BaseModel, frozen=True):
    """Where one value comes from: the field that a step set, a field by its name, a part of an address, or a text."""

    kind: Literal["step", "field", "address", "text"]
    key: str


class Tie(BaseModel, frozen=True):
    """Without `sources`, the request must hold just what the page's fields of that name do."""

    label: str = ""
    entered: dict[int, str] = {}  # by step, what it enters, with slots
    sources: list[Source] = []  # one for each value
    habit: Habit = ""


class RowLine(Line, frozen=True):
    """A field with both a tie and a limit may keep either. In a tie's name, `*` stands for a number in a formset."""

    step: int = 0
    nth: int = 0  # among its step's lines of the same kind
    is_led: bool = False  # a row's values lead to its page, so only the skill's own steps may have reached that
    ties: dict[str, Tie] = {}
    address: dict[int, Source] = {}  # for each `{{page}}`, by its place in the path
    record: dict[str, list[str]] = {}  # by column, the fields of which one must name it. "/2" is a place in the path
    unconfirmed: list[str] = []  # the columns that led to its page, and that no part of the request names
    recorded: Rule | None = None  # set if no request was shown: the write that its step sent when it was recorded

    @property
    def kind(self) -> tuple[object, ...]:
        """What a row's writes are counted by. Two lines may have different slots for one record's address."""
        return (
            self.step,
            self.method,
            origin_of(self.url),
            re.sub(r"\{\{[^{}]+\}\}|[^/]*\d[^/]*", "*", urlsplit(self.url).path),
        )

    def is_for(self, url: str) -> bool:
        own, other = self.url.split("/"), f"{origin_of(url)}{urlsplit(url).path or '/'}".split("/")
        if len(own) == len(other):
            own = [
                theirs.replace("*", "%2A") if ours == PAGES_ID else ours
                for ours, theirs in zip(own, other, strict=True)
            ]
        return Line.is_for(self.model_copy(update={"url": "/".join(own)}), url)


@dataclass(frozen=True)
class Broken:
    code: TieCode
    field: str = ""
    label: str = ""


def name_pattern(name: str) -> str:
    return _INDEX.sub("*", name)


def names_it(value: str, text: str) -> bool:
    """Whether a part of a request names the record that a row calls `value`, as "issue7" or "Ann_Lee" may."""
    if is_number(value) and is_number(text):
        return is_respelt(value, text)
    if value.strip().isdecimal():
        return re.fullmatch(r"[A-Za-z]*[-_]?0*(\d+)", text.strip()) is not None and int(value) == int(_digits(text))
    return letters(text) != "" and (letters(value) == letters(text) or is_respelt(value, text))


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _is(held: str, sent: SentField, habit: Habit) -> bool:
    return held == sent.secret != "" or is_respelt(held, sent.value, habit)


def shows_its_value(entry: Entry, habit: Habit, reading: Reading) -> bool:
    """Whether a field that a step set still shows what the step entered."""
    step, held = entry.step, entry.field.held
    wanted = [reading.revealed(each) for each in step.values or ()]
    if entry.field.kind != "text":
        return len(held) == len(wanted) and all(any(is_option(text, each) for each in held) for text in wanted)
    shown = held[0].value if held else ""
    return is_respelt(", ".join(wanted), shown, habit) if step.is_whole else all(tidy(w) in tidy(shown) for w in wanted)


def spells(field: PageField, sent: SentField, habit: Habit) -> bool:
    """Whether that is a way for a script to send what the field holds."""
    if field.kind == "box":
        return sent.value in ((*_YES, *field.values) if field.held else _NO)
    if len(field.held) != 1:
        return not field.held and sent.value in ("", "null", "[]")
    [held] = field.held
    if field.kind in ("list", "lists"):
        return sent.value in (held.value, held.label) or (not held.value and sent.value == "null")
    return _is(held.value, sent, habit) or (not tidy(held.value) and sent.value == "null")


def _is_all_of(fields: Sequence[PageField], sent: Sequence[SentField], habit: Habit) -> bool:
    """Whether just those fields' values are sent, in their order."""

    def is_sent(pairs: list[tuple[PageField, str]]) -> bool:
        return len(pairs) == len(sent) and all(
            field.name == each.name
            and (_is(value, each, habit) if field.kind == "text" else same_lines(value) == each.value)
            for (field, value), each in zip(pairs, sent, strict=True)
        )

    def all_it_lists(field: PageField) -> list[str]:
        # A list of what has been picked marks all its options only as its form is sent.
        return [each.value for each in field.offered] if field.kind == "lists" and not field.held else field.values

    as_it_stands = [(field, value) for field in fields for value in field.values]
    return is_sent(as_it_stands) or is_sent([(field, value) for field in fields for value in all_it_lists(field)])


def only_field(page: PageState, name: str) -> PageField | None:
    """The field that goes by that name or label, if no step set it. Of radio buttons, that is the chosen one."""
    found = [each for each in page.fields if name == (each.name or each.label) and (each.held or not each.is_radio)]
    return found[0] if len(found) == 1 and not (found[0].edited or page.entry_of(found[0])) else None


def _comes_from(source: Source, sent: SentField, tie: Tie, page: PageState, reading: Reading) -> bool:
    if source.kind == "text":
        return sent.value == source.key
    if source.kind == "address":
        return sent.value == page.address_parts.get(source.key)
    if source.kind == "field":
        return (field := only_field(page, source.key)) is not None and spells(field, sent, tie.habit)
    entry = next((each for each in page.entries if str(each.step.index) == source.key), None)
    if not (entry and tie.entered.get(entry.step.index) == entry.step.text):
        return False
    return shows_its_value(entry, tie.habit, reading) and spells(entry.field, sent, tie.habit)


def goes_under(name: str, key: str) -> bool:
    return name == key or ("*" in key and name_pattern(name) == key)


def sent_under(key: str, reading: Reading) -> list[SentField]:
    return [each for each in reading.fields if goes_under(each.name, key)]


def holds(key: str, tie: Tie, page: PageState, reading: Reading) -> bool:
    sent = sent_under(key, reading)
    if tie.sources:
        pairs = zip(tie.sources, sent, strict=False)
        return len(sent) == len(tie.sources) and all(_comes_from(*pair, tie, page, reading) for pair in pairs)
    fields = [each for each in page.fields_for(reading.call) if goes_under(each.name, key)]
    entries = [entry for each in fields if (entry := page.entry_of(each))]
    return (
        {each.step.index: each.step.text for each in entries} == tie.entered
        and not any(each.edited and not page.entry_of(each) and not each.is_radio for each in fields)
        and all(shows_its_value(each, tie.habit, reading) for each in entries)
        and _is_all_of(fields, sent, tie.habit)
    )


def parts_of(reading: Reading) -> list[tuple[str, str]]:
    """A request's fields, and the parts of its path by their places."""
    in_path = [(f"/{at}", unquote(part)) for at, part in enumerate(reading.call.path.split("/"))]
    return [*in_path, *((each.name, each.value) for each in reading.fields)]


def _other_record(line: RowLine, page: PageState, reading: Reading) -> Broken | None:
    parts = parts_of(reading)
    for at, source in line.address.items():
        if not _comes_from(source, SentField("", parts[at][1]), Tie(), page, reading):
            return Broken("record")
    for column, places in line.record.items():
        if not any(place in places and names_it(page.values.get(column, ""), text) for place, text in parts):
            return Broken("record")
    return None


def untied(line: RowLine, reading: Reading, row_id: str) -> tuple[Line, Reading] | Broken:
    """Check a line's ties. Returns what is left of the line and of the request, for the limits on values."""
    page = reading.page if reading.page and reading.page.row_id == row_id else None
    is_own = page is not None and page.course == "own"
    if (page and page.course == "lost") or (line.is_led and not is_own):
        return Broken("course")
    if page and (broken := _other_record(line, page, reading)):
        return broken
    kept = set()
    for key, tie in line.ties.items():
        if page and is_own and holds(key, tie, page, reading):
            kept.add(key)
        elif key not in line.fields:
            return Broken("page", key, tie.label) if is_own else Broken("course")
    limits = {name: limit for name, limit in line.fields.items() if name not in kept}
    return line.model_copy(update={"fields": limits}), without(kept, reading)


def without(keys: set[str], reading: Reading) -> Reading:
    rest = tuple(each for each in reading.fields if keys.isdisjoint((each.name, name_pattern(each.name))))
    return replace(reading, fields=rest)
