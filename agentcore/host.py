"""Everything that a session needs from the application that runs it."""

from typing import Protocol

from agentcore.llm.model import Model, Price
from agentcore.security.authority import Authority
from agentcore.security.guarded_browser import BrowserStore


class Host(Authority, BrowserStore, Protocol):
    async def main_model(self) -> Model:
        """Raises `ModelError` if none is set."""
        ...

    async def main_price(self) -> Price | None: ...
