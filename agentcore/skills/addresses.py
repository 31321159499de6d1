"""Finds the parts of an address that are values from the task, such as the 6 of "ticket 6" in /ticket/6."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import unquote, unquote_plus

from agentcore.skills.definition import slug

_ADDRESS = re.compile(r"\b(?:https?://|localhost\b|www\.|\d+(?:\.\d+){3})\S*")
_SITE = re.compile(r"(?:\w+://[^/?#]*)?")
_PART = re.compile(
    r"[?&](?P<key>[^=&#?]+)=(?P<argument>[^&#]+)|/(?P<segment>[^/?#&]+?)(?=(?:\.[a-z]{3,4})?(?:[/?#]|$))"
)
_ID = re.compile(r"(?:[A-Z]{1,10}-?)?\d[\d-]*")
_JOINED = re.compile(r"([A-Za-z]{3,})[-_]?(\d+)")
_COLLECTION = re.compile(r"[a-z_-]+s|wiki|user|people|profile|tag|category|project|milestone")
_OF_THE_SITE = re.compile(
    r"new|add|create|edit|update|change|delete|remove|view|show|list|all|open|search|index|home|login|admin|settings"
    r"|save|export|import|history|details?|comments?|true|false|yes|no|on|off|an?|the|to|in|v\d"
)
_NAMELESS_KEY = re.compile(r"id|pk|no|nr|num|number|key")
_VERB_KEY = re.compile(r"action|do|op|cmd|mode|method|view|format|sort|order_?by|.*token")
_PAGING_KEY = re.compile(r"page|offset|start|limit|max|per_page|step|tab|v|version")


@dataclass(frozen=True)
class Part:
    """A segment of the path or a value of the query. `noun` is its key, or the segment before it."""

    value: str
    noun: str
    in_query: bool
    span: tuple[int, int]
    is_joined: bool = False  # it follows its noun within one segment, as in /issue6

    @property
    def is_paging(self) -> bool:
        return self.in_query and bool(_PAGING_KEY.fullmatch(self.noun))


def parts_of(url: str) -> Iterator[Part]:
    site, before = _SITE.match(url), ""
    for found in _PART.finditer(url, site.end() if site else 0):
        if found["key"]:
            key = slug(unquote_plus(found["key"]))
            names_kind = before.isalpha() and not _OF_THE_SITE.fullmatch(before)
            noun = before if _NAMELESS_KEY.fullmatch(key) and names_kind else key
            yield Part(unquote_plus(found["argument"]), noun, True, found.span("argument"))
        else:
            yield Part(value := unquote(found["segment"]), before, False, found.span("segment"))
            if joined := _JOINED.fullmatch(found["segment"]):
                end = found.end("segment")
                yield Part(joined[2], joined[1].casefold(), False, (end - len(joined[2]), end), is_joined=True)
            before = value


def replaced(url: str, replacement: Callable[[Part], str | None]) -> str:
    """The address with each part for which there is a replacement replaced."""
    pieces, end = [], 0
    for part in parts_of(url):
        if part.span[0] >= end and (text := replacement(part)):
            pieces += [url[end : part.span[0]], text]
            end = part.span[1]
    return "".join([*pieces, url[end:]])


def as_a_word(value: str) -> re.Pattern[str]:
    """Matches the value where it stands by itself: 6 in "#6", and not in "16", "6.5" or "6-b"."""
    return re.compile(rf"(?<![\w@{{-])(?<!\d[.,:/]){re.escape(value)}(?![\w@}}-]|[.,:/]\d)", re.IGNORECASE)


def _singular(noun: str) -> str:
    return re.sub(r"(?<=[^su])s$", "", re.sub(r"ies$", "y", noun))


class Task:
    """The text that a recording was made for."""

    def __init__(self, text: str) -> None:
        self._prose = " ".join(_ADDRESS.sub(" ", text).split())
        pasted = (part for url in _ADDRESS.findall(text) for part in parts_of(url.rstrip(".,;:)")))
        self._pasted = {part.value for part in pasted if not part.is_joined}

    def mentions(self, value: str) -> int:
        return len(as_a_word(value).findall(self._prose))

    def gives(self, part: Part) -> bool:
        """Whether the part is a value that the task names, and not one of the site's own words such as "ticket"."""
        value = part.value
        if part.is_joined:
            return bool(
                re.search(rf"\b{part.noun} (?:number |no\. |id )?#?{as_a_word(value).pattern}", self._prose, re.I)
            )
        if part.in_query and _VERB_KEY.fullmatch(part.noun):
            return False
        if _OF_THE_SITE.fullmatch(value.casefold()) or (part.is_paging and value.isdigit()):
            return bool(re.search(rf"\b{re.escape(part.noun)} {re.escape(value)}\b", self._prose)) and value.isdigit()
        if value in self._pasted and _ID.fullmatch(value):
            return True
        if not (self.mentions(value) or self.mentions(re.sub("[-_]", " ", value))):
            return False
        is_quoted = re.search(rf"[\"'“‘«]{re.escape(value)}[\"'”’»]", self._prose, re.IGNORECASE)
        if part.in_query or re.search(r"[\d@]", value):
            return True
        stands_out = is_quoted or not value.islower() or _COLLECTION.fullmatch(part.noun)
        return bool(part.noun and stands_out and not _OF_THE_SITE.fullmatch(part.noun))

    def label_for(self, part: Part) -> str:
        """What to call the value: as the task does if the address agrees or has no word for it."""
        before = re.search(rf"([^\W\d]{{3,}}) (?:number |no\. |id )?#?{as_a_word(part.value).pattern}", self._prose)
        said, noun = before[1].casefold() if before else "", part.noun if part.in_query else _singular(part.noun)
        if not re.fullmatch(r"[^\W\d][\w-]{2,}", noun):
            noun = "search" if noun == "q" else said or "value"
        return (said if said and noun.startswith(said) else noun).replace("_", " ").capitalize()
