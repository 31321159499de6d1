"""Keeps from viewers each frame that was drawn before the last one, or before the page's secrets were covered."""

import asyncio
import io
from collections.abc import Callable
from functools import cache
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from agentcore.browser.tab import Tab
from agentcore.security.covers import Covers

_RETRY_SECONDS = 0.05
_PATIENCE_SECONDS = 3
_MOST_LATE_SECONDS = 2  # a frame that seems later than this means that the clock was set back
_NOTICE = "This page is hidden until it can be checked for secrets."


@cache
def _notice(width: int, height: int) -> bytes:
    image = Image.new("RGB", (width, height), "#1f2937")
    font = ImageFont.load_default(max(12, width // 50))
    ImageDraw.Draw(image).text((width / 2, height / 2), _NOTICE, fill="white", font=font, anchor="mm")
    image.save(picture := io.BytesIO(), "JPEG")
    return picture.getvalue()


class FrameFilter:
    """`show_instead` is given a picture, with its size, for a page that stays uncovered because it does not answer."""

    def __init__(self, tab: Tab, covers: Covers, show_instead: Callable[[bytes, int, int], None]) -> None:
        self._tab = tab
        self._covers = covers
        self._show_instead = show_instead
        self._dropped = asyncio.Event()
        self._size = 0, 0
        self._drawn_at = 0.0

    def passes(self, event: dict[str, Any]) -> bool:
        since, about = self._covers.since(self._tab), event["metadata"]
        if since is not None and about.get("timestamp", since) >= since:
            return self._is_newest(about.get("timestamp", self._drawn_at))
        self._size = round(about["deviceWidth"]), round(about["deviceHeight"])
        self._dropped.set()
        return False

    async def make_up_for_dropped(self, restart: Callable[[], None]) -> None:
        """Cover the page after each dropped frame, and ask for another, since a still page sends none by itself."""
        while await self._dropped.wait():
            notice = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._show_notice)
            try:
                while not await self._covers.apply(self._tab):
                    await asyncio.sleep(_RETRY_SECONDS)
            finally:
                notice.cancel()
            self._dropped.clear()
            restart()
            await asyncio.sleep(_RETRY_SECONDS)

    def _is_newest(self, drawn_at: float) -> bool:
        """Whether no later frame has passed. After a restart Chromium can have two in flight, whatever its limit."""
        if 0 < self._drawn_at - drawn_at < _MOST_LATE_SECONDS:
            return False
        self._drawn_at = drawn_at
        return True

    def _show_notice(self) -> None:
        self._show_instead(_notice(*self._size), *self._size)
