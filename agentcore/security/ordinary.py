"""Passwords that are also ordinary words or numbers. Replacing one everywhere would break pages and give it away."""

import re
from collections.abc import Iterable, Sequence

_LONGEST_WORD = 14
_LONGEST_NUMBER = 5
_COMMON = re.compile(
    r"admin|administrator|root|user|superuser|guest|demo|test|testing|login|pass|password|secret|default|changeme|"
    r"welcome|hello|home|public|staff|manager|operator|support|system|server|service|office|shop|dashboard|postgres|"
    r"localhost|админ|пароль|(19|20)\d\d|12345?",
    re.IGNORECASE,
)
_PASSWORD_KEY = r"pass(?:word|wd|phrase|code)?\d?|pwd?|secret|pin|пароль|密码"
_QUOTE = r"(?:\\?[\"']|%22)?"
_STARTS = r"(?:(?<![^\W_])|(?<=%5B)|(?<=%22)|(?<=%26)|(?<=[a-z])(?=P))"
_ENDS = r"(?![\w/@-]|\.\w)"


def is_ordinary(value: str) -> bool:
    """Whether any page may have that text for reasons of its own."""
    if value.isdigit():
        return len(value) <= _LONGEST_NUMBER
    has_plain_case = value in (value.lower(), value.upper(), value.capitalize())
    is_unpronounceable = re.search(r"[b-df-hj-np-tv-xz]{6}", value.lower())
    return value.isalpha() and len(value) <= _LONGEST_WORD and has_plain_case and not is_unpronounceable


def is_common(word: str) -> bool:
    """Whether it is one of the defaults that are also the names of users and of parts of sites, or a year."""
    return bool(_COMMON.fullmatch(word))


def has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text, re.IGNORECASE))


def _names_a_user(key: str) -> bool:
    last = re.findall(r"[^.\[\]]+", key)[-1:] or [""]
    return bool(re.search(r"user|login|mail|name|account|^(u|id|log)$", last[0], re.I)) and not _names_a_password(key)


def _names_a_password(key: str) -> bool:
    return bool(re.search(rf"(?:{_PASSWORD_KEY})[\]\d]*$", key, re.IGNORECASE))


def hide_as_password(text: str, word: str, label: str, keys: Iterable[str]) -> str:
    """Replace the word where it follows the name of a password, or one of the `keys` that have carried it."""
    names = "|".join([_PASSWORD_KEY, *map(re.escape, filter(None, keys))])
    assigned = rf"{_STARTS}(?i:{names})(?:\]|%5D)?{_QUOTE} ?(?:[=:]|%3[ADad]) ?"
    said = r"(?i:\b(?:password|passcode|passphrase)(?: is| was)? )"
    return re.sub(rf"((?:{assigned}|{said}){_QUOTE}){re.escape(word)}{_ENDS}", lambda found: found[1] + label, text)


def hide_outside_addresses(text: str, word: str, label: str) -> str:
    """Replace the whole word, but not in a host or a path."""
    return re.sub(rf"(?<![\w/@#-])(?<!\w\.){re.escape(word)}{_ENDS}", lambda _: label, text, flags=re.IGNORECASE)


def _carries(key: str, value: str, word: str) -> bool:
    has_no_name = key in ("body", "query") or key[:1].isdigit() or value[:1] in ("{", "[")
    return value == word or (has_no_name and has_word(value, word))


class TypedWords:
    """Knows the names of the fields that have held a word as a password, and of those in which it was then sent."""

    def __init__(self) -> None:
        self._keys: dict[str, set[str]] = {}
        self._unsent: set[str] = set()

    def note_typed(self, word: str, keys: Iterable[str]) -> None:
        self._keys.setdefault(word, set()).update(filter(None, keys))
        self._unsent.add(word)

    def forget(self, word: str) -> None:
        self._unsent.discard(word)

    def note_request(self, fields: Sequence[tuple[str, str]], *, is_write: bool) -> None:
        """Learn from a request. After the first write that has a word, other fields have it for their own reasons."""
        for word in list(self._unsent):
            keys = {key for key, value in fields if _carries(key, value, word) and not _names_a_user(key)}
            self._keys[word] |= set(filter(_names_a_password, keys)) or keys
            if keys and is_write:
                self._unsent.discard(word)

    def keys_of(self, word: str) -> set[str]:
        return self._keys.get(word, set())

    def is_innocent(self, key: str, value: str) -> bool:
        """Whether the value is such a word, in a field that has nothing to do with the password."""
        return value in self._keys and key not in self._keys[value]
