"""Loads the model's client on first use. OpenAI's SDK would be a fifth of a server's start."""

import asyncio
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentcore.llm.openai_model import OpenAIModel


def _import() -> "type[OpenAIModel]":
    from agentcore.llm.openai_model import OpenAIModel

    return OpenAIModel


async def client_class() -> "type[OpenAIModel]":
    """Imports in a thread, so that the event loop goes on."""
    return await asyncio.to_thread(_import)
