"""What people tell a running agent. The loop reads it between steps."""

from dataclasses import dataclass, field

from agentcore.tasks import Changes


@dataclass(frozen=True)
class Said:
    text: str
    images: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # in the workspace


class Controls:
    def __init__(self) -> None:
        self.paused = False
        self.pause_reason = ""
        self.operator: str | None = None
        self.takeovers = 0
        self.unread: list[Said] = []
        self._changes = Changes()

    def pause(self, reason: str) -> None:
        self.paused, self.pause_reason = True, reason

    def resume(self) -> None:
        self.paused = False
        self._changes.notify()

    def say(self, said: Said) -> None:
        self.unread.append(said)
        self.resume()

    def hand_to(self, operator: str | None) -> None:
        self.operator = operator
        self.takeovers += operator is not None
        self._changes.notify()

    def take_unread(self) -> list[Said]:
        unread, self.unread = self.unread, []
        return unread

    @property
    def halted(self) -> bool:
        return self.paused or self.operator is not None

    async def until_free(self) -> None:
        await self._changes.until(lambda: not self.halted)

    async def until_handed_back(self) -> None:
        await self._changes.until(lambda: self.operator is None)
