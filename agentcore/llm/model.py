"""What the agent and the gate need from a model."""

import base64
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Protocol

from agentcore.events import Usage

_MOST_TRIED_OBJECTS = 500


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str
    schema_name: str
    schema: dict[str, Any]
    images: list[str] = field(default_factory=list)  # data URLs
    stable_length: int = 0  # of the start of `user` that the next prompts will repeat, and a server can cache


def messages_of(prompt: Prompt, with_images: bool, cache_mark: dict[str, Any] | None = None) -> list[dict[str, Any]]:
    """Lay the prompt out as chat messages. `cache_mark` is added to each part at whose end a cache should stop.

    Pictures stand between the stable text and the rest. Before it they would spoil the cache, and a server that drops
    parts from the front (Ollama) would keep a picture that came last, and lose the task.
    """
    stable, rest = prompt.user[: prompt.stable_length], prompt.user[prompt.stable_length :]
    if prompt.images and not with_images:
        rest += "\n\nPictures were left out, because this model cannot see them."
    pictures = [{"type": "image_url", "image_url": {"url": image}} for image in prompt.images if with_images]
    system: Any = [{"type": "text", "text": prompt.system, **cache_mark}] if cache_mark else prompt.system
    user: Any = stable + rest
    if pictures or (cache_mark and stable):
        start = [{"type": "text", "text": stable, **(cache_mark or {})}] if stable else []
        user = [*start, *pictures, {"type": "text", "text": rest}]
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def objects_in(text: str) -> list[dict[str, Any]]:
    """Find the outermost JSON objects in prose."""
    decoder, found, end = json.JSONDecoder(strict=False), [], 0
    starts = (each.start() for each in re.finditer(r'\{\s*"', text) if each.start() >= end)
    for start in islice(starts, _MOST_TRIED_OBJECTS):
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        found.append(value)
    return found


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage | None = None
    fault: str | None = None  # why the text is not to be used, such as a refusal
    notes: tuple[str, ...] = ()  # for the operator: what the request went without
    saw_images: bool = True
    cache_mark: dict[str, Any] | None = None  # that the messages carried

    def object_with(self, key: str) -> dict[str, Any] | None:
        """The reply's JSON object with that key, also within prose. None if there is none, or several that differ."""
        answer = self.text if self.text.lstrip().startswith("{") else self.text.split("</think>", 1)[-1]
        found = [each for each in objects_in(answer) if key in each]
        return found[0] if found and all(each == found[0] for each in found) else None


def data_url(picture: bytes) -> str:
    kind = "png" if picture.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


OnText = Callable[[str], Awaitable[None]]


class Price(Protocol):
    def of(self, usage: Usage) -> float:
        """The cost in dollars."""
        ...


class Model(Protocol):
    price: Price | None

    @property
    def takes_images(self) -> bool: ...

    async def complete(self, prompt: Prompt, on_text: OnText | None = None) -> Reply:
        """Ask the model. `on_text` gets the text so far whenever the model writes or reasons. Raises `ModelError`."""
        ...
