"""A model whose replies come from a function, for the demo and for tests."""

import asyncio
from collections.abc import Callable

from agentcore.llm.model import OnText, Price, Prompt, Reply

_CHUNK = 8


class ScriptedModel:
    def __init__(
        self, answer: Callable[[Prompt], str], *, seconds_a_chunk: float = 0, takes_images: bool = False
    ) -> None:
        self.takes_images = takes_images
        self.price: Price | None = None
        self._answer = answer
        self._pace = seconds_a_chunk

    async def complete(self, prompt: Prompt, on_text: OnText | None = None) -> Reply:
        text = self._answer(prompt)
        for end in range(_CHUNK, len(text) + _CHUNK, _CHUNK):
            await asyncio.sleep(self._pace)
            if on_text:
                await on_text(text[:end])
        return Reply(text, saw_images=self.takes_images)
