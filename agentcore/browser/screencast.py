"""Streams pictures of the current tab for as long as somebody watches."""

import base64
import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Error

from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs


@dataclass(frozen=True)
class Frame:
    image: bytes
    width: int
    height: int
    url: str


async def stream(tabs: Tabs, quality: int, show: Callable[[Frame], None]) -> None:
    """Runs until it is cancelled or the browser closes."""
    while not tabs.closed:
        await tabs.network.changes.until(lambda: tabs.all or tabs.closed)
        with contextlib.suppress(Error):
            await _stream_tab(tabs, tabs.current, quality, show)
        await tabs.network.changes.until(lambda: tabs.closed or (tabs.all and not tabs.current.crashed))


async def _stream_tab(tabs: Tabs, tab: Tab, quality: int, show: Callable[[Frame], None]) -> None:
    def received(event: dict[str, Any]) -> None:
        # At once: Chromium stops after three unacknowledged frames, and never sends those it skipped.
        tab.in_background(tab.cdp.send("Page.screencastFrameAck", {"sessionId": event["sessionId"]}))
        size = event["metadata"]
        show(Frame(base64.b64decode(event["data"]), round(size["deviceWidth"]), round(size["deviceHeight"]), tab.url))

    tab.cdp.on("Page.screencastFrame", received)
    try:
        await tab.cdp.send("Page.startScreencast", {"format": "jpeg", "quality": quality})
        await tabs.network.changes.until(lambda: tabs.closed or tab is not tabs.current or tab not in tabs.all)
    finally:
        tab.cdp.remove_listener("Page.screencastFrame", received)
        if tab in tabs.all and not tabs.closed:
            tab.in_background(tab.cdp.send("Page.stopScreencast"))
