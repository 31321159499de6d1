"""Reads a whole table, grid or list. One that draws only what is in view is scrolled through, and back."""

from dataclasses import dataclass

from agentcore.browser.reading.elements import Element
from agentcore.browser.reading.shadow import adopt_closed_roots
from agentcore.browser.reading.table_rows import Readings, Row
from agentcore.browser.settle import settle
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.browser.world import World
from agentcore.errors import ActionError

MAX_ROWS = 100_000
MAX_SCROLLS = 1000


@dataclass(frozen=True)
class Pane:
    handle: int
    start: float


@dataclass(frozen=True)
class FoundTable:
    element: Element
    rank: tuple[bool, int]  # a table comes before a list, and then the one with more rows
    down: Pane | None
    across: Pane | None


async def _table_in(world: World, handle: int | None, containing: str) -> FoundTable | None:
    await adopt_closed_roots(world)
    if not (found := await world.call("findTable", handle, containing)):
        return None
    down, across = (found[way] and Pane(**found[way]) for way in ("down", "across"))
    return FoundTable(Element(world, found["handle"]), (found["is_grid"], found["size"]), down, across)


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
    def __init__(self, tabs: Tabs, table: FoundTable) -> None:
        self.readings = Readings()
        self.stated_rows = 0  # how many the grid says it has, with its header and on all its pages
        self.is_cut_short = False
        self._tabs = tabs
        self._table = table
        self._world = table.element.world

    async def read(self) -> None:
        table = self._table
        await self._scroll_to(table.down, "top", 0)
        for _ in range(MAX_SCROLLS):
            await self._read_across()
            if len(self.readings) > MAX_ROWS:
                self.is_cut_short = True
                break
            if not (table.down and await self._scroll("scrollPastRows", table.element.handle, table.down.handle)):
                break
        else:
            self.is_cut_short = True
        for pane, side in ((table.down, "top"), (table.across, "left")):
            await self._scroll_to(pane, side, pane.start if pane else 0)

    async def _read_across(self) -> None:
        table = self._table
        await self._scroll_to(table.across, "left", 0)
        for _ in range(MAX_SCROLLS):
            reading = await table.element.call("readRows", table.down and table.down.handle)
            self.readings.add(list(map(Row.of, reading["rows"])))
            self.stated_rows = reading["stated_rows"]
            if not (table.across and await self._scroll("scrollPastColumns", table.across.handle)):
                return

    async def _scroll_to(self, pane: Pane | None, side: str, position: float) -> None:
        if pane:
            await self._scroll("scrollPaneTo", pane.handle, side, position)

    async def _scroll(self, call: str, *arguments: object) -> bool:
        """Scroll, and wait for the rows that this brings. Returns whether anything moved."""
        await self._world.call("begin")
        if moved := bool(await self._world.call(call, *arguments)):
            await settle(self._tabs)
        return moved
