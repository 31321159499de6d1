"""The application as the gate sees it, which differs while a skill's step has the browser."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agentcore.aio import Changes
from agentcore.events import Event, WriteAnswered, WriteReleased
from agentcore.llm.model import Model
from agentcore.security.gate.permits import Permits, UnboundRule
from agentcore.skills.host import Run, SkillHost


class ReplayAuthority:
    """A release's rules hold, and no model is asked, only while `is_replaying` says so."""

    def __init__(self, host: SkillHost) -> None:
        self.run: Run | None = None
        self.step = 0
        self.is_replaying: Callable[[], bool] = lambda: False
        self.writes: list[WriteReleased] = []  # of that step
        self.answers: dict[str, WriteAnswered] = {}
        self.answered = Changes()
        self._host = host

    def __getattr__(self, name: str) -> Any:
        return getattr(self._host, name)

    def begin(self, run: Run, step: int) -> None:
        self.run, self.step, self.writes, self.answers = run, step, [], {}

    async def record(self, event: Event) -> None:
        if self.run and isinstance(event, WriteReleased):
            self.writes.append(event)
            await self._note_write(self.run)
        await self._host.record(event)
        if self.run and isinstance(event, WriteAnswered):
            self.answers[event.write_id] = event
            self.answered.notify()

    async def spend(self, approval_id: str) -> None:
        """What a person had to approve may be a change made by a plain GET."""
        await self._host.spend(approval_id)
        if self.run:
            await self._note_write(self.run)

    async def permits(self, origins: set[str]) -> Permits:
        stored = await self._host.permits(origins)
        if not (self.run and self.is_replaying()):
            return stored
        release_id = self.run.release_id
        granted = [UnboundRule(release_id, rule, of_skill=True) for rule in await self._host.granted(release_id)]
        return replace(stored, unbound=(*stored.unbound, *granted))

    async def security_model(self) -> Model | None:
        return None if self.run and self.is_replaying() else await self._host.security_model()

    async def _note_write(self, run: Run) -> None:
        run.progress.wrote_at = self.step
        await self._host.save_run(run)
