"""Secrets are typed by reference, only into their own sites, and are removed from everything that is kept or shown."""

import base64
import html
import re
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal
from urllib.parse import quote, quote_plus

import pyotp

from agentcore.errors import ActionError, Blocked
from agentcore.security.network.sites import matches_host, origin_of
from agentcore.text import clean
from agentcore.userinfo import Userinfo, hide_passwords

SHORTEST_SECRET = 4
BY_HAND = "typed-by-operator"
WITHHELD = "not-shared"
NAME = r"[\w.-]{1,64}"
PLACEHOLDER = re.compile(r"\{\{secret:(" + NAME + r")\}\}")
_SHORTEST_FRAGMENT = 6
_TELLING_BEGINNING = 12
_MOST_HIDDEN = 100
_LOOKALIKES = {'"': ["'", '\\"', "&quot;"], "'": ["&#39;"], "|": ["¦"], " ": ["+"], "\\": ["\\\\"], "/": ["\\/"]}


def totp_seed(text: str) -> str:
    """Validate a setup key as sites show it, with spaces, or the otpauth:// address of a QR code."""
    seed = text.strip() if text.strip().startswith("otpauth://") else re.sub(r"[\s-]", "", text).upper()
    try:
        _generator(seed).now()
    except (ValueError, AttributeError):
        raise ValueError("A TOTP secret is a Base32 setup key or an otpauth://totp/ address.") from None
    return seed


def _generator(seed: str) -> pyotp.TOTP:
    with warnings.catch_warnings(action="ignore"):  # pyotp frowns on short keys, but the site chooses them
        generator = pyotp.parse_uri(seed) if seed.startswith("otpauth://") else pyotp.TOTP(seed)
    if not isinstance(generator, pyotp.TOTP):
        raise ValueError("not time-based")
    return generator


