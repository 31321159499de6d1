"""Finds where each part of a row's request stands on its page, for ties.py to look there for the other rows."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from agentcore.browser.reading.form_state import PageField
from agentcore.security.gate.allowances.fleeting import is_fleeting
from agentcore.security.gate.allowances.lines import Limit
from agentcore.security.gate.allowances.reading import Reading, SentField, last_part
from agentcore.security.gate.allowances.spellings import HABITS, habits_that_fit, is_number, is_respelt, letters
from agentcore.security.gate.allowances.ties import (
    PAGES_ID,
    Broken,
    RowLine,
    Source,
    Tie,
    goes_under,
    holds,
    name_pattern,
    names_it,
    only_field,
    parts_of,
    sent_under,
    spells,
    without,
)
from agentcore.security.gate.allowances.trail import Entry, PageState
from agentcore.security.gate.rules import Rule

_ID = re.compile(r"(?!v\d+$).*\d.*")
_OPTION_CODE = re.compile(r"\d+|[A-Z]{1,3}|on|true|false")  # what a form may send for a word that was chosen
_ID_NAME = re.compile(r"(?i:^|[\W_])(?i:id|pk|key|uuid)$|[a-z]I[dD]$")
_SEARCH_NAME = re.compile(r"^[qs]$|search|query|filter|keyword|^terms?$|^find$|lookup", re.IGNORECASE)


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def is_search(name: str) -> bool:
    return bool(_SEARCH_NAME.search(name))


class Tying:
    """With `is_loose`, whatever the page holds may differ by row, even if no value of the row led to that page."""

    def __init__(self, page: PageState, reading: Reading, *, is_loose: bool = False) -> None:
        self._page = page
        self._reading = reading
        self._is_loose = is_loose or bool(page.led_by)
        self._fields = page.fields_for(reading.call)

    def ties(self) -> dict[str, Tie]:
        """Tie all that may differ by row. What is left out stays as it was sent."""
        sent = [each.name for each in self._reading.fields if not (each.is_token or self._is_operation(each))]
        left_out = {each.name for each in self._reading.fields}.difference(sent)
        names = [*sent, *(each.name for each in self._fields if each.name not in left_out)]
        found: dict[str, Tie] = {}
        for key in dict.fromkeys(map(name_pattern, names) if self._is_loose else ()):
            if "*" in key and (tie := self._by_name(key)):
                found[key] = tie
        for name in dict.fromkeys(names):
            if name_pattern(name) not in found and (
                tie := self._as_a_copy(name) or self._by_name(name) or self._by_value(name)
            ):
                found[name] = tie
        return found

    def _is_operation(self, sent: SentField) -> bool:
        """Whether the field says what the request does, and no step chose that. A row's button may hold its id."""
        is_entered = any(each.field.name == sent.name for each in self._page.entries)
        return f"{sent.name}={sent.value}" in self._reading.call.names and not (is_entered or is_id(sent.value))

    def _may_differ(self, field: PageField) -> bool:
        """Whether a field that no step set may be another for each row. On one page for all, a price may not."""
        is_filled_later = not self._page.came_with_the_page(field)
        return self._is_loose or is_filled_later or is_fleeting(field, self._reading.call.sent_at)

    def _fitted(self, key: str, label: str, entries: Sequence[Entry], sources: Sequence[Source] = ()) -> Tie | None:
        entered = {each.step.index: each.step.text for each in entries}
        ties = {habit: Tie(label=label, entered=entered, sources=list(sources), habit=habit) for habit in HABITS}
        habit = habits_that_fit({habit: holds(key, tie, self._page, self._reading) for habit, tie in ties.items()})
        return None if habit is None else ties[habit]

    def _by_name(self, key: str) -> Tie | None:
        fields = [each for each in self._fields if goes_under(each.name, key)]
        entries = [entry for each in fields if (entry := self._page.entry_of(each))]
        if not (entries or any(map(self._may_differ, fields))):
            return None
        labels = [each.field.label for each in entries] or [each.label for each in fields]
        # The label of a field that the row chose, or of one of several, is not that of other rows.
        is_one = len(set(labels)) == 1 and not any(each.step.chooses_by for each in entries)
        return self._fitted(key, labels[0] if is_one else "", entries)

    def _entries_spelling(self, sent: SentField) -> list[Entry]:
        found = [each for each in self._page.entries if any(spells(each.field, sent, habit) for habit in HABITS)]
        named = [each for each in found if _goes_by(each.field, sent)]
        return named or [each for each in found if each.field.kind != "box" and sent.value]

    def _as_a_copy(self, name: str) -> Tie | None:
        """The tie of a hidden field into which the page copies an entry, as a date picker does."""
        fields, sent = [each for each in self._fields if each.name == name], sent_under(name, self._reading)
        if not (len(fields) == len(sent) == 1 and fields[0].kind == "hidden"):
            return None
        entries = [] if self._page.came_with_the_page(fields[0]) else self._entries_spelling(sent[0])
        return (
            self._fitted(name, entries[0].field.label, entries, [_of_step(entries[0])]) if len(entries) == 1 else None
        )

    def _by_value(self, name: str) -> Tie | None:
        """The tie of a field that a script sends under a name, or in a spelling, of its own."""
        sent, entries, sources = sent_under(name, self._reading), list[Entry](), list[Source]()
        for each in sent:
            found = [entry for entry in self._entries_spelling(each) if entry not in entries]
            source = None if any(_goes_by(entry.field, each) for entry in found) else self._named_source(each)
            if source or not found:
                sources.append(source or self._lone_source(each) or Source(kind="text", key=each.value))
            elif len(found) == 1 or len(sent) > 1:
                entries.append(found[0])
                sources.append(_of_step(found[0]))
            else:  # one row cannot tell which entry it is
                return None
        if not sent or (len(sent) == 1 and sources[0].kind == "text"):
            return None
        return self._fitted(name, entries[0].field.label if len(entries) == 1 else sent[0].label, entries, sources)

    def _untouched_spelling(self, sent: SentField) -> list[PageField]:
        spelling = (each for each in self._page.fields if spells(each, sent, ""))
        return [each for each in spelling if only_field(self._page, each.name or each.label)]

    def _source_of(self, field: PageField, sent: SentField) -> Source:
        if self._may_differ(field):
            return Source(kind="field", key=field.name or field.label)
        return Source(kind="text", key=sent.value)

    def _named_source(self, sent: SentField) -> Source | None:
        """The untouched field that has its name, or the address if its name says that it is the record's id."""
        if len(named := [each for each in self._untouched_spelling(sent) if _goes_by(each, sent)]) == 1:
            return self._source_of(named[0], sent)
        return self._in_address(sent.value) if any(_is_id_of(each, sent.name) for each in self._page.led_by) else None

    def _lone_source(self, sent: SentField) -> Source | None:
        """The one place that has its value, if that cannot well be chance."""
        if self._page.led_by and _ID_NAME.search(sent.name) and (in_address := self._in_address(sent.value)):
            return in_address
        found = self._untouched_spelling(sent) if len(sent.value) > 3 and sent.value != "null" else []
        return self._source_of(found[0], sent) if len(found) == 1 else None

    def _in_address(self, text: str) -> Source | None:
        place = next((place for place, part in self._page.address_parts.items() if part == text), None)
        return Source(kind="address", key=place) if place else None

    def source_of_id(self, segment: str) -> Source | None:
        """Where the page has a part of the request's path, if that names a record which a row leads to."""
        page = self._page
        if not (
            self._is_loose and (is_id(segment) or any(names_it(page.values[each], segment) for each in page.led_by))
        ):
            return None
        hidden = [each for each in page.fields if each.kind == "hidden" and each.values == [segment]]
        ids = [each.name for each in hidden if _ID_NAME.search(each.name) and only_field(page, each.name)]
        return self._in_address(segment) or (Source(kind="field", key=ids[0]) if ids else None)

    def record(self, in_address: set[str]) -> dict[str, list[str]]:
        """For each column that led here, where the request names it. `in_address` have a slot in the path already."""
        found, entered = {}, {each.field.name for each in self._page.entries if each.page == self._page.page}
        for column in sorted(self._page.led_by):
            value = self._page.values[column]
            naming = [place for place, text in parts_of(self._reading) if names_it(value, text)]
            # A page repeats what was searched for, whichever record it has found.
            places = [place for place in naming if place not in entered and not is_search(place)]
            in_path = [place for place in places if place.startswith("/")]
            plain = [place for place in places if _is_id_of(column, place)]
            # A small number stands in other fields by chance, as a version or as an option's id.
            likely = [place for place in places if len(value) > 3 or _ID_NAME.search(place)]
            if places := plain or ([] if column in in_address else in_path or likely):
                found[column] = list(dict.fromkeys(places))
        return found


