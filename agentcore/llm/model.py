"""What the agent and the gate need from a model."""

import base64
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


def messages_of(prompt: Prompt, with_images: bool) -> list[dict[str, Any]]:
    content: Any = prompt.user
    if prompt.images and not with_images:
        content += "\n\nPictures were left out, because this model cannot see them."
    elif prompt.images:
        pictures = [{"type": "image_url", "image_url": {"url": image}} for image in prompt.images]
        content = [{"type": "text", "text": content}, *pictures]
    return [{"role": "system", "content": prompt.system}, {"role": "user", "content": content}]


@dataclass(frozen=True)
class Reply:
    """A model's answer. `fault` says why the text must not be used, such as a refusal."""

    text: str
    usage: Usage | None = None
    fault: str | None = None

    def as_json(self) -> Any:
        """Parse the text as JSON, without the code fence or leading reasoning that some servers add."""
        text = re.sub(r"\A\s*<think>.*?</think>", "", self.text, flags=re.DOTALL).strip()
        fenced = re.fullmatch(r"[^{]*?```(?:json)?(.*)```.*", text, re.DOTALL)
        return json.loads(fenced[1] if fenced else text, strict=False)


def data_url(picture: bytes) -> str:
    kind = "png" if picture.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


OnText = Callable[[str], Awaitable[None]]


@dataclass(frozen=True)
class Price:
    """Dollars for a million tokens."""

    input: float
    cached: float
    output: float

    def of(self, usage: Usage) -> float:
        fresh = usage.input_tokens - usage.cached_tokens
        return (fresh * self.input + usage.cached_tokens * self.cached + usage.output_tokens * self.output) / 1e6


class Model(Protocol):
    @property
    def takes_images(self) -> bool: ...

    async def complete(self, prompt: Prompt, on_text: OnText | None = None) -> Reply:
        """Ask the model. `on_text` is called with all the text so far as it streams. Raises `ModelError`."""
