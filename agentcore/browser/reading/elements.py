"""Finds the element that an action means, in whichever frame it is."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal, cast

from pydantic import BaseModel

from agentcore.browser.reading.facts import Box, Facts
from agentcore.browser.reading.shadow import adopt_closed_roots
from agentcore.browser.tab import Tab
from agentcore.browser.world import World
from agentcore.errors import ActionError, NotUnderstood

_REF = re.compile(r"@?(e[a-z][a-z0-9]{5})|@(e[a-z][a-z0-9]*)")


class Query(BaseModel):
    by: Literal["css", "role", "text", "label", "placeholder", "testid"]
    value: str
    name: str | None = None
    exact: bool = False
    nth: int | None = None

    def __str__(self) -> str:
        return f'{self.by} "{self.value}"' + (f' named "{self.name}"' if self.name else "")


Target = str | Query


class NotFound(ActionError):
    """No element matches the target."""


@dataclass(frozen=True)
class Element:
    world: World
    handle: int
    is_field: bool = False
    spot: Any = field(default=None, compare=False)  # where to click, if that was found in the same call

    @property
    def tab(self) -> Tab:
        return cast(Tab, self.world.tab)  # only a Tab creates worlds

    async def call(self, name: str, *arguments: object) -> Any:
        return await self.world.call(name, self.handle, *arguments)

    async def begin_with(self, name: str, *arguments: object) -> Any:
        """Tell the page that an action begins, and make the action's first call in the same trip."""
        return await self.world.call("beginWith", name, self.handle, *arguments)

    async def ask_afterwards(self, name: str, *arguments: object) -> Any:
        return await self.world.ask_afterwards(name, self.handle, *arguments)

    async def field(self, kind: Literal["text", "choice", "tick", "file"]) -> "Element":
        return self if self.is_field else Element(self.world, await self.call("fieldWithin", kind))

    async def facts(self) -> Facts:
        facts = Facts.model_validate(await self.call("describe"))
        facts.box = await box_in_page(self.world, facts.box)
        return facts


def move_box(box: Box, origin: dict[str, float]) -> Box:
    scale = origin["scale"]
    x, y = origin["left"] + box.x * scale, origin["top"] + box.y * scale
    return Box(x=x, y=y, width=box.width * scale, height=box.height * scale)


async def box_in_page(world: World, box: Box) -> Box:
    while world.parent:
        box = move_box(box, await world.parent.call("frameOrigin", world.owner))
        world = world.parent
    return box


async def locate(tab: Tab, target: Target, *, first: bool = False, to_click: bool = False) -> Element:
    """Find the element for a ref, selector or query. Several matches fail unless `first`, which is for reads."""
    ref = _REF.fullmatch(target) if isinstance(target, str) else None
    if isinstance(target, str) and target.startswith("@") and not ref:
        raise NotUnderstood(f"{target} is not a ref. Copy one from a snapshot, such as @ek7f2ab.")

    async def search(start: World) -> list[Element]:
        if ref:
            name, argument, start = "aimByRef" if to_click else "byRef", ref[1] or ref[2], await tab.main()
            return await _search(start, name, argument) or await _search(start, name, argument, thorough=True)
        query = (Query(by="css", value=target) if isinstance(target, str) else target).model_dump()
        return await _search(start, "byQuery", query) or await _search(start, "byQuery", query, thorough=True)

    found = await tab.read(search)
    if not found and ref:
        raise NotFound(f"{target} is not on the page any more, or has changed. Take a new snapshot.")
    if not found and isinstance(target, Query) and (target.nth or 0) > 0:
        raise NotFound(f"There is no match number {target.nth} for {target}. They count from 0.")
    if not found:
        raise NotFound(f"Nothing matches {target}. Take a snapshot to see what is there.")
    if len(found) > 1 and not first:
        raise ActionError(f"{len(found)} elements match {target}. Use a ref from a snapshot, or `find nth`.")
    return found[0]


async def _search(world: World, function: str, wanted: object, *, thorough: bool = False) -> list[Element]:
    if thorough:
        await adopt_closed_roots(world)
    arguments = (wanted,) if function == "byQuery" else (world.salt, wanted)
    if located := await world.call(function, *arguments):
        return [Element(world, **each) for each in located]
    for child in await world.children():
        if found := await _search(child, function, wanted, thorough=thorough):
            return found
    return []


async def element_at(tab: Tab, x: float, y: float) -> Element:
    return await _descend(await tab.main(), "atPoint", x, y)


async def focused_element(tab: Tab) -> Element:
    return await _descend(await tab.main(), "atFocus", 0, 0)


async def _descend(world: World, function: str, x: float, y: float) -> Element:
    if world.parent is None or world.parent.cdp is not world.cdp:
        await adopt_closed_roots(world)
    if (reached := await world.call(function, x, y)) is None:
        raise ActionError("That point lies outside the viewport.")
    if reached["frame"]:
        return await _descend(await world.child(reached["handle"]), function, reached["x"], reached["y"])
    return Element(world, reached["handle"])
