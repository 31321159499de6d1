"""Fits the page to the panel of whoever holds the controls, and zooms it."""

import asyncio
import contextlib

from playwright.async_api import Error

from agentcore.browser.tab import Tab
from agentcore.config import Config
from agentcore.live.requests import Fit

SMALLEST = 960, 600  # below this many sites switch to their layout for phones
_LARGEST = 4096
_RESTORE_SECONDS = 2
Size = tuple[int, int]


def size_for(room: Size) -> Size:
    """The viewport size for a panel: the same shape, so that it fills the panel when scaled down."""
    factor = max(1, SMALLEST[0] / room[0], SMALLEST[1] / room[1])
    return min(_LARGEST, round(room[0] * factor)), min(_LARGEST, round(room[1] * factor))


class Sizing:
    def __init__(self, config: Config) -> None:
        self.wanted = Fit(type="fit")
        self._usual = config.viewport_width, config.viewport_height
        self._applied: dict[Tab, tuple[Size, float]] = {}
        self._lock = asyncio.Lock()

    def is_due(self, tab: Tab) -> bool:
        return not self._lock.locked() and self._for(tab) != self._applied.get(tab, self._for_agent(tab))

    def release(self, tab: Tab) -> None:
        """Lifts the size that a caller fixed."""
        self._applied.setdefault(tab, self._for_agent(tab))
        tab.fixed_viewport = None

    async def apply(self, tab: Tab) -> None:
        async with self._lock:
            self._applied[tab] = self._for(tab)
            await _resize(tab, *self._applied[tab])

    async def restore(self) -> None:
        """Put the tabs back to the agent's size. An open dialog delays that until it is answered."""

        async def restore(tab: Tab) -> None:
            async with self._lock:
                await _resize(tab, *self._for_agent(tab))

        changed = [tab for tab, applied in self._applied.items() if applied != self._for_agent(tab)]
        if restoring := [tab.in_background(restore(tab)) for tab in changed]:
            await asyncio.wait(restoring, timeout=_RESTORE_SECONDS)

    def _for_agent(self, tab: Tab) -> tuple[Size, float]:
        return tab.fixed_viewport or self._usual, 1.0

    def _for(self, tab: Tab) -> tuple[Size, float]:
        room, zoom = self.wanted.room, self.wanted.zoom
        width, height = tab.fixed_viewport or (size_for(room) if room else self._usual)
        return (min(_LARGEST, round(width / zoom)), min(_LARGEST, round(height / zoom))), zoom


async def _wait_for_captures(tab: Tab) -> None:
    """Let screenshots end, since Chromium then puts back the zoom that each began with."""
    while tab.captures:
        await asyncio.wait(tab.captures)


async def _resize(tab: Tab, size: Size, zoom: float) -> None:
    """Set the viewport and zoom. Zooming in means fewer CSS pixels, each drawn larger."""
    width, height = size
    with contextlib.suppress(Error):
        if tab.zoom != 1:
            await _wait_for_captures(tab)
            await tab.cdp.send("Emulation.clearDeviceMetricsOverride")
            await tab.page.set_viewport_size({"width": width + 1, "height": height})  # it skips a size that it had
        tab.zoom = zoom
        await tab.page.set_viewport_size({"width": width, "height": height})
        if zoom != 1:
            metrics = {"width": width, "height": height, "deviceScaleFactor": zoom, "mobile": False}
            await tab.cdp.send("Emulation.setDeviceMetricsOverride", metrics)
