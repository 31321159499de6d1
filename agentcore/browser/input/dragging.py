"""Drags with the mouse."""

import contextlib
from dataclasses import replace

from agentcore.browser.input.pointer import Aim, aim_at, hover, point_in_page, rests
from agentcore.browser.reading.elements import Element
from agentcore.browser.settle import settle
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.errors import ActionError, PageChanged

_STEPS = 8
_MOST_CORRECTIONS = 4


async def drag_between(start: Aim, end: Aim) -> None:
    tab = start.element.tab
    await hover(start)
    await tab.guard(tab.page.mouse.down())
    try:
        await _move_to(tab, end.x, end.y)
        await end.element.world.call("shiftingEnds")
    finally:
        await _let_go(tab)


async def drag(tabs: Tabs, source: Aim, destination: Element) -> None:
    """Drag the source onto the destination. An item of a list takes the place of the item that it is dragged onto."""
    tab, world = source.element.tab, source.element.world
    grip = replace(source.element, handle=await source.element.call("gripOf"))
    start = source if grip == source.element else await aim_at(grip)
    await source.element.call("watchDrag", destination.handle if destination.world is world else 0)
    await hover(start)
    await tab.guard(tab.page.mouse.down())
    try:
        await settle(tabs)  # some lists begin a drag only once the button has been held for a moment
        await tab.guard(tab.page.mouse.move(start.x + 6, start.y + 6, steps=2))
        await _move_to(tab, *await point_in_page(destination.world, await destination.call("dropPoint")))
        for _ in range(_MOST_CORRECTIONS):
            if not (point := await world.call("correctDrag")):
                break
            await _move_to(tab, *await point_in_page(world, point), steps=1)
            if point["isInPlace"]:
                break
    finally:
        await _let_go(tab)
    with contextlib.suppress(PageChanged):
        if await world.ask_afterwards("wasDropRefused"):
            raise ActionError("The destination did not take the drop.")


async def _move_to(tab: Tab, x: float, y: float, steps: int = _STEPS) -> None:
    await tab.guard(tab.page.mouse.move(x, y, steps=steps))
    await tab.guard(tab.page.mouse.move(x, y))  # dragover comes only with a second move


async def _let_go(tab: Tab) -> None:
    rests.pop(tab, None)
    await tab.guard(tab.page.mouse.up())
