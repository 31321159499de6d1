"""Streams pictures of one tab."""

import asyncio
import base64
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from time import monotonic, time_ns
from typing import Any

from playwright.async_api import Error

from agentcore.aio import Changes
from agentcore.browser.capture.pictures import screenshot
from agentcore.browser.tab import Tab
from agentcore.live.capture import Capture
from agentcore.live.frame_filter import FrameFilter
from agentcore.security.covers import Covers

_MOVING_SHARE = 0.4  # of the quality of stored pictures
REST_SECONDS = 0.4
_BLINK_SECONDS = 0.8  # longer than a caret stays on or off
_RESHARPEN_SECONDS = 4  # a viewer that was slow, or came late, has missed the last sharp frame
_PUT_OFF_SECONDS = 10
_CHECK_SECONDS = 0.2
_SHARPEN_SECONDS = 2
_LOSSLESS = {"format": "png", "optimizeForSpeed": True}
_TILE = {"quality": 60, "maxWidth": 480}
_TILE_SECONDS = 1.0


@dataclass(frozen=True)
class Frame:
    """One picture, with the page's size in CSS pixels. A sharp frame has the `scene` of the light one it replaces.

    `busy` says that the machine has no time to spare for the picture.
    """

    image: bytes
    width: int
    height: int
    scene: int
    sharp: bool = False
    busy: bool = False


def _new_scene() -> int:
    """A number that no other screencast has used, since a viewer outlives both screencasts and workers."""
    return time_ns() // 1000


def _frame_of(event: dict[str, Any], scene: int) -> Frame:
    size = event["metadata"]
    return Frame(base64.b64decode(event["data"]), round(size["deviceWidth"]), round(size["deviceHeight"]), scene)


