"""Actions that read the page and change nothing."""

import json
from typing import Literal

from pydantic import Field

from agentcore.actions.context import ActionContext
from agentcore.actions.registry import Action, Ref, Value
from agentcore.browser.input.editor import text_field
from agentcore.browser.reading.elements import NotFound, box_in_page
from agentcore.browser.reading.facts import Box
from agentcore.browser.reading.shadow import adopt_closed_roots
from agentcore.browser.reading.snapshot import View, search_snapshot, take_snapshot
from agentcore.browser.world import World
from agentcore.errors import ActionError
from agentcore.text import in_parts, shorten

_LOGGED_FOR_MODEL = 30


def as_value(value: object) -> Value:
    return Value(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), value)


def part_of(text: str, number: int) -> str:
    parts = in_parts(text)
    if number > len(parts):
        raise ActionError(f"There are only {len(parts)} parts.")
    return f"Part {number} of {len(parts)}:\n{parts[number - 1].rstrip()}"


class Snapshot(Action, tool="snapshot", effect="read", in_skills="reads"):
    """Read the whole page beyond the viewport, one `part` at a time, or only the lines that contain `search`."""

    search: str | None = None
    part: int = Field(1, ge=1)

    async def run(self, context: ActionContext) -> str:
        view = View(whole_values=bool(self.search), reads_code=bool(self.search))
        text = context.vault.sanitize(await take_snapshot(context.tab, view))
        return part_of(search_snapshot(text, self.search) if self.search else text, self.part)


class WholeSnapshot(Action, tool="whole_snapshot", effect="read", for_model=False, in_skills="reads"):
    controls_only: bool = False
    compact: bool = False
    depth: int | None = Field(None, ge=0)
    scope: Ref | None = None

    async def run(self, context: ActionContext) -> str:
        scope = await context.find(self.scope, first=True) if self.scope else None
        view = View(self.controls_only, self.compact, self.depth)
        context.last_snapshot = await take_snapshot(context.tab, view, scope)
        return context.last_snapshot

    def summary(self) -> str:
        return "Snapshot"


class Get(Action, tool="get", effect="read", for_model=False, in_skills="reads"):
    what: Literal["text", "html", "value", "box", "styles", "attr", "visible", "enabled", "checked"]
    ref: Ref
    attribute: str | None = None

    async def run(self, context: ActionContext) -> Value:
        try:
            element = await context.find(self.ref, first=True)
        except NotFound:
            if self.what == "visible":
                return as_value(False)
            raise
        if self.what == "value":
            return as_value(await (await text_field(element)).call("wholeValue"))
        value = await element.call("inspect", self.what, self.attribute)
        if value is None:
            raise ActionError(f'It has no attribute "{self.attribute}".' if self.attribute else "It cannot be checked.")
        return as_value((await box_in_page(element.world, Box(**value))).model_dump() if self.what == "box" else value)


class GetPage(Action, tool="get_page", effect="read", for_model=False, in_skills="reads"):
    what: Literal["title", "url"]

    async def run(self, context: ActionContext) -> Value:
        if self.what == "url":
            return as_value(context.tab.url)
        return as_value(await context.tab.read(lambda page: page.call("title")))

    def summary(self) -> str:
        return f"Get {self.what}"


class Count(Action, tool="count", effect="read", for_model=False, in_skills="reads"):
    selector: str

    async def run(self, context: ActionContext) -> Value:
        async def count(world: World) -> object:
            await adopt_closed_roots(world)
            return await world.call("countMatches", self.selector)

        return as_value(await context.tab.read(count))


class NetworkLog(Action, tool="network_log", effect="read"):
    """List the latest requests and their answers, or only those whose line contains `filter`."""

    filter: str = ""

    async def run(self, context: ActionContext) -> str:
        lines = [line for line in map(str, context.tabs.network.log) if self.filter.casefold() in line.casefold()]
        if context.caller.source == "agent":
            lines = [shorten(context.vault.sanitize(line), 300) for line in lines[-_LOGGED_FOR_MODEL:]]
        return "\n".join(lines) or "No requests."


class DownloadList(Action, tool="download_list", effect="read"):
    """List the files that were downloaded."""

    async def run(self, context: ActionContext) -> str:
        return "\n".join(map(str, context.tabs.downloads.all[-_LOGGED_FOR_MODEL:])) or "Nothing was downloaded."
