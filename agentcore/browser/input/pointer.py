"""Clicks and hovers. Input goes through the browser, so the page sees trusted events."""

import contextlib
import weakref
from dataclasses import dataclass, replace
from typing import Any, Literal

from agentcore.browser.reading.elements import Element, move_box
from agentcore.browser.reading.facts import Facts
from agentcore.browser.tab import Tab
from agentcore.browser.world import World
from agentcore.errors import ActionError, DialogOpen, PageChanged

Button = Literal["left", "right", "middle"]
_CLICK_TRIES = 3
_HOVER_TRIES = 20


@dataclass(frozen=True)
class Aim:
    """A point in the viewport at which a click reaches the element. `facts` describe what it would operate."""

    element: Element
    x: float
    y: float
    facts: Facts
    layer: int = 0  # the handle of the transparent layer that takes the click for the element, if there is one


@dataclass(frozen=True)
class Rest:
    """The document that the pointer was last left in, and whether it was put there by a hover or merely by a click."""

    world: weakref.ref[World]
    hovered: bool


rests: weakref.WeakKeyDictionary[Tab, Rest] = weakref.WeakKeyDictionary()


async def point_in_page(world: World, point: dict[str, Any]) -> tuple[float, float]:
    """Convert a point of a frame to one of the viewport, scrolling it into view."""
    while world.parent:
        point = await world.parent.call("throughFrame", world.owner, point["x"], point["y"])
        world = world.parent
    return point["x"], point["y"]


async def aim_at(element: Element) -> Aim:
    """Find where to click the element, scrolling it into view. Raises `Covered` if something lies over it."""
    known, element = element.spot, replace(element, spot=None)
    for _ in range(4):
        spot, known = known or await element.call("aim"), None
        facts, layer, world, scrolled = Facts.model_validate(spot["facts"]), spot["layer"], element.world, False
        while world.parent:
            scrolled |= spot["scrolled"]
            spot = await world.parent.call("throughFrame", world.owner, spot["x"], spot["y"])
            facts.box, world = move_box(facts.box, spot["origin"]), world.parent
        if not scrolled:  # scrolling reaches outer frames a moment later, and moves the point
            break
    return Aim(element, spot["x"], spot["y"], facts, layer)


async def begin_in(world: World) -> None:
    """Tells the frame, and the page around it, that their next timers belong to an action."""
    world.tab.touched.add(world.frame_id)
    await world.call("begin")
    if world.parent:
        await begin_in(world.parent)


async def hover(aim: Aim) -> None:
    tab = aim.element.tab
    await tab.guard(tab.page.mouse.move(aim.x, aim.y))
    rests[tab] = Rest(weakref.ref(aim.element.world), hovered=True)


async def click(aim: Aim, count: int = 1, then: tuple[object, ...] = (), button: Button = "left") -> Any:
    """Click the target. A press that would miss is suppressed, and retried where the target has moved to.

    `then` is a call of the page to make right after the click, whose result is returned.
    """
    if aim.facts.disabled:
        raise ActionError(f"The {aim.facts} is disabled.")
    for _ in range(_CLICK_TRIES):
        pressed = await _press(aim, count, then, button)
        if not (in_the_way := pressed.get("missed")):
            return pressed.get("value")
        before, aim = aim, await aim_at(aim.element)
        if not aim.facts.same_as(before.facts) or aim.layer != before.layer:
            break
    raise ActionError(f"Nothing was clicked: {in_the_way} moved over the target. Take a new snapshot.")


async def _press(aim: Aim, count: int, then: tuple[object, ...], button: Button) -> dict[str, Any]:
    element, tab = aim.element, aim.element.tab
    await element.world.call("guardPress", aim.layer or element.handle, button)
    if element.world.parent:
        await _hover_until_routed(aim)
    rests[tab] = Rest(weakref.ref(element.world), hovered=False)
    with contextlib.suppress(PageChanged):  # the click closed its tab
        await tab.guard(tab.page.mouse.click(aim.x, aim.y, click_count=count, button=button))
    with contextlib.suppress(*(() if then else (PageChanged, DialogOpen))):
        return dict(await element.world.ask_afterwards("endPress", *then))
    return {}


async def _hover_until_routed(aim: Aim) -> None:
    """Hover until the target's frame gets the mouse. The browser routes input to a moved frame a little late."""
    for _ in range(_HOVER_TRIES):
        await hover(aim)
        if await aim.element.world.call("wasHovered"):
            return
    raise ActionError("The mouse does not reach the frame that holds the target.")
