"""What people tell a running agent. The loop reads it between steps."""

from dataclasses import dataclass, field

from agentcore.aio import Changes
from agentcore.waits import PersonClock

MAX_IMAGES = 8  # in one message, and in one prompt


@dataclass(frozen=True)
class UserMessage:
    text: str
    images: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # in the workspace


class Controls:
    def __init__(self) -> None:
        self.paused = False
        self.pause_reason = ""
        self.recorded_reason = ""  # of the halt that is on record, if one is
        self.is_parked = False  # the run has come to rest, and is not merely told to
        self.operator: str | None = None
        self.takeovers = 0
        self.unread: list[UserMessage] = []
        self.decision_notes: list[tuple[str, str]] = []  # the status and the note of approvals that came with one
        self.clock = PersonClock()
        self._changes = Changes()

    def pause(self, reason: str) -> None:
        self.paused, self.pause_reason = True, reason

    def resume(self) -> None:
        self.paused = False
        self._changes.notify()

    def hand_to(self, operator: str | None) -> None:
        self.operator = operator
        self.takeovers += operator is not None
        self._changes.notify()

    def take_unread(self) -> list[UserMessage]:
        unread, self.unread = self.unread, []
        return unread

    @property
    def halted(self) -> bool:
        return self.paused or self.operator is not None

    @property
    def halt_reason(self) -> str:
        if self.paused:
            return self.pause_reason
        return f"{self.operator} has the controls." if self.halted else ""

    async def until_free(self) -> None:
        """Wait until the run is free to go on, or is halted for another reason."""
        was_paused, self.is_parked = self.paused, True
        try:
            await self._changes.until(lambda: not self.halted or self.paused != was_paused)
        finally:
            self.is_parked = False

    async def until_handed_back(self) -> None:
        await self._changes.until(lambda: self.operator is None)
