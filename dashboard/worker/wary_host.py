"""The host as a tenancy needs it: it knows what is in flight, and gives up when the log cannot be written."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator
from time import monotonic

from agentcore.errors import Superseded
from agentcore.events import ActionStarted, Event, Result, StateChanged, Step, WriteAnswered, WriteReleased
from agentcore.security.gate.cards import Decision, Question
from agentcore.security.gate.host import IsCovered
from dashboard.lib import outages
from dashboard.models import Session
from dashboard.worker.database_host import DatabaseHost
from dashboard.worker.model_clients import ModelClients

LOST = "The worker lost this session."


class WaryHost(DatabaseHost):
    def __init__(
        self, row: Session, models: ModelClients, before_step: Callable[[], Awaitable[None]], end: Callable[[str], None]
    ) -> None:
        super().__init__(row, models, lambda: end(LOST))
        self.state = row.state
        self.last_event = monotonic()
        self.asking = 0
        self.unanswered: set[str] = set()  # the writes since the last action began
        self._before_step = before_step
        self._end = end

    @contextlib.contextmanager
    def ending_on_outage(self) -> Iterator[None]:
        """A session that went on would do things that its trace does not show."""
        try:
            yield
        except Exception as error:
            if outage := outages.explain(error):
                self._end(f"This session could not be saved. {outage}")
                raise Superseded from error
            raise

    async def record(self, event: Event) -> None:
        self.last_event = monotonic()
        match event:
            case WriteReleased():
                self.unanswered.add(event.write_id)
            case WriteAnswered() if event.status or event.replied or not event.sent:
                self.unanswered.discard(event.write_id)
            case ActionStarted() | Result():
                self.unanswered.clear()
        with self.ending_on_outage():
            if isinstance(event, Step):
                await self._before_step()
            await super().record(event)
        if isinstance(event, StateChanged):
            self.state = event.state

    async def store_picture(self, picture: bytes) -> str:
        with self.ending_on_outage():
            return await super().store_picture(picture)

    async def ask(self, question: Question, is_covered: IsCovered | None = None) -> Decision:
        self.asking += 1
        try:
            with self.ending_on_outage():
                return await super().ask(question, is_covered)
        finally:
            self.asking -= 1

    async def spend(self, approval_id: str) -> None:
        with self.ending_on_outage():
            await super().spend(approval_id)
