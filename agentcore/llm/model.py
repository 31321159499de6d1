"""What the agent and the gate need from a model."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from agentcore.events import Usage


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str
    schema_name: str
    schema: dict[str, Any]
    images: list[str] = field(default_factory=list)  # data URLs


@dataclass(frozen=True)
class Reply:
    """`fault` says why the text is not to be used, such as a refusal."""

    text: str
    usage: Usage | None = None
    fault: str | None = None

    def as_json(self) -> Any:
        """Servers without strict schemas wrap the object in a fence, or put their reasoning first."""
        text = re.sub(r"\A\s*<think>.*?</think>", "", self.text, flags=re.DOTALL).strip()
        fenced = re.fullmatch(r"[^{]*?```(?:json)?(.*)```.*", text, re.DOTALL)
        return json.loads(fenced[1] if fenced else text, strict=False)


OnText = Callable[[str], Awaitable[None]]


class Model(Protocol):
    async def complete(self, prompt: Prompt, on_text: OnText | None = None) -> Reply:
        """`on_text` gets all the text so far, as it grows. Raises `ModelError`."""
        ...
