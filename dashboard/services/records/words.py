"""The search terms of a session, for History. A term that starts with `=` is a filter, and cannot match a word."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote_plus

from agentcore.errors import Blocked
from agentcore.security.network.sites import endpoint_of, is_address, spell_endpoint

_LONGEST_WORD = 40
_MOST_IN_TEXT = 400
_MOST_IN_CHANGE = 5000
_MOST_IN_ADDRESS = 30
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese put no space between words
_WORD = re.compile(rf"(?=([{_UNSPACED}]{{1,2}}))|((?:(?![{_UNSPACED}])[^\W_])+)")


def words_in(text: str, most: int = _MOST_IN_TEXT) -> list[str]:
    """The distinct words, without case and accents. In a script without spaces, each pair of characters is a word."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text[:50_000].casefold()))
    found = (pair or word[:_LONGEST_WORD] for pair, word in _WORD.findall(unicodedata.normalize("NFC", plain)))
    return list(islice(dict.fromkeys(found), most))


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value.values(), *value]
    if isinstance(value, list):
        for each in value:
            yield from _texts_in(each)
    elif value is not None:
        yield str(value)


def words_of(value: object) -> list[str]:
    """The words in a JSON value. Written out as JSON, a line's first word would be joined to the `n` before it."""
    return words_in(" ".join(_texts_in(value)))


def site_term(site: str) -> str:
    return f"=site {site}"[:300]


def had_term(what: str) -> str:
    return f"=had {what}"


def _of_address(url: str) -> list[str]:
    if not (endpoint := endpoint_of(url)):
        return []
    labels = endpoint[0].split(".")
    parents = [] if is_address(endpoint[0]) else [".".join(labels[at:]) for at in range(1, len(labels) - 1)]
    sites = [endpoint[0], spell_endpoint(endpoint), *parents]
    return [*map(site_term, sites), *words_in(unquote_plus(url.partition("://")[2]), _MOST_IN_ADDRESS)]


def _of_changes(changes: list[dict[str, str]]) -> list[str]:
    """The words of changed fields. Added and removed words come first, so that a long text cannot crowd them out."""
    found = []
    for change in changes:
        before, after = (words_in(change[side], _MOST_IN_CHANGE) for side in ("before", "after"))
        stayed = set(before) & set(after)
        found += [*words_in(change["label"]), *sorted([*after, *before], key=stayed.__contains__)[:_MOST_IN_TEXT]]
    return found[:_MOST_IN_CHANGE]


def terms_of(kind: str, data: dict[str, Any]) -> list[str]:
    match kind:
        case "message":
            return words_in(data["text"])
        case "result":
            return [*words_in(data["output"]), *words_of(data.get("data"))]
        case "state":
            return words_in(data["reason"]) if data["state"] == "failed" else []
        case "step":
            terms = _of_address(data["url"]) if data["url"] != data.get("url_before") else []
            return [*terms, had_term("denial")] if data["exit_code"] == Blocked.exit_code else terms
        case "write" if data.get("code") != "model_read":
            return [had_term("change"), *_of_changes(data.get("changes", []))]
        case "approval":
            return [had_term("approval"), had_term("denial")] if data["status"] == "denied" else [had_term("approval")]
        case "notice" if data["kind"] == "injection":
            return [had_term("injection")]
    return []
