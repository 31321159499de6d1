"""Tracks the agent's actions and input, so that their calls can be told from a page's own traffic."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from time import monotonic
from weakref import WeakKeyDictionary

from agentcore.browser.reading.facts import Box, Edit, Facts
from agentcore.browser.tab import Tab
from agentcore.browser.world import World
from agentcore.errors import Blocked
from agentcore.security.gate.allowances.trail import PageState, Trail
from agentcore.security.gate.background import BackgroundTraffic
from agentcore.security.gate.calls import Call
from agentcore.security.gate.facts import Cause, Consent
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.permits import Permit, Use
from agentcore.security.gate.values import Values
from agentcore.security.network.sites import origin_of, same_site, site_of

CAUSE_SECONDS = 3  # how long after its end an action may still be what a call comes of
_FAREWELL_SECONDS = 3
_LEFT_BEHIND_SECONDS = 60
_REMEMBERED_EDITS = 1000
_PASSIVE_GESTURES = ("hover", "focus", "scroll", "dismiss")


@dataclass(eq=False)
class PageRecord:
    """What the gate knows about one document of one tab."""

    number: int
    url: str
    previous: "PageRecord | None" = None
    acted_on: bool = False
    background: BackgroundTraffic = field(default_factory=BackgroundTraffic)
    edits: dict[World, list[Edit]] = field(default_factory=dict)  # of each frame worked in, as last read
    rules: dict[str, list[Permit]] = field(default_factory=dict)  # by the approval that made them
    denied_shapes: set[tuple[object, ...]] = field(default_factory=set)  # until the next action
    denied_own_calls: set[tuple[object, ...]] = field(default_factory=set)
    left_at: float = 0.0  # when a request for the next page was last let go
    form_sent_at: float = 0.0  # when a person approved one
    holds_denied_input: bool = False  # then it sends nothing more, and is due to be loaded again
    injection: str | None = None
    holds_secret: bool = False
    shows_card: bool = False
    card_allowed: bool = False
    worked_by_hand: bool = False  # since its last write, where two must agree. Its edits are then not all known


@dataclass(frozen=True)
class Grant:
    """An approval that also covers what its action goes on to send to these sites."""

    consent: Consent
    sites: frozenset[str]


@dataclass(eq=False)
class SentWrite:
    """A released write, for telling the caller what became of it."""

    request: str
    answer: str = "no answer yet, so it may have taken effect"

    def __str__(self) -> str:
        return f"{self.request} ({self.answer})"


@dataclass(eq=False)
class GatedAction:
    """One action on its way through the gate. It is kept after its end, since a call can come late."""

    tool: str
    summary: str
    intent: Intent
    claim: str = ""
    ruled: bool = False  # a skill's release has rules for what this step sends
    picture: bytes | None = None  # of the page just before it, for the first card
    storing_picture: asyncio.Task[str] | None = field(default=None, init=False)  # that one, with the target outlined
    world: World | None = None
    step: int | None = None
    ticks: bool | None = None  # the state that a toggle sets

    # Set when it is admitted.
    tab: Tab | None = None
    page: PageRecord | None = None
    page_url: str = ""
    use: Use | None = None
    risk: str | None = None
    places: list[str] = field(default_factory=list)  # by which it may require two people
    linked_sites: set[str] = field(default_factory=set)
    cleared_address: str = ""  # one that a person let it open, with the data in it
    secret_boxes: list[Box] = field(default_factory=list)
    reviews_left: int = 0  # how often the security model may yet be asked about what it loads by GET
    started: float = 0.0
    row_page: PageState | None = None  # only while a job's row runs

    # What came of it.
    grant: Grant | None = None
    asked: bool = False
    covered: bool = False  # a call of its own was shown or released
    sent: list[SentWrite] = field(default_factory=list)
    change_was_refused: bool = False  # then a second try would be risky again
    denial: Blocked | None = None
    failure: Blocked | None = None
    ended: float | None = None
    dialog: object = None  # the one that it left open
    typing: tuple[Facts, str] | None = None  # by hand: the field, and what it holds if no key has moved the caret

    @property
    def cause(self) -> Cause:
        assert self.use
        target = self.intent.target
        edits_field = self.intent.verb == "enter" or self.use.is_typing or bool(target and target.field)
        return Cause(self.use, bool(self.risk), edits_field and self.intent.verb != "submit")

    @property
    def is_passive(self) -> bool:
        """Whether it sends at once or not at all, and so is no cause once another action has followed."""
        return self.intent.verb == "navigate" or self.intent.gesture in _PASSIVE_GESTURES

    @property
    def only_leaves(self) -> bool:
        """Whether what the page sends on being left is the page's own, and none of this action's doing."""
        return self.covered or self.intent.verb == "navigate" or bool(self.intent.target and self.intent.target.href)

    def consent_for(self, url: str) -> Consent | None:
        return self.grant.consent if self.grant and site_of(url) in self.grant.sites else None


@dataclass
class _Input:
    """What was put into one control and is not yet part of a released write."""

    page: PageRecord
    values: Values = field(default_factory=Values)
    is_recognisable: bool = True


class Activity:
    def __init__(self) -> None:
        self.latest: GatedAction | None = None
        self.trail: Trail | None = None  # of the job's row that is running
        self.entered = Values()
        self.private = Values()  # typed or remembered
        self.passwords: set[str] = set()  # and card details
        self.card_numbers: frozenset[str] = frozenset()  # the digits of what card fields have held
        self.uploads: dict[str, dict[str, object]] = {}  # what the agent has given to the page, by file name
        self.step: int | None = None  # the latest to have started
        self.risky_links: dict[str, str] = {}  # with their risks: a reload would follow one again
        self.unasked: Counter[str] = Counter()
        self._edits: dict[tuple[str, ...], Edit] = {}  # by address, name, label and value, the latest last
        self._recent: list[GatedAction] = []
        self._risky: GatedAction | None = None
        self._inputs: dict[Use, _Input] = {}
        self._pages: WeakKeyDictionary[Tab, PageRecord] = WeakKeyDictionary()
        self._last_acted: dict[str, float] = {}  # by site
        self._latest_page: tuple[str, PageRecord] | None = None  # the page of the latest action, with its tab's id

    @property
    def running(self) -> GatedAction | None:
        return self.latest if self.latest and self.latest.ended is None else None

    @property
    def risky(self) -> GatedAction | None:
        """The risky action whose change has not been seen yet. Until it is, a GET may be that change."""
        action = self._risky
        if not (action and self._is_still_shown(action)):
            return None
        is_over = action.change_was_refused and not (action is self.latest and _is_recent(action))
        return None if is_over else action

    def watch_reads_after(self, action: GatedAction | None) -> None:
        self._risky = action

    def begin(self, action: GatedAction) -> None:
        action.started, self.latest = monotonic(), action
        self._recent = [*filter(_is_recent, self._recent), *([action] if action.intent.verb != "export" else [])]

    def causes(self, page: PageRecord, *, navigation: bool) -> list[GatedAction]:
        """The actions that a call of that page may come of, the latest last."""
        return [
            action
            for action in filter(_is_recent, self._recent)
            if (action is self._recent[-1] or not (action.covered or action.is_passive))
            and (navigation or action.started > page.left_at or not action.only_leaves)
            and (action.page is page or (page.acted_on and self._is_still_shown(action)))
        ]

    def _is_still_shown(self, action: GatedAction) -> bool:
        tab = action.tab
        return bool(tab and action.page and action.page.number == tab.documents and not tab.page.is_closed())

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
        self._latest_page = tab.id, page

    def left_behind(self, tab: Tab, url: str) -> PageRecord | None:
        """The page of the latest action, if that was in another tab. A request of its workers names no frame."""
        if not self._latest_page or self._latest_page[0] == tab.id:
            return None
        page = self._latest_page[1]
        is_recent = monotonic() - self._last_acted[site_of(page.url)] < _LEFT_BEHIND_SECONDS
        return page if is_recent and same_site(url, page.url) else None

    def sender(self, tab: Tab, headers: dict[str, str]) -> PageRecord:
        """Find the page that sent a request. One that is being left can still send after the next has loaded."""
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

    def note_entered(self, *values: str) -> None:
        """Note what the running action puts into its control. With no value, any later call may carry it."""
        self.entered.add(*values)
        if (action := self.running) and action.use and action.page:
            given = self._inputs.setdefault(action.use, _Input(action.page))
            given.page, given.is_recognisable = action.page, bool(values)
            given.values.add(*values)

    def remember_edits(self, page: PageRecord) -> None:
        """Keep a page's edits. It forgets them at a write, and going back can restore their values without them."""
        address = page.url.partition("#")[0]
        for edit in (edit for edits in page.edits.values() for edit in edits):
            self._edits.pop(key := (address, edit.name, edit.label, edit.after), None)
            self._edits[key] = edit
        while len(self._edits) > _REMEMBERED_EDITS:
            del self._edits[next(iter(self._edits))]

    def edits_ever_on(self, page: PageRecord) -> list[Edit]:
        return [edit for (address, *_), edit in self._edits.items() if address == page.url.partition("#")[0]]

    def carried_by(self, call: Call, page: PageRecord) -> list[Use]:
        """The controls whose unsent input the call carries. A short value counts only on its own page."""
        return [
            use
            for use, given in self._inputs.items()
            if (given.page is page and (call.unreadable or not given.is_recognisable))
            or given.values.in_fields(call.fields, short_ones=given.page is page)
        ]

    def note_sent(self, uses: list[Use]) -> None:
        for use in uses:
            self._inputs.pop(use, None)

    def note_read_by(self, use: Use) -> None:
        """Forget a tick that has sent a call of its own: it is not waiting to go with another."""
        if use in self._inputs and not self._inputs[use].is_recognisable:
            del self._inputs[use]


def _is_recent(action: GatedAction) -> bool:
    return action.ended is None or monotonic() - action.ended < CAUSE_SECONDS
