"""Listens to the event log for the writes that a skill's step sends, so that a resumed run never repeats one."""

from agentcore.aio import Changes
from agentcore.events import Event, WriteAnswered, WriteReleased
from agentcore.skills.host import Run, SkillHost


class WriteTracker:
    def __init__(self, host: SkillHost) -> None:
        self.run: Run | None = None
        self.writes: list[WriteReleased] = []  # of the current step
        self.answers: dict[str, WriteAnswered] = {}
        self.answered = Changes()
        self._step = 0
        self._host = host

    def begin(self, run: Run, step: int) -> None:
        self.run, self._step, self.writes, self.answers = run, step, [], {}

    async def on_event(self, event: Event) -> None:
        if self.run and isinstance(event, WriteReleased):
            self.writes.append(event)
            await self.note_write()
        elif self.run and isinstance(event, WriteAnswered):
            self.answers[event.write_id] = event
            self.answered.notify()

    async def note_write(self) -> None:
        """Save that the current step may change something, before it does."""
        if self.run:
            self.run.progress.wrote_at = self._step
            await self._host.save_run(self.run)