class Screencast:
    """Streams light (JPEG) frames while the page moves, then a sharp (PNG) one.

    On a machine that `is_busy` the sharp frame waits, and an agent's screenshots are shown in place of the stream.
    """

    def __init__(
        self, tab: Tab, show: Callable[[Frame], None], quality: int, is_busy: Callable[[], bool], covers: Covers
    ) -> None:
        self._covers = covers
        self._filter = FrameFilter(tab, covers, self._show_instead)
        self.latest: Frame | None = None
        self._is_busy = is_busy
        self._tab = tab
        self._show = show
        self._capture = Capture(tab, tab.cdp, {"quality": round(quality * _MOVING_SHARE)})
        self._light: Frame | None = None
        self._rests_at: float | None = None
        self._moved_at = self._sharpened_at = 0.0
        self._sharpened: deque[bytes] = deque(maxlen=2)  # the light forms of the last sharp frames
        self._is_sharpening = False
        self._changes = Changes()

    async def run(self) -> None:
        cdp = self._tab.cdp
        cdp.on("Page.screencastFrame", self._received)
        making_up = self._tab.in_background(self._filter.make_up_for_dropped(self._capture.resume))
        try:
            await self._capture.start()
            while True:
                await self._changes.until(lambda: self._rests_at or self._capture.is_paused)
                await (self._wait_to_resume() if self._capture.is_paused else self._wait_to_sharpen())
        finally:
            making_up.cancel()
            cdp.remove_listener("Page.screencastFrame", self._received)
            self._capture.stop()

    def offer(self, picture: bytes) -> None:
        """On a busy machine, show this screenshot and pause the stream, whose frames cost more than an agent's step."""
        if not (self._is_busy() and (size := self._tab.page.viewport_size)):
            return
        self._capture.pause()
        self._rests_at = None
        if not self._is_shown(picture, size["width"], size["height"]):
            self._show_instead(picture, size["width"], size["height"])
        self._changes.notify()

    def reduce(self) -> None:
        """Capture smaller frames for a moment, which leaves the processor time to compare them."""
        if self._rests_at and self._light:
            self._capture.reduce(self._light.width)

    def restore_size(self) -> bool:
        """End a reduction. Returns whether there was one, after which a new frame comes."""
        if was_reduced := self._capture.is_reduced:
            self._capture.resume()
        return was_reduced

    async def _wait_to_resume(self) -> None:
        while self._capture.is_paused and not self._capture.is_overdue and self._is_busy():
            await asyncio.sleep(_CHECK_SECONDS)
        self._capture.resume()

    async def _wait_to_sharpen(self) -> None:
        while self._rests_at and (left := self._rests_at - monotonic()) > 0:
            await asyncio.sleep(min(left, _CHECK_SECONDS))
            is_still = monotonic() > self._moved_at + _CHECK_SECONDS
            if self._capture.is_reduced and (is_still or self._capture.is_overdue):
                self._rests_at = monotonic() + REST_SECONDS
                self.restore_size()
        if self._capture.is_paused:
            return
        if self._is_busy() and monotonic() - self._moved_at < _PUT_OFF_SECONDS:
            self._rests_at = monotonic() + REST_SECONDS
        else:
            await self._sharpen()

    def _received(self, event: dict[str, Any]) -> None:
        # At once, since Chromium encodes the next frame only then.
        self._tab.in_background(self._tab.cdp.send("Page.screencastFrameAck", {"sessionId": event["sessionId"]}))
        if self._capture.is_paused or not self._filter.passes(event):
            return
        frame, now = _frame_of(event, _new_scene()), monotonic()
        if self._is_shown(frame.image, frame.width, frame.height):
            return
        # A blinking caret would otherwise cost a lossless picture twice a second.
        just_sharpened = frame.image in self._sharpened and now - self._sharpened_at < _RESHARPEN_SECONDS
        blinks = just_sharpened and now - self._moved_at < _BLINK_SECONDS
        self._light, self._moved_at, self._rests_at = frame, now, now + (_BLINK_SECONDS if blinks else REST_SECONDS)
        if not self._is_sharpening:
            self._publish(frame)
        self._changes.notify()

    def _is_shown(self, image: bytes, width: int, height: int) -> bool:
        """Whether this repeats the last light frame. Chromium can send a resized picture with the old size first."""
        light = self._light
        return light is not None and (light.image, light.width, light.height) == (image, width, height)

    async def _sharpen(self) -> None:
        """Publish a sharp frame. Light frames wait meanwhile, so that an older picture never follows a newer one."""
        light, self._rests_at, self._is_sharpening = self._light, None, True
        assert light
        try:
            since = self._covers.since(self._tab)
            if self._tab.dialog or since is None:  # a dialog stops the page from drawing
                raise TimeoutError
            async with asyncio.timeout(_SHARPEN_SECONDS):
                image = await screenshot(self._tab, _LOSSLESS)
            if self._covers.since(self._tab) != since:
                raise TimeoutError
        except (Error, TimeoutError):
            self._rests_at = monotonic() + _BLINK_SECONDS
        else:
            self._sharpened.append(light.image)
            self._sharpened_at = monotonic()
            self._publish(replace(light, image=image, sharp=True))
        finally:
            self._is_sharpening = False
        if self._light and self._light is not light:
            self._publish(self._light)

    def _show_instead(self, image: bytes, width: int, height: int) -> None:
        self._light = Frame(image, width, height, _new_scene())
        self._publish(self._light)

    def _publish(self, frame: Frame) -> None:
        self.latest = replace(frame, busy=self._is_busy())
        self._show(self.latest)


class TileScreencast:
    """Streams small frames, at most one a second. It needs its own DevTools session: each runs one screencast."""

    def __init__(self, tab: Tab, show: Callable[[Frame], None], covers: Covers) -> None:
        self.latest: Frame | None = None
        self._filter = FrameFilter(tab, covers, lambda image, wide, high: self._publish(Frame(image, wide, high, 0)))
        self._tab = tab
        self._show = show

    async def run(self) -> None:
        cdp = await self._tab.page.context.new_cdp_session(self._tab.page)
        events: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        cdp.on("Page.screencastFrame", events.put_nowait)
        capture = Capture(self._tab, cdp, _TILE)
        making_up = self._tab.in_background(self._filter.make_up_for_dropped(capture.resume))
        try:
            await capture.start()
            while True:
                event = await events.get()
                if self._filter.passes(event):
                    self._publish(_frame_of(event, 0))
                    await asyncio.sleep(_TILE_SECONDS)
                await cdp.send("Page.screencastFrameAck", {"sessionId": event["sessionId"]})
        finally:
            making_up.cancel()
            self._tab.in_background(cdp.detach())

    def _publish(self, frame: Frame) -> None:
        if frame != self.latest:
            self.latest = frame
            self._show(frame)
