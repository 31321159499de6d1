"""Chromium's capture of a tab's frames, which can be paused or made smaller for a while."""

import asyncio
from time import monotonic
from typing import Any

from playwright.async_api import CDPSession

from agentcore.browser.chromium.commits import send_after_commit
from agentcore.browser.tab import Tab

_PAUSE_SECONDS = 5  # after each screenshot that is shown in place of the stream
_REDUCED, _REDUCED_SECONDS = 0.8, 1  # of the page's width, and for how long after a viewer has asked
_SMALL_WIDTH = 1024
# Frames that are in flight together overtake each other, and the late ones were encoded for nothing. Of those that
# Chromium skips meanwhile it must send the last, or a still page would never show its last change.
_ONE_AT_A_TIME = {"maxFramesInFlight": 1, "sendLastFrame": True}


class Capture:
    """Runs at full size, runs reduced, or is paused. A pause or a reduction lasts until `resume`, also when overdue."""

    def __init__(self, tab: Tab, cdp: CDPSession, options: dict[str, Any]) -> None:
        self._tab = tab
        self._cdp = cdp
        self._options = _ONE_AT_A_TIME | {"format": "jpeg"} | options
        self._restarting: asyncio.Task[Any] | None = None
        self._until = 0.0
        self.is_paused = self.is_reduced = False

    @property
    def is_overdue(self) -> bool:
        """Whether the pause or the reduction has had its time."""
        return monotonic() >= self._until

    async def start(self) -> None:
        await send_after_commit(self._cdp, "Page.startScreencast", self._options)

    def stop(self) -> None:
        if self._restarting:  # it may be waiting for a commit, and would start after this stop
            self._restarting.cancel()
        self._tab.in_background(self._cdp.send("Page.stopScreencast"))

    def pause(self) -> None:
        if not self.is_paused:
            self.stop()
        self.is_paused, self.is_reduced, self._until = True, False, monotonic() + _PAUSE_SECONDS

    def reduce(self, page_width: int) -> None:
        if self.is_paused or page_width <= _SMALL_WIDTH:
            return
        if not self.is_reduced:
            self._restart(self._options | {"maxWidth": round(page_width * _REDUCED)})
        self.is_reduced, self._until = True, monotonic() + _REDUCED_SECONDS

    def resume(self) -> None:
        """Capture at full size, starting with a frame of the page as it is."""
        self.is_paused = self.is_reduced = False
        self._restart(self._options)

    def _restart(self, options: dict[str, Any]) -> None:
        """Get a frame of the page as it is. No answer is awaited, since none comes while a navigation is held."""
        self.stop()
        self._restarting = self._tab.in_background(send_after_commit(self._cdp, "Page.startScreencast", options))
