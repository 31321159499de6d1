"""Reads a whole table, grid or list. One that draws only what is in view is scrolled through, and back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from agentcore.browser.reading.elements import Element
from agentcore.browser.reading.shadow import adopt_closed_roots
from agentcore.browser.reading.table_rows import Readings, Row, is_loading
from agentcore.browser.settle import settle
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.browser.world import World
from agentcore.errors import ActionError

MAX_ROWS = 100_000
MAX_SCROLLS = 1000
_TO_THE_END = 1_000_000  # pixels
_SMALLEST_TURN = 20

# Turns the wheel over a box by some pixels, and returns how far its rows moved: None if all of them are new.
Wheel = Callable[[Tabs, Element, int], Awaitable[int | None]]


@dataclass(frozen=True)
class Pane:
    handle: int
    start: float


@dataclass(frozen=True)
class WheelBox:
    """A box whose script may move the rows when the wheel turns."""

    handle: int
    height: int


@dataclass(frozen=True)
class FoundTable:
    element: Element
    rank: tuple[bool, int]  # a table comes before a list, and then the one with more rows
    down: Pane | None
    across: Pane | None
    wheel: WheelBox | None


async def _table_in(world: World, handle: int | None, containing: str) -> FoundTable | None:
    await adopt_closed_roots(world)
    if not (found := await world.call("findTable", handle, containing)):
        return None
    if handle and "is_frame" in found:
        return await _table_in(await world.child(handle), None, containing)
    down, across = (found[way] and Pane(**found[way]) for way in ("down", "across"))
    wheel = found["wheel"] and WheelBox(**found["wheel"])
    return FoundTable(Element(world, found["handle"]), (found["is_grid"], found["size"]), down, across, wheel)


async def _tables_under(world: World, containing: str) -> list[FoundTable]:
    found = [own] if (own := await _table_in(world, None, containing)) else []
    for child in await world.children():
        found += await _tables_under(child, containing)
    return found


async def find_table(tab: Tab, target: Element | None, containing: str = "") -> FoundTable:
    """The table that the target is or lies in. Without a target, the largest in any frame that has that text."""
    if target:
        found = list(filter(None, [await _table_in(target.world, target.handle, "")]))
    else:
        found = await tab.read(lambda world: _tables_under(world, containing))
    if not found:
        where = "The target is in" if target else "The page has"
        raise ActionError(f"{where} no table, grid or list" + (f' with "{containing}".' if containing else "."))
    return max(found, key=lambda each: each.rank)


class TableReader:
    def __init__(self, tabs: Tabs, table: FoundTable, wheel: Wheel) -> None:
        self.readings = Readings()
        self.stated_rows = 0  # how many the grid says it has, with its header and on all its pages
        self.is_cut_short = False
        self._tabs = tabs
        self._table = table
        self._wheel = wheel
        self._progress = tabs.network.progress

    async def read(self) -> None:
        table = self._table
        await self._scroll_to(table.across, "left", 0)
        for _ in range(MAX_SCROLLS):
            await self._read_down()
            if self.is_cut_short or not (table.across and await self._scroll("scrollPastColumns", table.across)):
                break
        for pane, side in ((table.down, "top"), (table.across, "left")):
            await self._scroll_to(pane, side, pane.start if pane else 0)
        _, drawn_at_first = table.rank
        if table.wheel and len(self.readings) <= drawn_at_first:
            await self._read_by_wheel(table.wheel)

    async def _read_by_wheel(self, box: WheelBox) -> None:
        """Read the table anew if the wheel moves it, and leave it at its top."""
        readings, gone, step = Readings(), 0, max(box.height // 2, _SMALLEST_TURN)
        has_moved = await self._wheel_to_top(box)
        for _ in range(MAX_SCROLLS):
            if is_loading(rows := await self._drawn_rows(box)):
                await settle(self._tabs)
                rows = await self._drawn_rows(box)
            readings.add([replace(row, offset=row.offset + gone) for row in rows])
            # If no row stayed in view, some may have been passed over.
            while (moved := await self._turn(box, step)) is None and step > _SMALLEST_TURN:
                await self._turn(box, -step)
                step //= 2
            if moved == 0:
                break
            gone, has_moved = gone + (moved or 2 * box.height), True
        else:
            self.is_cut_short = True
        if has_moved:
            self.readings = readings
            await self._wheel_to_top(box)

    async def _wheel_to_top(self, box: WheelBox) -> bool:
        """Returns whether anything moved."""
        for turns in range(MAX_SCROLLS):
            if await self._turn(box, -_TO_THE_END) == 0:
                return turns > 0
        self.is_cut_short = True
        return True

    async def _turn(self, box: WheelBox, pixels: int) -> int | None:
        return await self._wheel(self._tabs, Element(self._table.element.world, box.handle), pixels)

    async def _read_down(self) -> None:
        down = self._table.down
        await self._scroll_to(down, "top", 0)
        rows: list[Row] = []
        for _ in range(MAX_SCROLLS):
            before, rows = rows, await self._drawn_rows(down)
            # Settling takes up to a second, so it is kept for rows that are still on their way.
            if down and (rows == before or is_loading(rows) or self._tabs.network.progress != self._progress):
                await settle(self._tabs)
                rows = await self._drawn_rows(down)
            self.readings.add(rows)
            if len(self.readings) > MAX_ROWS:
                break
            if not down:
                return
            if not await self._scroll("scrollPastRows", down):
                await settle(self._tabs)  # reaching the end may load more
                if await self._drawn_rows(down) == rows and not await self._scroll("scrollPastRows", down):
                    return
        self.is_cut_short = True

    async def _drawn_rows(self, pane: Pane | WheelBox | None) -> list[Row]:
        reading = await self._table.element.call("readRows", pane and pane.handle)
        self.stated_rows = reading["stated_rows"]
        return list(map(Row.of, reading["rows"]))

    async def _scroll_to(self, pane: Pane | None, side: str, position: float) -> None:
        if pane and await self._scroll("scrollPaneTo", pane, side, position):
            await settle(self._tabs)

    async def _scroll(self, call: str, pane: Pane, *arguments: object) -> bool:
        """Scroll, and wait until the table has stopped drawing. Returns whether anything moved."""
        self._progress = self._tabs.network.progress
        return bool(await self._table.element.call(call, pane.handle, *arguments))
