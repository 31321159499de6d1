"""Follows a one-time code into the calls that carry it.

The gate and the card see `{{secret:name}}` in its place. What a person approves is thus "the current code of that
secret", and that is what is put into the call when it leaves.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from agentcore.security.code_digits import hide_code, swap_code
from agentcore.security.gate.activity import Activity, GatedAction, PageRecord
from agentcore.security.gate.calls import Call, Fields
from agentcore.security.gate.pending import Clearance, PendingCall
from agentcore.security.gate.protocols.body import LARGEST_PARSED_BODY
from agentcore.security.secrets import Secret, Vault
from agentcore.security.totp import Seed
from agentcore.userinfo import MASK

_SECONDS_TO_ARRIVE = 1.5
_REMEMBERED_CODES = 5
EXPIRED = (
    "The one-time code expired while the card waited, and the request does not have it in a form that can be renewed. "
    "Type the code again."
)


@dataclass(frozen=True)
class Wire:
    """A call as it travels."""

    url: str
    data: bytes
    headers: dict[str, str] = field(default_factory=dict)

    def with_code(self, old: str, new: str) -> "Wire":
        parts = urlsplit(self.url)
        start = len(f"{parts.scheme}://{parts.netloc}")
        headers = {name: new if value == old else value for name, value in self.headers.items()}
        data = self.data
        if len(data) <= LARGEST_PARSED_BODY:
            data = swap_code(data.decode("latin-1"), old, new).encode("latin-1")  # Latin-1 keeps each byte as it is
        return Wire(self.url[:start] + swap_code(self.url[start:], old, new), data, headers)


@dataclass(eq=False)
class _Typed:
    code: Secret
    seed: Seed | None  # None for one that an operator typed
    page: PageRecord
    action: GatedAction | None  # that typed it
    sent_as: str = ""  # the code that went in its place
    is_accounted_for: bool = False  # it was found in a call, or one that may hide it has gone
    refused_in: GatedAction | None = None

    def carried_by(self, wire: Wire) -> str:
        """The form of the code that the call has, if any. A redirect carries the one that was sent."""
        codes = filter(None, (self.code.value, self.sent_as))
        return next((code for code in codes if wire.with_code(code, _decoy(code)) != wire), "")


def _decoy(code: str) -> str:
    """A code that differs in every digit."""
    return "".join(str(int(digit) % 9 + 1) for digit in code)


class FreshCodes:
    def __init__(self, vault: Vault, activity: Activity) -> None:
        self._activity = activity
        self._vault = vault
        self._typed: list[_Typed] = []

    def note_typed(self, code: Secret, seed: Seed | None, page: PageRecord) -> None:
        others = [each for each in self._typed if (each.page, each.code.name) != (page, code.name)]
        self._typed = [*others, _Typed(code, seed, page, self._activity.running)][-_REMEMBERED_CODES:]

    def _on(self, page: PageRecord) -> list[_Typed]:
        """The codes that the page may send. One page can hand a code on to the next."""
        return [each for each in self._typed if each.page in (page, page.previous)]

    def with_labels(self, call: Call, wire: Wire, page: PageRecord, decode: Callable[[Wire], Call]) -> Call:
        """Put each code's placeholder into the fields that carry it, or a piece of it.

        Those are the fields that change when the call is decoded with another code, in whatever format it has.
        """
        for typed in self._on(page):
            if code := typed.carried_by(wire):
                typed.is_accounted_for |= not call.unreadable
                other = decode(wire.with_code(code, _decoy(code)))
                call = _labelled(call, decode(wire), other, replace(typed.code, value=code))
            elif typed.action and typed.action.ended is None:
                call = _without_pieces(call, typed.code.value)
        return call

    def note_for_card(self, calls: list[PendingCall]) -> str:
        """A sentence to add to the card's reason, if a code is renewed in one of the calls."""
        for pending in (each for each in calls if not each.is_partial):
            labels = [each.code.placeholder for each in self._on(pending.page) if each.seed]
            if any(label in value for label in labels for _, value in pending.call.fields):
                return " Its one-time code is made once you have decided."
        return ""

    async def renewed(self, wire: Wire, pending: PendingCall, clearance: Clearance) -> Wire | None:
        """The call with the current code in it. None if it must not go, since it seems to hide one that has expired."""
        for typed in self._on(pending.page):
            if not (seed := typed.seed):
                continue
            old = "" if pending.is_partial else typed.carried_by(wire)
            # Only a person's yes makes a second code, or a page could draw one after another by repeating its call.
            if old and (clearance.consent or not typed.sent_as):
                if (left := seed.seconds_left()) < min(_SECONDS_TO_ARRIVE, seed.period / 2):
                    await asyncio.sleep(left)
                typed.sent_as = self._vault.note_code(typed.code, seed.code()).value
            if old:
                wire = wire.with_code(old, typed.sent_as)
            elif _may_hide(typed, pending):
                if clearance.code == "approved" and seed.code() != typed.code.value:
                    typed.refused_in = pending.action
                    return None
                typed.is_accounted_for = bool(clearance.write_id)
        return wire


def _may_hide(typed: _Typed, pending: PendingCall) -> bool:
    """Whether a call in which the code cannot be found is likely to be the one that sends it."""
    is_unsent = not (typed.sent_as or typed.is_accounted_for) and typed.refused_in in (None, pending.action)
    return is_unsent and typed.page is pending.page and pending.action is not None


def _without_pieces(call: Call, code: str) -> Call:
    """Mask what may be a part of the code, for a page that sends each key as it is typed."""

    def mask(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: mask(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(mask, value))
        return MASK if str(value).isdigit() and str(value) in code else value

    query, body = (tuple((key, mask(value)) for key, value in fields) for fields in (call.query, call.body))
    return replace(call, query=query, body=body, document=mask(call.document))


def _labelled(call: Call, real: Call, other: Call, code: Secret) -> Call:
    def leaf(shown: Any, value: Any, decoy: Any) -> Any:
        if value == decoy:
            return shown
        if isinstance(value, dict) and isinstance(decoy, dict) and value.keys() == decoy.keys():
            return {key: leaf(shown[key], value[key], decoy[key]) for key in value}
        if isinstance(value, list) and isinstance(decoy, list) and len(value) == len(decoy):
            return list(map(leaf, shown, value, decoy))
        is_more = isinstance(shown, str) and any(map(str.isalpha, shown))
        hidden = hide_code(shown, code.value, code.placeholder) if is_more else shown
        return code.placeholder if hidden == shown else hidden

    def fields(*three: Fields) -> Fields:
        if len(three[1]) != len(three[2]):
            return three[0]
        return tuple((shown[0], leaf(shown[1], a[1], b[1])) for shown, a, b in zip(*three, strict=True))

    query, body = fields(call.query, real.query, other.query), fields(call.body, real.body, other.body)
    return replace(call, query=query, body=body, document=leaf(call.document, real.document, other.document))
