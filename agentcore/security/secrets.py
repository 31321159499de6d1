"""Secrets are typed by reference, only into their own sites, and are removed from everything that is kept or shown."""

import base64
import contextlib
import html
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Literal
from urllib.parse import quote, quote_plus

from agentcore.errors import ActionError, Blocked
from agentcore.security import ordinary
from agentcore.security.code_digits import hide_code
from agentcore.security.network.sites import matches_host, origin_of
from agentcore.security.spellings import SHORTEST_FRAGMENT, TELLING_BEGINNING, encodings, pattern_of
from agentcore.security.totp import read_seed
from agentcore.text import clean
from agentcore.userinfo import Userinfo, hide_passwords

SHORTEST_SECRET = 4
BY_HAND = "typed-by-operator"
WITHHELD = "not-shared"
NAME = r"[\w.-]{1,64}"
PLACEHOLDER = re.compile(r"\{\{secret:(" + NAME + r")\}\}")
_MOST_HIDDEN = 100
_LONGEST_CODE = 10
_TELLING_ENCODING = 8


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
    def text(self) -> str:
        """What must not be seen. Of an otpauth address, that is its key."""
        with contextlib.suppress(ValueError):
            if self.kind == "totp" and ":" in self.value:
                return read_seed(self.value).key
        return self.value

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        if self.withheld:
            whole = {self.text, html.escape(self.text), quote(self.text, safe=""), quote_plus(self.text)}
            return re.compile("|".join(map(re.escape, [*whole, *encodings(self.text)])))
        return pattern_of(self.text)

    @property
    def is_code(self) -> bool:
        """Whether it is a one-time code, and not the key that makes them."""
        return self.kind == "totp" and self.value.isdigit() and len(self.value) <= _LONGEST_CODE

    @cached_property
    def is_ordinary(self) -> bool:
        """Whether it is a password that is also a word. What is given to a skill has no sites, and is no password."""
        return self.kind == "text" and bool(self.sites or self.name == BY_HAND) and ordinary.is_ordinary(self.value)

    @property
    def placeholder(self) -> str:
        return f"{{{{secret:{self.name}}}}}"


def _encoded(secret: Secret) -> list[str]:
    """Its encodings. A word read backwards, or a few letters of Base64, can be anything."""
    if not secret.is_ordinary:
        return encodings(secret.text)
    whole = base64.b64encode(secret.value.encode()).decode()
    longer = [each for each in encodings(secret.value) if len(each) >= _TELLING_ENCODING and each != secret.value[::-1]]
    return [whole, *longer]


def _hide_word(secret: Secret, text: str) -> str:
    return re.sub(rf"(?<!\w){re.escape(secret.value)}(?!\w)", secret.placeholder, text)


def _outside_placeholders(text: str, change: Callable[[str], str]) -> str:
    parts = re.split(r"(\{\{secret:" + NAME + r"\}\})", text)
    parts[::2] = map(change, parts[::2])
    return "".join(parts)


