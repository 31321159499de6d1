"""Reads a whole table, grid or list. One that draws only what is in view is scrolled through, and back."""

from dataclasses import dataclass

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

    async def _read_down(self) -> None:
        down = self._table.down
        await self._scroll_to(down, "top", 0)
        rows: list[Row] = []
        for _ in range(MAX_SCROLLS):
            before, rows = rows, await self._drawn_rows()
            # Settling takes up to a second, so it is kept for rows that are still on their way.
            if down and (rows == before or is_loading(rows) or self._tabs.network.progress != self._progress):
                await settle(self._tabs)
                rows = await self._drawn_rows()
            self.readings.add(rows)
            if len(self.readings) > MAX_ROWS:
                break
            if not down:
                return
            if not await self._scroll("scrollPastRows", down):
                await settle(self._tabs)  # reaching the end may load more
                if await self._drawn_rows() == rows and not await self._scroll("scrollPastRows", down):
                    return
        self.is_cut_short = True

    async def _drawn_rows(self) -> list[Row]:
        reading = await self._table.element.call("readRows", self._table.down and self._table.down.handle)
        self.stated_rows = reading["stated_rows"]
        return list(map(Row.of, reading["rows"]))

    async def _scroll_to(self, pane: Pane | None, side: str, position: float) -> None:
        if pane and await self._scroll("scrollPaneTo", pane, side, position):
            await settle(self._tabs)

    async def _scroll(self, call: str, pane: Pane, *arguments: object) -> bool:
        """Scroll, and wait until the table has stopped drawing. Returns whether anything moved."""
        self._progress = self._tabs.network.progress
        return bool(await self._table.element.call(call, pane.handle, *arguments))
