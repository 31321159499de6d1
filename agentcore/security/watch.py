"""What both halves of the gate, before the action and on the wire, know and do in common."""

import asyncio
import contextlib
from dataclasses import dataclass, field

from agentcore.aio import Background
from agentcore.browser.capture.pictures import boxes_showing, capture, mark
from agentcore.browser.reading.facts import Box
from agentcore.browser.tab import Tab
from agentcore.config import Config
from agentcore.controls import Controls
from agentcore.errors import ActionError, Blocked, ModelError, Superseded
from agentcore.events import Event, Notice, StateChanged
from agentcore.policies import Policy
from agentcore.security.gate.activity import Activity, GatedAction
from agentcore.security.gate.card_maker import CardMaker
from agentcore.security.gate.cards import ActionCard, Decision, Question, RequestCard
from agentcore.security.gate.host import GateHost, IsCovered
from agentcore.security.gate.model_review import objection
from agentcore.security.gate.signin import SignIns
from agentcore.security.gate.telemetry import Telemetry
from agentcore.security.injection import find_injection
from agentcore.security.network.boundaries import Boundaries, OutOfBounds
from agentcore.security.network.sites import origin_of
from agentcore.security.secrets import Vault
from agentcore.text import clean, map_strings
from agentcore.waits import PersonClock

_MOST_NOTICES = 50
_PICTURE_SECONDS = 5
_SHORTEST_COVERED = 8


@dataclass(frozen=True)
class SessionPolicy:
    """`write_origin` is an origin whose writes pass unasked under `guarded`, for testing one's own app."""

    policy: Policy = "guarded"
    boundaries: Boundaries = field(default_factory=Boundaries)
    write_origin: str = ""
    telemetry: Telemetry = field(default_factory=Telemetry)

    def allows_writes_to(self, url: str) -> bool:
        return bool(self.write_origin) and origin_of(url) == origin_of(self.write_origin) != ""


class Watch:
    def __init__(self, config: Config, terms: SessionPolicy, authority: GateHost, controls: Controls) -> None:
        self.config = config
        self.terms = terms
        self.authority = authority
        self.controls = controls
        self.vault = Vault()
        self.activity = Activity()
        self.sign_ins = SignIns()
        self.cards = CardMaker(self.vault, self.activity)
        self.notes: list[str] = []  # for the result of the current or the next action
        self.operator_notes: list[Decision] = []  # those that came with a note
        self.people = PersonClock()
        self.background = Background(Superseded)
        self._noticed: set[str] = set()

    def safe(self, text: str) -> str:
        return clean(self.vault.redact(text))

    async def record(self, event: Event) -> None:
        """The one way into the log, so that nothing reaches it unredacted."""
        fixed = {"type", "state", "source", "kind", "tool", "picture", "pictures", "approval_id", "write_id"}
        fixed |= {"code", "verdict", "permit_id", "fingerprints"}
        changed = map_strings(event.model_dump(exclude=fixed), self.safe)
        await self.authority.record(event.model_validate(event.model_dump(include=fixed) | changed))

    async def show_halt(self) -> None:
        """Records that a run is paused, or running again, if that has changed since it was last recorded."""
        controls = self.controls
        reason = controls.pause_reason if controls.paused else f"{controls.operator} has the controls."
        reason = reason if controls.halted else ""
        if reason != controls.shown_reason:
            controls.shown_reason = reason
            await self.record(StateChanged(state="paused" if reason else "running", reason=reason))

    def notice(self, notice: Notice) -> None:
        """Once for each text: a page can retry a blocked request for ever."""
        if notice.text not in self._noticed and len(self._noticed) < _MOST_NOTICES:
            self._noticed.add(notice.text)
            self.background.spawn(self.record(notice))

    def out_of_bounds(self, error: OutOfBounds) -> None:
        if str(error) not in self._noticed:
            self.notes.append(f"Blocked: {error}")
        self.notice(Notice(kind="blocked", text=str(error), origin=error.liftable))

    def scan(self, tab: Tab, text: str) -> None:
        page = self.activity.page(tab)
        if not page.injection and (passage := find_injection(text)):
            page.injection = passage
            self.notice(Notice(kind="injection", text=passage))

    async def secret_boxes(self, tab: Tab) -> list[Box]:
        """That includes every field for a card, once the agent has typed a password or card details, or met some."""
        typed = self.activity.passwords
        texts = [*self.vault.texts_to_cover(tab.url), *(each for each in typed if len(each) >= _SHORTEST_COVERED)]
        is_due = texts or typed or self.activity.page(tab).shows_card
        return await boxes_showing(await tab.main(), texts) if is_due else []

    async def picture(self, tab: Tab, outline: Box | None = None) -> bytes | None:
        """None rather than a picture that might show a secret."""
        # A tab's own deadlines stand still during a hold, and a page that waits on a synchronous request never answers.
        with contextlib.suppress(ActionError, TimeoutError):
            async with asyncio.timeout(_PICTURE_SECONDS):
                return await self._covered_picture(tab, outline)
        return None

    async def _covered_picture(self, tab: Tab, outline: Box | None) -> bytes | None:
        act = self.activity.act
        if not tab.network.holding_navigation:
            cover = await self.secret_boxes(tab)
        elif act and act.page_url == tab.url and (act.intent.verb != "enter" or not self.vault.typed):
            cover = act.secret_boxes  # the page answers no questions while its navigation is held
        elif self.vault.texts_to_cover(tab.url):
            return None
        else:
            cover = []
        return await mark(await capture(tab, quality=self.config.screenshot_quality), outline=outline, cover=cover)

    async def ask(
        self, tab: Tab, question: Question, about: GatedAction | None, is_covered: IsCovered | None = None
    ) -> Decision:
        """Returns a yes, or that a new permit covers it. Raises `Blocked` for a no."""
        if about and about.picture and about.ended is None and question.action.box:
            at_hand, about.picture = about.picture, None
            picture: bytes | None = await mark(at_hand, outline=question.action.box, cover=about.secret_boxes)
        else:
            picture = await self.picture(tab, question.action.box)
        if picture:
            question.action.picture = await self.authority.store_picture(picture)
        if act := self.activity.running:
            act.asked = True
        with self.people.waiting():
            decision = await self.authority.ask(question, is_covered)
        if decision.note and decision.status != "expired":
            self.operator_notes.append(decision)
        if decision.note and decision.status == "approved":
            self.notes.append(f'{decision.by} approved it, with the note: "{decision.note}"')
        unsent = "This was not sent." if about and about.sent else "Nothing was sent."
        if decision.status == "expired":
            self.controls.pause("An approval expired, so what it held was not sent. Resume to let the agent go on.")
            raise Blocked(f"Nobody decided in time, so it was denied. {unsent}")
        if decision.status == "denied":
            note = f' Their note: "{decision.note}"' if decision.note else ""
            raise Blocked(f"Denied by {decision.by}. {unsent}{note}")
        return decision

    async def second_opinion(self, tab: Tab, action: ActionCard, requests: list[RequestCard]) -> str | None:
        """Raises `ModelError` if there is no security model, or if it fails."""
        if (model := await self.authority.security_model()) is None:
            raise ModelError("There is no security model.")
        picture = await self.picture(tab, action.box) if self.config.security_use_screenshot else None
        try:
            return await objection(model, action, requests, picture)
        except ModelError as error:
            self.notice(
                Notice(kind="security_model", text=f"The security model is failing, so every write asks. {error}")
            )
            raise
