"""What a person is shown before deciding. All of it is the browser's word, except `claim`."""

import re
from typing import Literal
from urllib.parse import unquote_plus

from pydantic import BaseModel

from agentcore.browser.facts import Box, Edit, FormField
from agentcore.events import Change
from agentcore.security.gate.activity import Activity, GatedAction
from agentcore.security.gate.calls import Call
from agentcore.security.gate.permits import Control, Effect, Permit, Scope
from agentcore.security.gate.rules import Rule
from agentcore.security.network.sites import site_of
from agentcore.security.secrets import PLACEHOLDER, SHORTEST_SECRET, Vault
from agentcore.text import clean, map_strings, shorten

MASK = "••••••••"
_MOST_FIELDS = 200
_LONGEST_VALUE = 4000
_SECRET_KEY = re.compile(
    r"pass(word|wd|phrase|code)|(^|[\W_])(pw|pwd|pass|pin|cv[cv]|otp)$|secret|(access|refresh|id).?token", re.I
)
_LONG_NUMBER = re.compile(r"(?<!\d)[2-6](?:[ +-]?\d){12,18}(?!\d)")


class ShownField(BaseModel):
    name: str
    value: str
    changed: bool = False


class ActionCard(BaseModel):
    tool: str
    summary: str
    control: Control | None = None
    text: str = ""
    page_url: str = ""
    box: Box | None = None
    fields: list[ShownField] = []
    claim: str = ""
    picture: str = ""


class RequestCard(BaseModel):
    site: str
    method: str
    url: str
    fields: list[ShownField]
    omitted_fields: int = 0
    unreadable: bool = False

    @property
    def is_whole(self) -> bool:
        return not self.omitted_fields and all(len(field.value) < _LONGEST_VALUE for field in self.fields)


class Question(BaseModel):
    """A card. `request` is the first of `requests`, and None only where nothing could be held."""

    code: str = ""
    reason: str
    action: ActionCard
    request: RequestCard | None = None
    requests: list[RequestCard] = []
    changes: list[Change] = []
    other_actions: list[str] = []  # that the calls may also come of
    also_covers: str = ""  # what a plain yes covers beyond this

    # What may be remembered of a yes.
    permits: list[Permit] = []  # as known reads, or as rules
    rule: Rule | None = None  # the first call's kind, if rules can be made
    may_cover_action: bool = False
    may_widen: bool = False  # to typing in any field of the page


class Decision(BaseModel):
    """With `covered`, nobody decided: a new permit made the question needless."""

    approval_id: str
    status: Literal["approved", "denied", "expired", "covered"]
    by: str = ""
    note: str = ""
    scope: Scope = "once"
    effect: Effect = "write"


def _passes_luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + index % 2) for index, digit in enumerate(reversed(digits)))
    return sum(number // 10 + number % 10 for number in doubled) % 10 == 0


def mask_card_numbers(text: str) -> str:
    def mask(found: re.Match[str]) -> str:
        digits = re.sub(r"\D", "", found[0])
        return f"•••• {digits[-4:]}" if _passes_luhn(digits) else found[0]

    return _LONG_NUMBER.sub(mask, text)


class CardMaker:
    def __init__(self, vault: Vault, activity: Activity) -> None:
        self._vault = vault
        self._activity = activity

    def show(self, text: str) -> str:
        return shorten(self._whole(text), _LONGEST_VALUE)

    def address(self, url: str) -> str:
        """A form that is sent by GET puts its password here."""

        def mask(found: re.Match[str]) -> str:
            hidden = unquote_plus(found[0]) in self._activity.passwords
            return MASK if hidden else found[0]

        return self.show(re.sub(r"(?<==)[^&#]+", mask, self._vault.redact(url)))

    def action(self, act: GatedAction | None, page_url: str) -> ActionCard:
        if act is None:
            return ActionCard(tool="page", summary="The page sent this by itself", page_url=self.show(page_url))
        target, intent = act.intent.target, act.intent
        return ActionCard(
            tool=act.tool,
            summary=self.show(act.summary),
            control=Control.model_construct(**map_strings(act.use.control.model_dump(), self.show))
            if act.use
            else None,
            text=clean(self._vault.redact(intent.text)) if intent.verb in ("script", "navigate") else "",
            page_url=self.show(page_url),
            box=target.box if target and page_url == act.page_url else None,
            fields=[self._form_field(field) for field in target.fields] if target else [],
            claim=self.show(act.claim),
        )

    def request(self, call: Call) -> RequestCard:
        fields = [
            ShownField(
                name=self.show(key), value=self._value(key, value), changed=self._activity.entered.in_text(value)
            )
            for key, value in call.fields
        ]
        # Padding must not push what the agent entered off the card.
        kept = [field for index, field in enumerate(fields) if index < _MOST_FIELDS or field.changed][
            : 2 * _MOST_FIELDS
        ]
        return RequestCard(
            site=site_of(call.url),
            method=call.method,
            url=self.address(call.url),
            fields=kept,
            omitted_fields=len(fields) - len(kept),
            unreadable=call.unreadable,
        )

    def change(self, edit: Edit) -> Change:
        def shown(value: str) -> str:
            text = self._whole(value)
            hidden = edit.kind in ("password", "card") or value in self._activity.passwords
            return MASK if value and hidden and not (PLACEHOLDER.fullmatch(text) or text.startswith("•")) else text

        return Change(label=self.show(edit.label), before=shown(edit.before), after=shown(edit.after))

    def rule(self, rule: Rule) -> Rule:
        return Rule(**map_strings(rule.model_dump(), self.show))

    def would_reveal(self, permit: Permit) -> bool:
        """Whether storing it would store a secret."""
        words = permit.model_dump()
        has_password = any(
            len(each) >= SHORTEST_SECRET and each in permit.operation for each in self._activity.passwords
        )
        return has_password or map_strings(words, self._whole) != map_strings(words, str)

    def _whole(self, text: str) -> str:
        return mask_card_numbers(clean(self._vault.redact(text)))

    def _form_field(self, field: FormField) -> ShownField:
        value = self._value(field.name, field.value)
        if field.kind == "card" and value and not value.startswith(("•", "{{")):
            value = MASK
        return ShownField(name=self.show(field.label or field.name), value=value, changed=field.changed)

    def _value(self, key: str, value: str) -> str:
        shown = self.show(value)
        hidden = value in self._activity.passwords or (value and _SECRET_KEY.search(key))
        return MASK if hidden and not PLACEHOLDER.fullmatch(shown) else shown
