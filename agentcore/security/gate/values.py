"""Recognises what the agent entered or remembered, however a request spells it."""

import base64
import re
from functools import lru_cache
from urllib.parse import unquote_plus

from agentcore.security.gate.calls import Fields
from agentcore.security.spellings import encodings

_SHORTEST_SUBSTRING = 4
_REMEMBERED_CALLS = 4
_TELLING_WORD = re.compile(r"(?=[\w@.+-]*[\d@])\w[\w@.+-]{4,}\w")  # a code or an address inside a longer note


class Values:
    def __init__(self) -> None:
        self._whole: set[str] = set()
        self._parts: set[str] = set()
        # A held call is judged again at every turn, and it may have megabytes.
        self._in_fields = lru_cache(_REMEMBERED_CALLS)(self._search)

    def add(self, *values: str) -> None:
        self._in_fields.cache_clear()
        for value in filter(None, map(str.strip, values)):
            self._whole.add(_plain(value))
            if len(value) >= _SHORTEST_SUBSTRING:
                for part in {value, *filter(_TELLING_WORD.fullmatch, re.findall(r"\w[\w@.+-]*\w", value))}:
                    self._parts.update(map(_plain, (part, *encodings(part.encode(errors="replace").decode()))))

    def is_one(self, text: str) -> bool:
        return _plain(text) in self._whole

    def in_text(self, text: str, *, short_ones: bool = True) -> bool:
        spellings = set(map(_plain, {text, text.strip('"'), unquote_plus(text), _from_base64(text)}))
        if short_ones and self._whole & spellings:
            return True
        return any(part in each for part in self._parts for each in spellings)

    def in_fields(self, fields: Fields, *, short_ones: bool = True) -> bool:
        return bool(self._whole) and self._in_fields(fields, short_ones=short_ones)

    def _search(self, fields: Fields, *, short_ones: bool) -> bool:
        return any(
            self.in_text(value, short_ones=short_ones) or (short_ones and _plain(key) in self._whole)
            for key, value in fields
        )

    def in_address(self, url: str) -> bool:
        """Whether the address holds a value. Short ones do not count: every address holds some 1 or "on"."""
        spellings = (_plain(url), _plain(unquote_plus(url)), _plain(unquote_plus(unquote_plus(url))))
        return any(part in each for part in self._parts for each in spellings)


def _plain(text: str) -> str:
    return " ".join(text.split()).casefold()


def _from_base64(text: str) -> str:
    try:
        return base64.b64decode(text, validate=True).decode()
    except ValueError:
        return text