def _of_step(entry: Entry) -> Source:
    return Source(kind="step", key=str(entry.step.index))


def _goes_by(field: PageField, sent: SentField) -> bool:
    name = letters(last_part(sent.name))
    return not {name, name.removesuffix("id")}.isdisjoint({letters(last_part(field.name)), letters(field.label)} - {""})


def _is_id_of(column: str, name: str) -> bool:
    return not name.startswith("/") and letters(name) in ("id", "pk", letters(column), f"{letters(column)}id")


def _contradicts_row(sent: SentField, page: PageState) -> bool:
    """Whether a field has the name of a column that led to the page, and another value than the row's."""
    for column in page.led_by:
        value, text = page.values[column], sent.secret or sent.value
        if letters(column) == letters(last_part(sent.name)) and value and text:
            is_same = names_it(value, text) or any(is_respelt(value, sent.value, habit) for habit in HABITS)
            return not (is_same or (_OPTION_CODE.fullmatch(text) and not (is_number(value) or is_id(value))))
    return False


def as_recorded(line: RowLine, reading: Reading) -> RowLine | Broken:
    """Complete a line whose request nobody saw. All of that must be the page's, the row's or the recorded write's."""
    page, rule = reading.page, line.recorded
    assert rule
    if not (page and page.course == "own"):
        return Broken("course")
    if page.step != line.step or Rule.covering(reading.call).operation != rule.operation:
        return Broken("operation")
    tying, parts = Tying(page, reading, is_loose=True), parts_of(reading)
    places = [at for at, part in enumerate(urlsplit(line.url).path.split("/")) if part == PAGES_ID]
    naming = {page.values[column] for column in page.led_by}
    found = {at: tying.source_of_id(parts[at][1]) for at in places if parts[at][1] not in naming}
    if not all(found.values()):
        return Broken("record")
    if other := next((each for each in reading.fields if not each.changed and _contradicts_row(each, page)), None):
        return Broken("page", other.name, other.label)
    # On one page for all rows, an untouched price or payee must first be seen on a card, which then fixes it.
    every = Tying(page, reading).ties()
    ties = {name: tie for name, tie in every.items() if all(each.kind != "text" for each in tie.sources)}
    blank = {each.name for each in page.fields if not any(each.values)}
    limits, pressed = {}, {(each.name, *each.values) for each in page.fields if each.kind == "button"}
    for sent in without(set(ties), reading).fields:
        is_operation = f"{sent.name}={sent.value}" in reading.call.names or (sent.name, sent.value) in pressed
        is_rows = any(
            letters(name) == letters(last_part(sent.name)) and sent.value == page.values[name] for name in page.values
        )
        if is_operation or is_rows or (not sent.changed and (sent.varies or (sent.name in blank and not sent.value))):
            limits[sent.name] = Limit(any=True)
        elif not sent.is_token:
            return Broken("unseen" if sent.name in tying.ties() else "page", sent.name, sent.label)
    return line.model_copy(update={"ties": ties, "fields": limits})
