"""What the gate needs from the application around it."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from agentcore.events import Event
from agentcore.llm.model import Model
from agentcore.security.gate.cards import Decision, Question
from agentcore.security.gate.permits import Permits
from agentcore.security.gate.rules import Rule
from agentcore.security.secrets import Secret

IsCovered = Callable[[], Awaitable[bool]]


class GateHost(Protocol):
    async def record(self, event: Event) -> None:
        """Returns once the event is committed. Raises `Superseded` if the session has another owner."""

    async def store_picture(self, picture: bytes) -> str: ...

    async def ask(self, question: Question, is_covered: IsCovered | None = None) -> Decision:
        """Waits for a person, or until `is_covered`, which is tried when permits may have changed.

        If the call is cancelled, the question is withdrawn.
        """
        ...

    async def spend(self, approval_id: str) -> None:
        """Marks an approval as used. Raises `Superseded` if it is used already or the session has another owner."""

    async def void(self, approval_id: str, why: str) -> None: ...

    async def permits(self, origins: set[str]) -> Permits:
        """Those that hold in this session: for pages of these origins, and all that are bound to no control."""
        ...

    async def granted(self, release_id: str) -> set[Rule]:
        """The rules of a skill's release."""
        ...

    async def secrets(self) -> list[Secret]: ...

    async def security_model(self) -> Model | None: ...
