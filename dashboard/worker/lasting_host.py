"""The host of a session whose cards can outlast its browser."""

import asyncio
from collections.abc import Awaitable, Callable

from agentcore.aio import Background
from agentcore.errors import Superseded
from agentcore.events import Event, StateChanged
from agentcore.security.gate.cards import Decision, Question
from agentcore.security.gate.host import IsCovered
from agentcore.skills.host import Run
from dashboard import bus
from dashboard.config import load_config
from dashboard.models import Session
from dashboard.models.fields import new_id
from dashboard.services import approvals
from dashboard.services.queue import lasting_cards
from dashboard.worker.database_host import DatabaseHost
from dashboard.worker.model_clients import ModelClients

SET_ASIDE = "The browser was closed while a card waited."
_AT_WORK = ("running", "paused")


class LastingHost(DatabaseHost):
    """Leaves a run's card open when the runner ends. The end of the lease then sets the run aside."""

    def __init__(
        self, row: Session, models: ModelClients, before_step: Callable[[], Awaitable[None]], end: Callable[[str], None]
    ) -> None:
        super().__init__(row, models, before_step, end)
        self._live: set[str] = set()  # the cards whose calls are held
        self._timers = Background(Superseded)
        self._is_setting_aside = False

    @property
    def may_set_aside(self) -> bool:
        return bool(self._live) and self.state in _AT_WORK

    def note_ending(self) -> None:
        """Call it as soon as the runner ends, before anything is cancelled."""
        self._is_setting_aside = self.may_set_aside

    async def record(self, event: Event) -> None:
        await super().record(event)
        if isinstance(event, StateChanged) and event.state not in _AT_WORK:
            self._live.clear()  # a card that the page caused by itself is an ordinary one from now on

    async def _wait_for_decision(self, question: Question, is_covered: IsCovered | None) -> Decision:
        if not (question.digests and self.state in _AT_WORK):
            return await super()._wait_for_decision(question, is_covered)
        approval_id, timer = new_id(), self._timers.spawn(self._end_hold_later())
        try:
            await bus.db(lasting_cards.ask, self._row.pk, self._row.epoch, approval_id, question)
            self._live.add(approval_id)
            decision = await self._decision_on(approval_id, is_covered)
            if self._is_setting_aside:
                await asyncio.Future()  # the answer is for the next worker, and this one is about to be cancelled
            self._live.discard(approval_id)
            await bus.db(lasting_cards.make_ordinary, approval_id)
            return decision
        except BaseException:
            if not (self._is_setting_aside and approval_id in self._live):
                await asyncio.shield(bus.db(approvals.withdraw, approval_id))
            raise
        finally:
            self._live.discard(approval_id)
            timer.cancel()

    async def _end_hold_later(self) -> None:
        config = load_config()
        await asyncio.sleep(min(config.scheduled_hold_seconds, config.approval_timeout_seconds))
        while not self.may_set_aside:  # the card is still being stored, or has become an ordinary one
            await asyncio.sleep(bus.POLL_SECONDS)
        self._end(SET_ASIDE)

    async def has_late_yes(self, held: list[str]) -> bool:
        return await bus.db(lasting_cards.has_late_yes, self._row.pk, held)

    async def spend_late_yes(self, held: list[str]) -> Decision | None:
        with self.ending_on_outage():
            return await bus.db(lasting_cards.spend, self._row.pk, self._row.epoch, held)

    async def save_run(self, run: Run) -> None:
        """A run that is set aside has not stopped, so it stays as a dead worker would leave it."""
        await super().save_run(run.model_copy(update={"state": "running"}) if self._is_setting_aside else run)
