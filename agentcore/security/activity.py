"""What the agent has done so far, which tells its writes from a page's own traffic."""

import base64
import re
from collections import Counter
from dataclasses import dataclass, field
from time import monotonic
from urllib.parse import unquote_plus
from weakref import WeakKeyDictionary

from agentcore.browser.facts import Box
from agentcore.browser.tab import Tab
from agentcore.errors import Blocked
from agentcore.security.intent import Intent
from agentcore.security.rules import Rule
from agentcore.security.secrets import encodings
from agentcore.security.sites import same_site, site_of
from agentcore.security.writes import Write

_SHORTEST_SUBSTRING = 4
_FAREWELL_SECONDS = 1
_LATE_WRITE_SECONDS = 5


@dataclass
class Grant:
    """A person's yes to one action, which covers the writes that it sends to these sites."""

    approval_id: str
    by: str
    sites: set[str]
    used: bool = False


@dataclass
class Act:
    """One action on its way through the gate. It is kept until the next, since a write can come late."""

    tool: str
    summary: str
    intent: Intent
    claim: str = ""
    page_url: str = ""
    risk: str | None = None
    hold_reads: bool = False  # a risky action under `strict` is shown as its first request, even a GET
    linked_sites: set[str] = field(default_factory=set)
    secret_boxes: list[Box] = field(default_factory=list)
    grant: Grant | None = None
    asked: bool = False
    denial: Blocked | None = None
    failure: Blocked | None = None
    ended: float | None = None

    def grant_for(self, url: str) -> Grant | None:
        """After the action has settled, its grant lasts a moment longer, and only if nothing has used it."""
        grant = self.grant
        if not grant or site_of(url) not in grant.sites:
            return None
        in_time = self.ended is None or (not grant.used and monotonic() - self.ended < _LATE_WRITE_SECONDS)
        return grant if in_time else None


@dataclass
class PageRecord:
    """One document of one tab."""

    number: int
    url: str
    previous: "PageRecord | None" = None
    acted_on: bool = False
    routine: set[tuple[object, ...]] = field(default_factory=set)
    refused: set[tuple[object, ...]] = field(default_factory=set)
    rules: set[Rule] = field(default_factory=set)
    injection: str | None = None
    holds_secret: bool = False
    card_allowed: bool = False


class Values:
    """Texts to be recognised inside requests."""

    def __init__(self) -> None:
        self._whole: set[str] = set()
        self._parts: set[str] = set()

    def add(self, *values: str) -> None:
        for value in filter(None, map(str.strip, values)):
            self._whole.add(_plain(value))
            if len(value) >= _SHORTEST_SUBSTRING:
                self._parts.update(map(_plain, (value, *encodings(value.encode(errors="replace").decode()))))

    def in_text(self, text: str) -> bool:
        spellings = {_plain(text), _plain(unquote_plus(text)), _plain(_from_base64(text))}
        return bool(self._whole & spellings) or any(part in each for part in self._parts for each in spellings)

    def in_write(self, write: Write) -> bool:
        return bool(self._whole) and any(
            self.in_text(value) or _plain(key) in self._whole for key, value in write.fields
        )

    def in_address(self, url: str) -> bool:
        """Short values are left out here: every address holds some 1 or "on"."""
        spellings = (_plain(url), _plain(unquote_plus(url)), _plain(unquote_plus(unquote_plus(url))))
        return any(part in each for part in self._parts for each in spellings)


def _plain(text: str) -> str:
    return re.sub(r"\s+", " ", text).strip().casefold()


def _from_base64(text: str) -> str:
    try:
        return base64.b64decode(text, validate=True).decode()
    except ValueError:
        return text


class Activity:
    def __init__(self) -> None:
        self.act: Act | None = None
        self.entered = Values()
        self.private = Values()  # typed or remembered
        self.passwords: set[str] = set()
        self.unasked: Counter[str] = Counter()
        self._pages: WeakKeyDictionary[Tab, PageRecord] = WeakKeyDictionary()

    @property
    def running(self) -> Act | None:
        return self.act if self.act and self.act.ended is None else None

    def page(self, tab: Tab) -> PageRecord:
        known = self._pages.get(tab)
        if known is None or known.number != tab.documents:
            if known:
                known.previous = None
            known = self._pages[tab] = PageRecord(tab.documents, tab.committed_url, known)
        return known

    def sender(self, tab: Tab, referrer: str) -> PageRecord:
        """A page that is being left can still send, and its request arrives when the next one is already there."""
        page = self.page(tab)
        if page.previous and page.previous.acted_on and monotonic() - tab.committed_at < _FAREWELL_SECONDS:
            from_new = referrer in (page.url.partition("#")[0], tab.url.partition("#")[0])
            if not from_new or page.previous.url == page.url:
                return page.previous
        return page

    def is_background(self, write: Write, page: PageRecord) -> bool:
        if write.unreadable or not same_site(write.url, page.url) or self.entered.in_write(write):
            return False
        if not page.acted_on:
            page.routine.add(write.shape)
        return write.shape in page.routine
