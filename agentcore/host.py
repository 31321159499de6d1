"""Everything that a session needs from the application that runs it."""

from typing import Any, Protocol

from agentcore.llm.model import Model
from agentcore.security.gate.host import GateHost
from agentcore.security.guarded_browser import BrowserStore


class Host(GateHost, BrowserStore, Protocol):
    async def main_model(self) -> Model:
        """The agent's model. Raises `ModelError` if none is set."""
        ...

    async def amend_step(self, step: int, fields: dict[str, Any]) -> None:
        """Add to a recorded step what was known only later, or is too large for its event."""

    async def store_transcript(self, step: int, calls: list[dict[str, Any]]) -> None: ...

    async def released_skills(self) -> list[str]:
        """Describe each released skill in a line, for the model."""
        ...
