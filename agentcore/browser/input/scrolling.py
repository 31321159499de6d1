"""Scrolls a pane: at once if the browser moves it, and with the wheel if the page's script does."""

from dataclasses import dataclass
from typing import Any, Literal

from agentcore.browser.input.pointer import begin_in, point_in_page, rests
from agentcore.browser.reading.elements import Element
from agentcore.browser.settle import settle
from agentcore.browser.tabs import Tabs
from agentcore.browser.world import ElementGone, World

Direction = Literal["up", "down", "left", "right"]
_MOST_TURNS = 40


@dataclass(frozen=True)
class Way:
    direction: Direction
    pixels: int | None = None  # most of the pane, if None

    @property
    def axis(self) -> str:
        return "y" if self.direction in ("up", "down") else "x"

    @property
    def sign(self) -> int:
        return -1 if self.direction in ("up", "left") else 1


@dataclass(frozen=True)
class Scrolled:
    pixels: int | None  # None if it moved by an unknown distance
    left: int | None = None  # None if unknown
    is_unseen: bool = False  # a canvas or a map took the wheel, and nothing tells what it made of it


async def scroll_around(tabs: Tabs, element: Element, way: Way, *, is_option: bool = False) -> Scrolled:
    """Scroll the pane that the element is, or lies in. For an option, that is never the page."""
    return await _scroll(tabs, element.world, "list" if is_option else "named", element.handle, way) or Scrolled(0)


async def wheel_over(tabs: Tabs, element: Element, pixels: int) -> int | None:
    """Turn the wheel over a list, upwards if `pixels` is negative. Returns how far it moved, or None if unknown."""
    way = Way("up" if pixels < 0 else "down", abs(pixels))
    return (await _scroll(tabs, element.world, "wheel", element.handle, way) or Scrolled(0)).pixels


async def scroll_main(tabs: Tabs, world: World, way: Way) -> Scrolled:
    return await _scroll(tabs, world, "main", None, way) or Scrolled(0)


async def scroll_under_pointer(tabs: Tabs, way: Way, *, after_click: bool) -> Scrolled | None:
    """Scroll the pane under the pointer, if that moves it. Without `after_click`, only a hover points."""
    tab = tabs.current
    rest = rests.get(tab)
    world = rest.world() if rest and (rest.hovered or after_click) else None
    if not (rest and world and tab.worlds.knows(world)) or tab.worlds.chosen not in (None, world):
        return None
    if world.parent:
        await begin_in(world)
    scrolled = await _scroll(tabs, world, "hovered" if rest.hovered else "resting", None, way)
    return scrolled if scrolled and (scrolled.pixels != 0 or scrolled.is_unseen) else None


async def _scroll(tabs: Tabs, world: World, where: str, handle: int | None, way: Way) -> Scrolled | None:
    may_wheel = way.pixels != 0
    while result := await world.call("scrollPane", where, handle, way.axis, way.sign, way.pixels, may_wheel):
        if "frame" in result:
            world, where, handle = await world.child(result["frame"]), "main", None
            await begin_in(world)
        elif "wheel" not in result:
            return Scrolled(result["moved"], result["left"])
        else:
            try:
                if scrolled := await _turn_wheel(tabs, world, result, way):
                    return scrolled
            except ElementGone:
                return Scrolled(None)  # the page drew the whole list anew
            may_wheel = False
    return None


async def _turn_wheel(tabs: Tabs, world: World, place: dict[str, Any], way: Way) -> Scrolled | None:
    """Turn the wheel over a pane until it has gone the distance. None if the page has no use for the wheel there."""
    pane, wanted, gone = Element(world, place["wheel"]["pane"]), place["pixels"], 0
    tab, mouse, side = pane.tab, pane.tab.page.mouse, "top" if way.axis == "y" else "left"
    await tab.guard(mouse.move(*await point_in_page(world, place["wheel"])))
    for _ in range(_MOST_TURNS):  # some lists move by one row a turn, however far the wheel goes
        distance = way.sign * (wanted - gone)
        await pane.call("watchWheel")
        await tab.guard(mouse.wheel(*((0, distance) if way.axis == "y" else (distance, 0))))
        if (turn := await pane.call("wheelOutcome", side))["moved"] == 0:
            await settle(tabs)  # it may fetch its rows first
            turn = await pane.call("wheelOutcome", side)
        if turn["moved"] is None:
            return Scrolled(None)
        if not turn["moved"]:
            return Scrolled(gone, is_unseen=place["isPicture"] and not gone) if gone or turn["taken"] else None
        gone += turn["moved"]
        if wanted - gone < turn["moved"] / 2:
            break
    return Scrolled(gone)
