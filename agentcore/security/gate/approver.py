"""Puts a card to a person or to the security model, and returns their decision."""

from collections.abc import Awaitable, Callable, Collection, Sequence

from agentcore.browser.capture.pictures import mark
from agentcore.browser.reading.facts import Box
from agentcore.browser.tab import Tab
from agentcore.controls import Controls
from agentcore.errors import Denied, ModelError
from agentcore.events import Notice
from agentcore.llm.model import Model, Reply
from agentcore.security.event_log import EventLog
from agentcore.security.gate import digests
from agentcore.security.gate.activity import GatedAction
from agentcore.security.gate.cards import ActionCard, Decision, Question, RequestCard
from agentcore.security.gate.facts import Consent
from agentcore.security.gate.host import GateHost, IsCovered
from agentcore.security.gate.lasting import LastingCards
from agentcore.security.gate.model_review import objection_in, review
from agentcore.security.gate.pending import PendingCall
from agentcore.security.gate.quorum import is_login
from agentcore.security.gate.state import GateState

_TOO_FEW = "Two people must agree to this now, so it is asked again."


class Approver:
    def __init__(self, host: GateHost, state: GateState, log: EventLog, controls: Controls) -> None:
        self.on_spend: list[Callable[[], Awaitable[None]]] = []
        self.lasting: LastingCards | None = None  # set if a run's cards can outlast the browser
        self._host = host
        self._state = state
        self._log = log
        self._controls = controls

    async def ask(
        self,
        tab: Tab,
        question: Question,
        action: GatedAction | None,
        places: Collection[str],
        is_covered: IsCovered | None = None,
        calls: Sequence[PendingCall] = (),
    ) -> Decision:
        """Wait until as many people approve as the `places` require, or a new permit covers the question.

        Raises `Denied` otherwise.
        """
        state = self._state
        while True:
            question.quorum = state.required_at(*places)
            question.places = state.cards.places(
                each for each in places if not is_login(each) or state.required_at(each) > state.required_at()
            )
            decision = await self._ask(tab, question, action, is_covered, calls)
            # A requirement may have been set, or one of the two removed, between a yes and its use.
            if decision.status == "covered" or decision.backing.quorum >= state.required_at(*places):
                return decision
            await self.void(decision, _TOO_FEW)

    async def _ask(
        self,
        tab: Tab,
        question: Question,
        action: GatedAction | None,
        is_covered: IsCovered | None,
        calls: Sequence[PendingCall],
    ) -> Decision:
        if running := self._state.activity.running:
            running.asked = True
        if lasting := self._lasting_now:
            of_action = [digests.of_action(action, question.code)] if action and not calls else []
            question.digests = of_action or await lasting.digests_of(calls)
            if late_yes := await lasting.host.spend_late_yes(question.digests):
                return late_yes
        if picture := await self._picture_for(tab, question, action):
            question.action.picture = picture
        with self._controls.clock.waiting():
            decision = await self._host.ask(question, is_covered)
        if decision.note and decision.status != "expired":
            self._controls.decision_notes.append((decision.status, decision.note))
        if decision.note and decision.status == "approved":
            self._log.notes.append(f'{decision.by} approved it, with the note: "{decision.note}"')
        unsent = "This was not sent." if action and action.sent else "Nothing was sent."
        if decision.status == "expired":
            self._controls.pause("An approval expired, so what it held was not sent. Resume to let the agent go on.")
            raise Denied(f"Nobody decided in time, so it was denied. {unsent}")
        if decision.status == "denied":
            note = f' Their note: "{decision.note}"' if decision.note else ""
            raise Denied(f"Denied by {decision.by}. {unsent}{note}")
        return decision

    @property
    def _lasting_now(self) -> LastingCards | None:
        return self.lasting if self.lasting and self.lasting.applies() else None

    async def has_late_yes(self, calls: Sequence[PendingCall]) -> bool:
        """Whether these calls must go by a late yes, or else by a new card."""
        lasting = self._lasting_now
        return lasting is not None and await lasting.host.has_late_yes(await lasting.digests_of(list(calls)))

    async def spend(self, decision: Decision) -> Consent:
        """Mark an approval as used, so that it releases nothing a second time."""
        if not decision.is_spent:
            await self._host.spend(decision.approval_id)
        for listener in self.on_spend:
            await listener()
        return Consent(decision.by, decision.approval_id, decision.backing)

    async def void(self, decision: Decision, why: str) -> None:
        await self._host.void(decision.approval_id, why)

    async def ask_model(self, tab: Tab, action: ActionCard, requests: list[RequestCard]) -> str | None:
        """Return the security model's objection, if it has one. Raises `ModelError` if there is none, or it fails."""
        if (model := await self._state.security_model()) is None:
            raise ModelError("There is no security model.")
        state = self._state
        picture = await state.screenshots.take(tab, action.box) if state.config.security_use_screenshot else None
        try:
            reply = await review(model, action, requests, picture)
            self._count(model, reply)
            return objection_in(reply)
        except ModelError as error:
            text = f"The security model is failing, so every write asks. {error}"
            self._log.notice(Notice(kind="security_model", text=text))
            raise

    def _count(self, model: Model, reply: Reply) -> None:
        if reply.usage:
            self._state.reviews.append((reply.usage, model.price.of(reply.usage) if model.price else None))
        for note in reply.notes:
            self._log.notice(Notice(kind="info", text=note))

    def prepare_picture(self, action: GatedAction) -> None:
        """Start on the picture for the action's first card, so that it is ready once the calls are gathered."""
        if action.picture and action.ended is None and (target := action.intent.target):
            action.storing_picture = self._log.background.spawn(self._store_marked(action.picture, target.box, action))
            action.picture = None

    async def _store_marked(self, picture: bytes, target: Box, action: GatedAction) -> str:
        return await self._host.store_picture(await mark(picture, outline=target, cover=action.secret_boxes))

    async def _picture_for(self, tab: Tab, question: Question, action: GatedAction | None) -> str | None:
        """Store the card's picture, and return its name."""
        if action and action.ended is None and question.action.box:
            self.prepare_picture(action)
            if storing := action.storing_picture:
                action.storing_picture = None
                return await storing
        picture = await self._state.screenshots.take(tab, question.action.box)
        return await self._host.store_picture(picture) if picture else None
