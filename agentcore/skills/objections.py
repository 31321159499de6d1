"""Reads what a page says when it refuses a form."""

import contextlib
from dataclasses import dataclass, field
from typing import Any

from agentcore.actions.context import ActionContext
from agentcore.browser.world import World
from agentcore.errors import ActionError
from agentcore.text import shorten

_MOST_CHARACTERS = 600


@dataclass
class Objections:
    fields: list[str] = field(default_factory=list)  # each invalid field's label, with its message
    alerts: list[str] = field(default_factory=list)  # new since `watch`, like the lines that `appeared`
    appeared: list[str] = field(default_factory=list)
    standing: list[str] = field(default_factory=list)  # all alerts, however old

    def __str__(self) -> str:
        """A sentence to add to an error, with a space before it. Empty if the page says nothing."""
        others = [text for text in self.alerts or self.appeared if not any(text in each for each in self.fields)]
        said = [*self.fields, *others] or self.standing
        return f' The page says: "{shorten(" | ".join(said), _MOST_CHARACTERS)}"' if said else ""


async def _in_frames(world: World, call: str) -> list[Any]:
    answers = [await world.call(call)]
    for child in await world.children():
        with contextlib.suppress(ActionError):
            answers += await _in_frames(child, call)
    return answers


async def _ask(context: ActionContext, call: str) -> list[Any]:
    """Each frame's answer. There is none while a dialog or a held navigation has stopped the page."""
    if (tabs := context.browser.tabs) and not (tabs.current.dialog or tabs.network.holding_navigation):
        with contextlib.suppress(ActionError):
            return await _in_frames(await tabs.current.main(), call)
    return []


async def watch(context: ActionContext) -> None:
    """Note what the page says before a step."""
    await _ask(context, "watchObjections")


async def read(context: ActionContext) -> Objections:
    found = Objections()
    if (tabs := context.browser.tabs) and tabs.current.dialog:
        found.alerts.append(" ".join(tabs.current.dialog.message.split()))
    for answer in await _ask(context, "objections"):
        for kind, texts in answer.items():
            getattr(found, kind).extend(texts)
    return found
