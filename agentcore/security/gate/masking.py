"""Hides passwords and card details in what is shown and stored. It goes by a field's type, and by whole words."""

import json
import re
from functools import lru_cache
from typing import Any
from urllib.parse import unquote_plus

from agentcore.browser.reading.facts import FieldKind
from agentcore.security.gate.activity import Activity
from agentcore.security.ordinary import is_ordinary
from agentcore.security.secrets import PLACEHOLDER, SHORTEST_SECRET, Vault
from agentcore.text import clean
from agentcore.userinfo import MASK as MASK

_SHORTEST_INSIDE_TEXT = 8  # a shorter password, such as "admin", is a word of many a harmless text
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET = re.compile(
    r"(^| )(\w*pass ?(word|wd|phrase|code)|pwd?|(client|app|api)?secret|cv[cv]|t?otp|api ?key|"
    r"(access|refresh|id) ?token)( |$)"
    r"|^((user|login|account|card|security|new|old|current|confirm) )*(pass|pin)( code| confirm\w*)?$"
)
_CARD = re.compile(r"(^| )(\w*card(number|no|num)?|cc(number|num)?|pan)( |$)")
_OTHER_NUMBER = re.compile(r"(^| )(order|invoice|booking|ticket|tracking|reference|serial|imei)( |$)")
_LONG_NUMBER = re.compile(r"(?<!\d)[2-6](?:[ +-]?\d){12,18}(?!\d)")
_IN_GROUPS = re.compile(r"\d{4}([ +-])\d{4,6}\1\d{4,5}(\1\d{1,4}){0,2}")


def _words(key: str) -> str:
    """The words of a field's name: `user.newPassword2` gives "user new password"."""
    return " ".join(_WORD.findall(key)).lower()


@lru_cache(256)  # the items of a list share their names
def names_a_secret(key: str) -> bool:
    last_part = re.split(r"[.\[]", key.rstrip("[]"))[-1]
    return bool(_SECRET.search(_words(key)) or _SECRET.search(_words(last_part)))


def _passes_luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + index % 2) for index, digit in enumerate(reversed(digits)))
    return sum(number // 10 + number % 10 for number in doubled) % 10 == 0


def mask_card_numbers(text: str, key: str = "", known: frozenset[str] = frozenset()) -> str:
    """Mask card numbers. One number in ten passes the checksum, so its name or its spacing must agree."""

    def mask(found: re.Match[str]) -> str:
        words, digits = _words(key), re.sub(r"\D", "", found[0])
        looks_like_one = _IN_GROUPS.fullmatch(found[0]) and not _OTHER_NUMBER.search(words)
        is_card = digits in known or (_passes_luhn(digits) and (_CARD.search(words) or looks_like_one))
        return f"•••• {digits[-4:]}" if is_card else found[0]

    return _LONG_NUMBER.sub(mask, text)


def nested_json(text: str) -> Any:
    """The object or list that a field's text holds, else None."""
    try:
        return json.loads(text) if text.lstrip()[:1] in ("{", "[") else None
    except (ValueError, RecursionError):
        return None


class Masker:
    def __init__(self, vault: Vault, activity: Activity) -> None:
        self._vault = vault
        self._activity = activity

    def text(self, text: str, key: str = "") -> str:
        text = self._vault.redact(text)
        for password in self._activity.passwords:
            if len(password) >= _SHORTEST_INSIDE_TEXT and not is_ordinary(password):
                text = text.replace(password, MASK)
        return mask_card_numbers(clean(text), key, self._activity.card_numbers)

    def holds_password(self, text: str) -> bool:
        return any(len(each) >= SHORTEST_SECRET and each in text for each in self._activity.passwords)

    def value(self, key: str, value: str, kind: FieldKind = "") -> str:
        shown = self.text(self._vault.redact_field(key, value), key)
        for password in self._activity.passwords if key == "body" or key[:1].isdigit() else ():
            if len(password) >= SHORTEST_SECRET:  # with no keys, nothing else tells where it stands
                shown = shown.replace(password, MASK)
        if not value or shown == MASK or PLACEHOLDER.fullmatch(shown) or (kind == "card" and shown.startswith("•")):
            return shown
        is_password = value in self._activity.passwords and not self._vault.words.is_innocent(key, value)
        if kind in ("password", "card") or is_password or names_a_secret(key):
            return MASK
        if (inner := nested_json(shown)) and (masked := self.document(inner)) != _as_texts(inner):
            return json.dumps(masked, ensure_ascii=False)
        return shown

    def field(self, name: str, label: str, value: str, kind: FieldKind) -> str:
        """Mask a field of the page. Its label says better than its name whether a "pin" is a secret."""
        goes_by_name = names_a_secret(name) and not re.search(r"\b(pin|pass)\b", label, re.I)
        return self.value(name if goes_by_name else label, value, kind)

    def document(self, value: Any, key: str = "") -> Any:
        """Mask a JSON value, keeping its structure. Each leaf becomes text."""
        if isinstance(value, dict):
            return {self.text(name): self.document(inner, f"{key}.{name}".lstrip(".")) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.document(inner, f"{key}[]") for inner in value]
        return self.value(key, _as_texts(value))

    def address(self, url: str) -> str:
        """Mask an address. A form that is sent by GET puts its password there."""

        def mask(found: re.Match[str]) -> str:
            key, value = map(unquote_plus, found.groups())
            shown = self.value(key, value)
            return found[0] if shown == clean(value) else f"{found[1]}={shown}"

        return self.text(re.sub(r"(?<![^?&#=])([^?&#=]*)=([^&#]+)", mask, self._vault.redact(url)))


def _as_texts(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_texts(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_as_texts, value))
    return value if isinstance(value, str) else json.dumps(value)
