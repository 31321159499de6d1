"""Exactly what the model was sent for one step, and what it replied."""

import base64
import json
from dataclasses import replace
from typing import Any

from agentcore.host import Host
from agentcore.llm.model import Prompt, Reply, messages_of
from agentcore.security.gate.masking import MASK
from agentcore.security.gate.state import GateState
from agentcore.security.ordinary import is_ordinary
from agentcore.security.secrets import SHORTEST_SECRET
from agentcore.text import map_strings


class Transcript:
    def __init__(self) -> None:
        self._calls: list[tuple[Prompt, Reply]] = []

    def __len__(self) -> int:
        return len(self._calls)

    def add(self, prompt: Prompt, reply: Reply) -> None:
        self._calls.append((prompt, reply))

    async def store(self, step: int, host: Host, state: GateState) -> None:
        """Store the calls, redacted. Call it after the step: only then is it known what went into a password field."""
        passwords = [each for each in state.activity.passwords if len(each) >= SHORTEST_SECRET]

        def hide(text: str) -> str:
            text = state.vault.sanitize(text)
            for password in passwords:
                for spelling in {password, json.dumps(password)[1:-1], json.dumps(password, ensure_ascii=False)[1:-1]}:
                    quote = '"' if is_ordinary(password) else ""  # a word is left in the page's text and address
                    text = text.replace(quote + spelling + quote, quote + MASK + quote)
            return text

        calls: list[dict[str, Any]] = []
        for prompt, reply in self._calls:
            blank = replace(prompt, images=[""] * len(prompt.images))
            messages = map_strings(messages_of(blank, reply.saw_images, reply.cache_mark), hide)
            pictures = [part for part in messages[-1]["content"] if isinstance(part, dict) and "image_url" in part]
            for part, image in zip(pictures, prompt.images, strict=False):
                part["image_url"] = {"picture": await host.store_picture(base64.b64decode(image.partition(",")[2]))}
            usage = reply.usage and reply.usage.model_dump()
            calls.append({"messages": messages, "reply": hide(reply.text), "fault": reply.fault, "usage": usage})
        await host.store_transcript(step, calls)