def encodings(value: str) -> list[str]:
    """List the value's encodings. Base64 depends on where in a text it starts, so all three cases are here."""
    raw, found = value.encode(), [value[::-1], value.encode().hex()]
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + raw).decode()
        stable = encoded[(0, 2, 3)[offset] : (offset + len(raw)) * 8 // 6]
        found += [stable, stable.replace("+", "-").replace("/", "_")]
    found.append(base64.b64encode(raw).decode())
    return sorted({text for text in found if len(text) >= _SHORTEST_FRAGMENT}, key=len, reverse=True)


def _spellings(character: str) -> str:
    percent = "".join(f"%{byte:02x}" for byte in character.encode())
    escaped = "".join(f"\\u{unit}" for unit in re.findall("....", character.encode("utf-16-be").hex()))
    forms = [percent.replace("%", "%25"), percent, escaped, f"&#{ord(character)};", html.escape(character)]
    forms = sorted({*forms, *_LOOKALIKES.get(character, []), character}, key=len, reverse=True)
    return "(?:" + "|".join(map(re.escape, forms)) + ")"


def _pattern(value: str) -> re.Pattern[str]:
    """Make a pattern that matches the value however each character is escaped, spaced out, or cut short."""
    gap = r"[\s,·-]{0,2}?" if len(value) >= _SHORTEST_FRAGMENT else ""
    characters = [r"(?:\s|\+|%20)*?" if each.isspace() else _spellings(each) for each in value]
    head, tail = characters[:_SHORTEST_FRAGMENT], characters[_SHORTEST_FRAGMENT:]
    spelt = gap.join(head) + "".join(f"(?:{gap}{each}|(?=…|\\.\\.\\.))" for each in tail)
    forms = [spelt, *map(re.escape, encodings(value))]
    beginning, rest = value[:_TELLING_BEGINNING], value[_TELLING_BEGINNING:]
    if rest and not beginning.isalpha():  # a plain word would be taken out of every page that uses it
        forms.append("".join(map(_spellings, beginning)) + "".join(f"{re.escape(each)}?+" for each in rest))
    return re.compile("|".join(forms), re.IGNORECASE)


@dataclass
class Secret:
    """A stored secret. A `withheld` one is somebody else's: it is never typed.

    Only its whole value is redacted. Hiding its beginning would confirm a guess at it, letter by letter.
    """

    name: str
    value: str = field(repr=False)
    sites: list[str]
    kind: Literal["text", "totp"] = "text"
    withheld: bool = False

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        if self.withheld:
            whole = {self.value, html.escape(self.value), quote(self.value, safe=""), quote_plus(self.value)}
            return re.compile("|".join(map(re.escape, [*whole, *encodings(self.value)])))
        return _pattern(self.value)

    @property
    def placeholder(self) -> str:
        return f"{{{{secret:{self.name}}}}}"


class Vault:
    def __init__(self) -> None:
        self.secrets: dict[str, Secret] = {}
        self._withheld: list[Secret] = []
        self.typed: list[Secret] = []  # stays redacted after a secret is deleted; includes the codes that were made
        self._hidden: dict[tuple[str, str], Userinfo] = {}  # in addresses, by origin and name

    def replace(self, secrets: list[Secret]) -> None:
        self.secrets = {secret.name: secret for secret in secrets if not secret.withheld}
        self._withheld = [secret for secret in secrets if secret.withheld]

    def named_in(self, text: str, origin: str, place: str = "field") -> list[Secret]:
        """Return the secrets that the text refers to. Fails unless each belongs to the origin."""
        found = []
        for name in PLACEHOLDER.findall(text):
            if not (secret := self.secrets.get(name)):
                raise ActionError(f'There is no secret "{name}". Known: {", ".join(self.secrets) or "none"}.')
            if not matches_host(origin, secret.sites):
                sites = ", ".join(secret.sites)
                raise Blocked(f'The secret "{name}" is for {sites}, and this {place} is on {origin}.')
            found.append(secret)
        return found

    def reveal(self, text: str, origin: str) -> str:
        values = {}
        for secret in self.named_in(text, origin):
            code = secret.kind == "totp" and _generator(secret.value).now()
            typed = Secret(secret.name, code, secret.sites, "totp") if code else secret
            if typed not in self.typed:
                self.typed.append(typed)
            values[secret.name] = typed.value
        return PLACEHOLDER.sub(lambda found: values[found[1]], text)

    def note_typed_by_hand(self, password: str) -> None:
        """Remember a password that an operator types. It grows key by key, and only its latest state is kept."""
        if len(password) >= SHORTEST_SECRET:
            self.typed = [each for each in self.typed if each.name != BY_HAND or not password.startswith(each.value)]
            self.typed.append(Secret(BY_HAND, password, []))

    def texts_to_cover(self, url: str) -> list[str]:
        """The texts that a picture of that page must not show."""
        values = {each.value for each in self.typed}
        values |= {each.value for each in self.secrets.values() if matches_host(url, each.sites)}
        beginnings = [value[:_TELLING_BEGINNING] for value in values if not value[:_TELLING_BEGINNING].isalpha()]
        values |= {each.value for each in self._withheld if matches_host(url, each.sites)}
        return list({*beginnings, *(text for value in values for text in (value, *encodings(value)))})

    def sanitize(self, text: str) -> str:
        """Make text safe to store or show: no secrets, and no characters that a database refuses."""
        return clean(self.redact(text))

    def redact(self, text: str) -> str:
        known = [*self.secrets.values(), *(each for each in self.typed if each not in self.secrets.values())]
        for secret in sorted([*known, *self._withheld], key=lambda each: -len(each.value)):
            parts = re.split(r"(\{\{secret:" + NAME + r"\}\})", text)
            parts[::2] = [secret.pattern.sub(secret.placeholder, part) for part in parts[::2]]
            text = "".join(parts)
        return hide_passwords(text, self._note_hidden)

    def hidden_in_address(self, url: str, name: str) -> Userinfo | None:
        """What was masked in an address of that origin, so that an agent can open one that its task gave."""
        return self._hidden.get((origin_of(url), name))

    def _note_hidden(self, address: str, userinfo: Userinfo) -> None:
        self._hidden = dict([*self._hidden.items(), ((origin_of(address), userinfo.name), userinfo)][-_MOST_HIDDEN:])
