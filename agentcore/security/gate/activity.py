"""What the agent has done so far, which tells its writes from a page's own traffic."""

import re
from collections import Counter
from dataclasses import dataclass, field
from time import monotonic
from weakref import WeakKeyDictionary

from agentcore.browser.facts import Box
from agentcore.browser.tab import Tab
from agentcore.errors import Blocked
from agentcore.security.gate.calls import Call
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.rules import Rule
from agentcore.security.gate.values import Values
from agentcore.security.network.sites import origin_of, same_site, site_of

_MOST_ROUTINE_FIELDS = 500
_NUMBER = re.compile(r"[\d.]+")
_FAREWELL_SECONDS = 3
_LATE_WRITE_SECONDS = 5
_LEFT_BEHIND_SECONDS = 60


@dataclass
class Grant:
    """A person's yes to one action, which covers the writes that it sends to these sites."""

    approval_id: str
    by: str
    sites: set[str]
    used: bool = False


@dataclass
class GatedAction:
    """One action on its way through the gate. It is kept until the next, since a write can come late."""

    tool: str
    summary: str
    intent: Intent
    claim: str = ""
    ruled: bool = False  # a skill's release has standing rules for what this step sends, and the wire holds the rest
    page_url: str = ""
    risk: str | None = None
    hold_reads: bool = False  # a risky action under `strict` is shown as its requests, even those by GET
    linked_sites: set[str] = field(default_factory=set)
    cleared_address: str = ""  # one that a person let it open, with the data in it
    secret_boxes: list[Box] = field(default_factory=list)
    picture: bytes | None = None  # of the page just before it, for the first card
    grant: Grant | None = None
    asked: bool = False
    denial: Blocked | None = None
    failure: Blocked | None = None
    ended: float | None = None
    dialog: object = None  # the one that it left open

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
    routine: dict[tuple[object, ...], set[tuple[str, str]]] = field(default_factory=dict)  # fields seen, by shape
    refused: set[tuple[object, ...]] = field(default_factory=set)
    rules: set[Rule] = field(default_factory=set)
    injection: str | None = None
    holds_secret: bool = False
    shows_card: bool = False
    card_allowed: bool = False

    def note_routine(self, write: Call) -> None:
        seen = self.routine.setdefault(write.shape, set())
        if len(seen) < _MOST_ROUTINE_FIELDS:
            seen.update(write.fields)

    def repeats(self, write: Call) -> bool:
        """Whether the page has sent this by itself before, counters and clocks aside."""
        seen = {(key, _NUMBER.sub("0", value)) for key, value in self.routine.get(write.shape, ())}
        return write.shape in self.routine and all(
            (key, _NUMBER.sub("0", value)) in seen for key, value in write.fields
        )


class Activity:
    def __init__(self) -> None:
        self.act: GatedAction | None = None
        self.entered = Values()
        self.private = Values()  # typed or remembered
        self.typing: str | None = None  # what the latest action typed
        self.passwords: set[str] = set()  # and card details
        self.risky_links: dict[str, str] = {}  # with their risks: a reload would follow one again
        self.unasked: Counter[str] = Counter()
        self._pages: WeakKeyDictionary[Tab, PageRecord] = WeakKeyDictionary()
        self._last_acted: dict[str, float] = {}  # by site
        self._latest: tuple[str, PageRecord] | None = None  # the page of the latest action, with its tab's id

    @property
    def running(self) -> GatedAction | None:
        return self.act if self.act and self.act.ended is None else None

    def page(self, tab: Tab) -> PageRecord:
        known = self._pages.get(tab)
        if known is None or known.number != tab.documents:
            if known:
                known.previous = None
            known = self._pages[tab] = PageRecord(tab.documents, tab.committed_url, known)
        if not known.acted_on:  # a site's tabs talk to each other, so one can send what was done in another
            known.acted_on = 0 < tab.committed_at < self._last_acted.get(site_of(known.url), 0)
        return known

    def note_action(self, tab: Tab) -> None:
        page = self.page(tab)
        page.acted_on = True
        self._last_acted[site_of(page.url)] = monotonic()
        self._latest = tab.id, page

    def left_behind(self, tab: Tab, url: str) -> PageRecord | None:
        """The page of the latest action, if that was in another tab. Its workers send with no frame to name it by."""
        if not self._latest or self._latest[0] == tab.id:
            return None
        page = self._latest[1]
        is_recent = monotonic() - self._last_acted[site_of(page.url)] < _LEFT_BEHIND_SECONDS
        return page if is_recent and same_site(url, page.url) else None

    def sender(self, tab: Tab, headers: dict[str, str]) -> PageRecord:
        """A page that is being left can still send, and its request arrives when the next one is already there."""
        page = self.page(tab)
        if not (left := page.previous):
            return page
        referrer = headers.get("referer") or headers.get("ping-from", "").partition("#")[0]
        origin = origin_of(headers.get("origin", ""))
        if origin and origin_of(left.url) != origin_of(page.url):
            return left if origin == origin_of(left.url) else page
        from_left = referrer == left.url.partition("#")[0]
        from_new = referrer in (page.url.partition("#")[0], tab.url.partition("#")[0])
        if from_left != from_new:
            return left if from_left else page
        just_left = not page.acted_on and monotonic() - tab.committed_at < _FAREWELL_SECONDS
        return left if left.acted_on and just_left else page

    def carries_entered(self, write: Call, page: PageRecord) -> bool:
        """A field that the page sent just so before the agent came is the page's own, whatever it resembles."""
        known = page.routine.get(write.shape, ())
        fields = [each for each in write.fields if each not in known]
        return self.entered.in_fields(fields) or any(self._is_being_typed(value) for _, value in fields)

    def is_background(self, write: Call, page: PageRecord, origin: str) -> bool:
        """`origin` is that of the frame or worker which sends it."""
        foreign = origin_of(origin) and not same_site(origin, page.url)
        if foreign or write.unreadable or not same_site(write.url, page.url) or self.carries_entered(write, page):
            return False
        if not page.acted_on:
            page.note_routine(write)
        return write.shape in page.routine

    def _is_being_typed(self, value: str) -> bool:
        """Pages send a text's beginnings and its single keys, and an emptied field is a change too."""
        if self.typing is None or not value:
            return value == self.typing
        return self.typing.startswith(value) or (len(value) == 1 and value.isalpha() and value in self.typing)
