"""Actions that wait for a time, a text, an element, an address or a load state."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Literal

from pydantic import Field

from agentcore.actions.context import ActionContext
from agentcore.actions.registry import Action, Ref
from agentcore.browser.reading.elements import NotFound
from agentcore.browser.reading.snapshot import View, take_snapshot
from agentcore.errors import ActionError, PageChanged

_IDLE_SECONDS = 0.5
_TEXT_VALUE = re.compile(r'^@e\w+ \[textbox\] "[^"]*" value="([^"]*)"', re.MULTILINE)


async def poll(condition: Callable[[], Awaitable[object]]) -> None:
    """Wait until the condition holds, or the command times out. A slow condition is checked less often."""
    while True:
        started = monotonic()
        with contextlib.suppress(PageChanged, NotFound):
            if await condition():
                return
        await asyncio.sleep(max(0.03, monotonic() - started))


async def shows(context: ActionContext, text: str, *, in_fields: bool = False) -> bool:
    """Whether the page shows the text. What was typed into a field never counts: it is no answer of the page's."""
    page = await take_snapshot(context.tab, View(unfolded=True, whole_values=in_fields))
    for value in _TEXT_VALUE.findall(page) if in_fields else []:
        value = context.vault.sanitize(value.replace("\\n", "\n"))  # else a guess at a secret could be confirmed
        is_typed = context.activity.entered.in_text(value) or context.activity.entered.in_text(text)
        if not is_typed and "".join(text.replace('"', "'").split()) in "".join(value.split()):
            return True
    body = re.sub(r'^@e\w+ \[\w+\] "(.*?)".*$', r"\1", page.split("\n", 2)[-1], flags=re.MULTILINE)
    return "".join(text.replace('"', "'").split()) in "".join(body.replace('"', "'").split())


class Wait(Action, tool="wait", effect="read", in_skills="acts"):
    """Wait some seconds, or at most that long until the page shows `text`."""

    seconds: float = Field(2, ge=0, le=300)
    text: str | None = None

    async def run(self, context: ActionContext) -> str:
        if not (text := self.text):
            await asyncio.sleep(self.seconds)
            return f"Waited {self.seconds:g} seconds."
        try:
            async with asyncio.timeout(self.seconds):
                await poll(lambda: shows(context, text, in_fields=True))
        except TimeoutError:
            raise ActionError(f'"{text}" did not appear within {self.seconds:g} seconds.') from None
        return f'"{text}" is there.'


class WaitFor(Action, tool="wait_for", effect="read", for_model=False, in_skills="acts"):
    ref: Ref | None = None
    text: str | None = None
    url: str | None = None
    load: Literal["domcontentloaded", "load", "networkidle"] | None = None

    async def run(self, context: ActionContext) -> str:
        await poll(lambda: self._holds(context))
        return "It is there."

    async def _holds(self, context: ActionContext) -> bool:
        if self.ref:
            return bool(await (await context.find(self.ref, first=True)).call("inspect", "visible"))
        if self.text:
            return await shows(context, self.text, in_fields=True)
        if self.url:
            glob = ".*".join(map(re.escape, re.split(r"\*+", self.url)))
            return bool((re.fullmatch if "*" in self.url else re.search)(glob, context.tab.url))
        state = await (await context.tab.main()).call("readyState")
        if self.load == "networkidle":
            return state == "complete" and context.tabs.network.idle_for() >= _IDLE_SECONDS
        return bool(state == "complete" or (state == "interactive" and self.load == "domcontentloaded"))
