"""Reads a call's fields beside the page's: what each is called there, and whether the agent changed it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from agentcore.browser.reading.facts import Edit, FieldKind, FormField
from agentcore.security.gate.allowances.trail import PageState
from agentcore.security.gate.calls import FORGERY_TOKEN, Call
from agentcore.security.gate.values import Values

_SHORTEST_INSIDE_TEXT = 4
_NOT_TELLING = ("", "checked", "unchecked")  # a request has many ways to spell these


@dataclass(frozen=True)
class SentField:
    name: str
    value: str
    label: str = ""
    kind: FieldKind = ""
    changed: bool = False
    in_doubt: bool = False  # it may hold something that the agent did, though no edit is known to be its own
    varies: bool = False  # by itself, as a clock or a nonce does
    secret: str = ""  # the placeholder of the stored secret that is its whole value

    @property
    def is_token(self) -> bool:
        """Whether it is an anti-forgery token. A field that the agent typed in is none, whatever its name."""
        return bool(FORGERY_TOKEN.search(last_part(self.name))) and not self.changed


@dataclass(frozen=True)
class Reading:
    call: Call
    fields: tuple[SentField, ...]
    has_stray_edit: bool = False  # an edit was not found among the fields, so it may have taken one out
    page: PageState | None = None  # only while a job's row runs
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)

    def revealed(self, text: str) -> str:
        """The text with each stored secret in place of its placeholder."""
        for value, placeholder in self.secrets.items():
            text = text.replace(placeholder, value)
        return text


@dataclass(frozen=True)
class Surroundings:
    """What the page and the session know of a call's values."""

    edits: Sequence[Edit] = ()
    earlier_edits: Sequence[Edit] = ()  # ever made at this address
    form: Sequence[FormField] = ()
    entered: Values = field(default_factory=Values)
    secrets: Mapping[str, str] = field(default_factory=dict)  # their placeholders, by value
    page: PageState | None = None


def same_lines(text: str) -> str:
    """The text with one kind of line break. A form sends CRLF for the LF that was typed."""
    return text.replace("\r\n", "\n")


def last_part(name: str) -> str:
    return re.split(r"[.\[]", name.rstrip("[]"))[-1]


def _named(name: str, call: Call) -> set[str]:
    """The call's fields that go by the name of a field of the page."""
    keys = {key for key, _ in call.fields} if name else set()
    return keys & {name} or {key for key in keys if last_part(key) == name}


def _holding(text: str, call: Call) -> set[str]:
    is_long = len(text) >= _SHORTEST_INSIDE_TEXT
    return {key for key, value in call.fields if value == text or (is_long and text in same_lines(value))}


def _shown_as(call: Call, form: Sequence[FormField]) -> dict[str, FormField]:
    """The form's field for each of the call's: by name, or else by a value that only the two share."""
    found = {key: each for each in form for key in _named(each.name, call)}
    values = [each.value for each in form]
    for each in form:
        keys = [key for key, value in call.fields if value == each.value]
        if len(keys) == 1 and values.count(each.value) == 1 and each.value not in _NOT_TELLING:
            found.setdefault(keys[0], each)
    return found


def _still_holding(edit: Edit, call: Call, form: Sequence[FormField]) -> set[str]:
    """The call's fields that have the value of an earlier edit."""
    named, holding = _named(edit.name, call), _holding(edit.after, call)
    is_shown = any((each.label, each.value) == (edit.label, edit.after) for each in form)
    if named:
        return named if is_shown else named & holding
    return holding if edit.after not in _NOT_TELLING else set()


def read(call: Call, around: Surroundings) -> Reading:
    edited: dict[str, Edit] = {}
    has_stray_edit = False
    for edit in around.edits:
        named = _named(edit.name, call)
        keys = named or (_holding(edit.after, call) if edit.after not in _NOT_TELLING else set())
        has_stray_edit |= not keys
        for key in keys:
            if named or key not in edited:
                edited[key] = edit
    shown, lasting, fields = _shown_as(call, around.form), set(call.lasting_fields), []
    earlier = {key for edit in around.earlier_edits for key in _still_holding(edit, call, around.form)}
    for key, value in call.fields:
        on_page, varies = edited.get(key) or shown.get(key), (key, value) not in lasting
        is_vouched_for = varies or (key in shown and not shown[key].changed)
        is_suspect = not is_vouched_for and (has_stray_edit or around.entered.in_text(value, short_ones=False))
        fields.append(
            SentField(
                name=key,
                value=same_lines(value),
                label=on_page.label if on_page else "",
                kind=on_page.kind if on_page else "",
                changed=key in edited,
                in_doubt=is_suspect or key in earlier,
                varies=varies,
                secret=around.secrets.get(value, ""),
            )
        )
    return Reading(call, tuple(fields), has_stray_edit, around.page, around.secrets)
