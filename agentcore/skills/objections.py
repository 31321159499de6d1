"""Reads what a page says when it refuses a form."""

import contextlib
from dataclasses import dataclass, field
from typing import Any

from agentcore.actions.context import ActionContext
from agentcore.browser.world import World
from agentcore.errors import ActionError
from agentcore.text import map_strings, shorten

_MOST_TEXTS = 5
_LONGEST_TEXT = 200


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
        return (
            f' The page says: "{" | ".join(shorten(text, _LONGEST_TEXT) for text in said[:_MOST_TEXTS])}"'
            if said
            else ""
        )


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
            answers = await _in_frames(await tabs.current.main(), call)
            return list(map_strings(answers, context.vault.sanitize))  # before a secret could be cut in two
    return []


async def watch(context: ActionContext) -> set[str]:
    """Start noting the fields that the browser refuses. Returns what the page says before the step."""
    return {text for texts in await _ask(context, "watchObjections") for text in texts}


async def read(context: ActionContext, before: set[str] | None) -> Objections:
    """What the page says now. Without what it said `before`, no line counts as having appeared."""
    found = Objections()
    if (tabs := context.browser.tabs) and tabs.current.dialog:
        found.alerts.append(" ".join(tabs.current.dialog.message.split()))
    for answer in await _ask(context, "objections"):
        found.fields += answer["fields"]
        found.standing += answer["alerts"]
        found.alerts += [text for text in answer["alerts"] if text not in (before or ())]
        found.appeared += [line for line in answer["lines"] if before is not None and line not in before]
    return found