class Vault:
    def __init__(self) -> None:
        self.secrets: dict[str, Secret] = {}
        self._withheld: list[Secret] = []
        self.typed: list[Secret] = []  # stays redacted after a secret is deleted; includes the codes that were made
        self._hidden: dict[tuple[str, str], Userinfo] = {}  # in addresses, by origin and name
        # The paths that the browser shows and the name of who holds the controls, and then the titles of its tabs.
        self.in_plain_sight: Callable[[], tuple[str, str]] = lambda: ("", "")
        self._public: set[str] = set()  # values that were seen there
        self.words = ordinary.TypedWords()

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
        return self.fill_in(text, self.to_type(text, origin))

    def to_type(self, text: str, origin: str, keys: Iterable[str] = ()) -> list[Secret]:
        """The secrets that the text refers to, with a new code for each TOTP key. `keys` are names of the field."""
        found = []
        for secret in self.named_in(text, origin):
            found.append(self.note_code(secret, read_seed(secret.value).code()) if secret.kind == "totp" else secret)
            self._note_typed(found[-1], keys)
        return found

    @staticmethod
    def fill_in(text: str, secrets: list[Secret]) -> str:
        values = {each.name: each.value for each in secrets}
        return PLACEHOLDER.sub(lambda found: values[found[1]], text)

    def note_code(self, secret: Secret, code: str) -> Secret:
        self._note_typed(made := Secret(secret.name, code, secret.sites, "totp"))
        return made

    def note_typed_by_hand(self, value: str, keys: Iterable[str] = (), *, is_code: bool = False) -> Secret | None:
        """Remember a password or a code that an operator types. It grows key by key, and its last state is kept."""
        if len(value) < SHORTEST_SECRET:
            return None
        secret = Secret(BY_HAND, value, [], "totp" if is_code else "text")
        if secret not in self.typed and ordinary.has_word(self.in_plain_sight()[0], value):
            self._public.add(value)
        for earlier in [each for each in self.typed if each.name == BY_HAND and each.kind == secret.kind]:
            if value.startswith(earlier.value):
                self.typed.remove(earlier)
                self.words.forget(earlier.value)
        self._note_typed(secret, keys)
        return secret

    def _note_typed(self, secret: Secret, keys: Iterable[str] = ()) -> None:
        if secret not in self.typed:
            self.typed.append(secret)
        if self.is_word(secret):
            self.words.note_typed(secret.value, keys)

    def is_word(self, secret: Secret) -> bool:
        """Whether the value is also ordinary text, and so is hidden only where it stands as a password."""
        return secret.is_ordinary or (secret.kind == "text" and secret.value in self._public)

    def _is_everyday_word(self, secret: Secret) -> bool:
        """Whether running text keeps the word. A stored one that is not common is hidden until a site uses it."""
        if not self.is_word(secret):
            return False
        if secret.name == BY_HAND or ordinary.is_common(secret.value):
            return True
        if ordinary.has_word(" ".join(self.in_plain_sight()), secret.value):
            self._public.add(secret.value)
        return secret.value in self._public

    def redact_field(self, key: str, value: str) -> str:
        """Hide a word in a field that has held or carried it as a password."""
        for secret in self.typed:
            if key in self.words.keys_of(secret.value):
                value = _outside_placeholders(value, partial(_hide_word, secret))
        return value

    def redact_words(self, text: str) -> str:
        """Hide every word that was typed as a password, in a text that may be a field's value."""
        for secret in filter(self.is_word, self.typed):
            hide = partial(ordinary.hide_outside_addresses, word=secret.value, label=secret.placeholder)
            text = _outside_placeholders(text, hide)
        return text

    def texts_to_cover(self, url: str) -> list[str]:
        """The texts that a picture of that page must not show, wherever they stand."""
        own = [each for each in self.secrets.values() if matches_host(url, each.sites)]
        own += [each for each in self.typed if not each.is_code]
        others = [each for each in self._withheld if matches_host(url, each.sites)]
        texts = {each.text for each in (*own, *others) if not self._is_everyday_word(each)}
        beginnings = {each.text[:TELLING_BEGINNING] for each in own if each.text in texts}
        texts |= {text for text in beginnings if not text.isalpha()}
        return list(texts.union(*(_encoded(each) for each in (*own, *others, *self.typed))))

    def codes_to_cover(self) -> list[str]:
        return [each.value for each in self.typed if each.is_code and len(each.value) >= SHORTEST_FRAGMENT]

    def sanitize(self, text: str) -> str:
        """Make text safe to store or show: no secrets, and no characters that a database refuses."""
        return clean(self.redact(text))

    def redact(self, text: str) -> str:
        known = [*self.secrets.values(), *(each for each in self.typed if each not in self.secrets.values())]
        for secret in sorted([*known, *self._withheld], key=lambda each: -len(each.value)):
            text = _outside_placeholders(text, partial(self._hide, secret))
        return hide_passwords(text, self._note_hidden)

    def _hide(self, secret: Secret, text: str) -> str:
        word, label = secret.value, secret.placeholder
        if secret.is_code and len(word) < SHORTEST_FRAGMENT:  # as likely a year or a price
            return ordinary.hide_as_password(text, word, label, ("code", "otp"))
        if secret.is_code:
            return _outside_placeholders(hide_code(text, word, label), partial(secret.pattern.sub, label))
        if not self.is_word(secret):
            return secret.pattern.sub(label, text)
        for encoded in _encoded(secret):
            text = text.replace(encoded, label)
        if word.lower() not in text.lower():
            return text
        if self._is_everyday_word(secret):
            return ordinary.hide_as_password(text, word, label, self.words.keys_of(word))
        return ordinary.hide_outside_addresses(text, word, label)

    def hidden_in_address(self, url: str, name: str) -> Userinfo | None:
        """What was masked in an address of that origin, so that an agent can open one that its task gave."""
        return self._hidden.get((origin_of(url), name))

    def _note_hidden(self, address: str, userinfo: Userinfo) -> None:
        self._hidden = dict([*self._hidden.items(), ((origin_of(address), userinfo.name), userinfo)][-_MOST_HIDDEN:])
