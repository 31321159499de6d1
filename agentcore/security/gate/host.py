"""What the gate needs from the application around it."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from agentcore.events import Event, WriteReleased
from agentcore.llm.model import Model
from agentcore.security.gate.allowances.matching import Charge, SessionLine
from agentcore.security.gate.allowances.rows import RunningRow
from agentcore.security.gate.cards import Decision, Question
from agentcore.security.gate.permits import Permits
from agentcore.security.gate.quorum import Backing
from agentcore.security.gate.rules import Rule
from agentcore.security.secrets import Secret

IsCovered = Callable[[], Awaitable[bool]]


class GateHost(Protocol):
    async def record(self, event: Event) -> None:
        """Commit the event. Raises `Superseded` if the session has another owner."""

    async def record_charged(self, writes: Sequence[tuple[WriteReleased, Charge]]) -> None:
        """Commit the writes and spend their charges, in one transaction. With `NoRoom`, none of that happened."""

    async def store_picture(self, picture: bytes) -> str: ...

    async def ask(self, question: Question, is_covered: IsCovered | None = None) -> Decision:
        """Wait for a person, or until `is_covered` after a change of permits. Cancelling withdraws the question."""

    async def spend(self, approval_id: str) -> None:
        """Mark an approval as used. Raises `Superseded` if it is used already or the session has another owner."""

    async def void(self, approval_id: str, why: str) -> None: ...

    async def permits(self, origins: set[str]) -> Permits:
        """The session's permits for pages of these origins, and all that are bound to no control."""

    async def allowances(self) -> Sequence[SessionLine]:
        """The lines of the session's allowances, with what each has used."""

    def running_row(self) -> RunningRow | None:
        """The row of a job that the session is replaying, if it is."""

    async def granted(self, release_id: str) -> set[Rule]:
        """The rules of a skill's release."""

    async def backing_of_release(self, release_id: str) -> Backing:
        """The people behind those rules."""

    async def backing_of_approval(self, approval_id: str) -> Backing:
        """The people behind a yes, as they count now."""

    async def secrets(self) -> list[Secret]: ...

    async def security_model(self) -> Model | None: ...
