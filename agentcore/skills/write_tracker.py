"""Listens to the event log for the writes that a skill's step sends, so that a resumed run never repeats one."""

from collections.abc import Collection
from time import monotonic

from agentcore.aio import Changes
from agentcore.events import CallDecided, Event, WriteAnswered, WriteReleased
from agentcore.security.gate.rules import Rule
from agentcore.skills.host import Run, SkillHost
from agentcore.skills.sending import is_routine

_MOST_UNPROMPTED = 200


class WriteTracker:
    def __init__(self, host: SkillHost) -> None:
        self.run: Run | None = None
        self.writes: list[WriteReleased] = []  # of the current step
        self.answers: dict[str, WriteAnswered] = {}
        self.answered = Changes()
        self.known_reads: list[CallDecided] = []  # of the current step
        self.unprompted: set[Rule] = set()  # what pages have sent by themselves in this session
        self.began = 0.0
        self._step = 0
        self._wrote_before: int | None = None
        self._host = host

    def begin(self, run: Run, step: int) -> None:
        self.run, self._step, self.writes, self.answers = run, step, [], {}
        self.known_reads, self.began, self._wrote_before = [], monotonic(), run.progress.wrote_at

    async def on_event(self, event: Event) -> None:
        if not self.run:
            return
        if isinstance(event, WriteReleased):
            self.writes.append(event)
            if event.unprompted and event.rule and len(self.unprompted) < _MOST_UNPROMPTED:
                self.unprompted.add(Rule(**event.rule))
            await self.note_write()
        elif isinstance(event, WriteAnswered):
            self.answers[event.write_id] = event
            self.answered.notify()
        elif isinstance(event, CallDecided) and event.verdict == "pass":
            self.known_reads.append(event)

    async def note_write(self) -> None:
        """Save that the current step may change something, before it does."""
        if self.run:
            self.run.progress.wrote_at = self._step
            await self._host.save_run(self.run)

    def own_writes(self, expected: Collection[Rule]) -> list[WriteReleased]:
        """The current step's writes, without the page's own traffic."""

        def is_own(write: WriteReleased) -> bool:
            rule = Rule(**write.rule) if write.rule else None
            return rule in expected or not (write.unprompted or (rule and is_routine(rule)))

        return list(filter(is_own, self.writes))

    def take_back(self, expected: Collection[Rule]) -> None:
        """Note that the failed step has changed nothing, if each of its writes was refused or never left."""

        def had_no_effect(write: WriteReleased) -> bool:
            answer = self.answers.get(write.write_id)
            return bool(answer and (not answer.sent or 400 <= (answer.status or 0) < 500))

        if self.run and all(map(had_no_effect, self.own_writes(expected))):
            self.run.progress.wrote_at = self._wrote_before
