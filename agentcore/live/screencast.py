"""Streams pictures of the tabs that viewers are looking at."""

import asyncio
import base64
import contextlib
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from time import monotonic
from typing import Any
from weakref import WeakSet

from playwright.async_api import CDPSession, Error

from agentcore.aio import Background, Changes
from agentcore.browser.capture.pictures import screenshot
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.live.frame_filter import FrameFilter
from agentcore.live.viewer import Viewer
from agentcore.security.covers import Covers

_MOVING_SHARE = 0.4  # of the quality of stored pictures
REST_SECONDS = 0.4
_BLINK_SECONDS = 0.8  # longer than a caret stays on or off
_RESHARPEN_SECONDS = 4  # a viewer that was slow, or came late, has missed the last sharp frame
_PUT_OFF_SECONDS = 10
_CAPTURE_SECONDS = 2
_LOSSLESS = {"format": "png", "optimizeForSpeed": True}
_TILE = {"format": "jpeg", "quality": 60, "maxWidth": 480, "maxFramesInFlight": 1, "sendLastFrame": True}
_TILE_SECONDS = 1.0


@dataclass(frozen=True)
class Frame:
    """One picture, with the page's size in CSS pixels. A sharp frame has the `scene` of the light one it replaces."""

    image: bytes
    width: int
    height: int
    scene: int
    sharp: bool = False


Show = Callable[[Frame, Tab, list[Viewer]], None]


def _frame_of(event: dict[str, Any], scene: int) -> Frame:
    size = event["metadata"]
    return Frame(base64.b64decode(event["data"]), round(size["deviceWidth"]), round(size["deviceHeight"]), scene)


def _restart(tab: Tab, cdp: CDPSession, options: dict[str, Any]) -> None:
    """Get a frame of the page as it is. The answers are not awaited, since none comes while a navigation is held."""
    tab.in_background(cdp.send("Page.stopScreencast"))
    tab.in_background(cdp.send("Page.startScreencast", options))


class Screencast:
    """Streams light (JPEG) frames while the page moves, then a sharp (PNG) one, which `may_wait` can postpone."""

    def __init__(
        self, tab: Tab, show: Callable[[Frame], None], quality: int, may_wait: Callable[[], bool], covers: Covers
    ) -> None:
        self._covers = covers
        self._filter = FrameFilter(tab, covers, self._show_instead)
        self.latest: Frame | None = None
        self._may_wait = may_wait
        self._tab = tab
        self._show = show
        self._quality = round(quality * _MOVING_SHARE)
        self._light: Frame | None = None
        self._rests_at: float | None = None
        self._moved_at = self._sharpened_at = 0.0
        self._sharpened: deque[bytes] = deque(maxlen=2)  # the light forms of the last sharp frames
        self._capturing = False
        self._changes = Changes()

    async def run(self) -> None:
        cdp = self._tab.cdp
        cdp.on("Page.screencastFrame", self._received)
        # Chromium drops frames while three are unacknowledged, and a still page would never show its last change.
        options = {"format": "jpeg", "quality": self._quality, "sendLastFrame": True}
        making_up = self._tab.in_background(
            self._filter.make_up_for_dropped(partial(_restart, self._tab, cdp, options))
        )
        try:
            await cdp.send("Page.startScreencast", options)
            while True:
                await self._changes.until(lambda: self._rests_at)
                while self._rests_at and (left := self._rests_at - monotonic()) > 0:
                    await asyncio.sleep(min(left, REST_SECONDS))
                if self._may_wait() and monotonic() - self._moved_at < _PUT_OFF_SECONDS:
                    self._rests_at = monotonic() + REST_SECONDS
                else:
                    await self._sharpen()
        finally:
            making_up.cancel()
            cdp.remove_listener("Page.screencastFrame", self._received)
            self._tab.in_background(cdp.send("Page.stopScreencast"))

    def _received(self, event: dict[str, Any]) -> None:
        # At once: Chromium stops after three unacknowledged frames, and never sends those it skipped.
        self._tab.in_background(self._tab.cdp.send("Page.screencastFrameAck", {"sessionId": event["sessionId"]}))
        if not self._filter.passes(event):
            return
        frame, now = _frame_of(event, self._light.scene + 1 if self._light else 1), monotonic()
        if self._light and frame.image == self._light.image:
            return
        # A blinking caret would otherwise cost a lossless picture twice a second.
        just_sharpened = frame.image in self._sharpened and now - self._sharpened_at < _RESHARPEN_SECONDS
        blinks = just_sharpened and now - self._moved_at < _BLINK_SECONDS
        self._light, self._moved_at, self._rests_at = frame, now, now + (_BLINK_SECONDS if blinks else REST_SECONDS)
        if not self._capturing:
            self._publish(frame)
        self._changes.notify()

    async def _sharpen(self) -> None:
        """Publish a sharp frame. Light frames wait meanwhile, so that an older picture never follows a newer one."""
        light, self._rests_at, self._capturing = self._light, None, True
        assert light
        try:
            since = self._covers.since(self._tab)
            if self._tab.dialog or since is None:  # a dialog stops the page from drawing
                raise TimeoutError
            async with asyncio.timeout(_CAPTURE_SECONDS):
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
            self._capturing = False
        if self._light and self._light is not light:
            self._publish(self._light)

    def _show_instead(self, image: bytes, width: int, height: int) -> None:
        self._light = Frame(image, width, height, self._light.scene + 1 if self._light else 1)
        self._publish(self._light)

    def _publish(self, frame: Frame) -> None:
        self.latest = frame
        self._show(frame)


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
        making_up = self._tab.in_background(self._filter.make_up_for_dropped(partial(_restart, self._tab, cdp, _TILE)))
        try:
            await cdp.send("Page.startScreencast", _TILE)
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


@dataclass
class _Running:
    screencast: Screencast | TileScreencast
    task: asyncio.Task[None]
    viewers: list[Viewer] = field(default_factory=list)


class Screencasts:
    """Runs a screencast for each tab that a viewer is looking at, and for no other."""

    def __init__(self, show: Show, quality: int, is_busy: Callable[[], bool], covers: Covers) -> None:
        self._covers = covers
        self._is_busy = is_busy
        self._quality = quality
        self._show = show
        self._running: dict[tuple[Tab, bool], _Running] = {}  # by tab, and whether it is for tiles
        self._background = Background(Error)

    async def arrange(self, tabs: Tabs | None, viewers: Iterable[Viewer]) -> None:
        wanted: dict[tuple[Tab, bool], list[Viewer]] = {}
        for viewer in viewers:
            if viewer.seeing and (tab := viewer.tab_in(tabs)) and not tab.crashed:
                wanted.setdefault((tab, viewer.tile), []).append(viewer)
        for key in [key for key, running in self._running.items() if key not in wanted or running.task.done()]:
            task = self._running.pop(key).task
            task.cancel()
            await asyncio.wait([task])  # its stop must be sent before the next one's start
        self._covers.watched = WeakSet(tab for tab, _ in wanted)
        for key, watching in wanted.items():
            running = self._running.get(key) or self._start(*key)
            newcomers = [viewer for viewer in watching if viewer not in running.viewers]
            running.viewers = watching
            if newcomers and running.screencast.latest:  # a still page sends no further frame
                self._show(running.screencast.latest, key[0], newcomers)

    async def close(self) -> None:
        self._running.clear()
        await self._background.close()

    def _start(self, tab: Tab, tile: bool) -> _Running:
        def show(frame: Frame) -> None:
            with contextlib.suppress(KeyError):
                self._show(frame, tab, self._running[tab, tile].viewers)

        covers = self._covers
        screencast = (
            TileScreencast(tab, show, covers) if tile else Screencast(tab, show, self._quality, self._is_busy, covers)
        )
        self._running[tab, tile] = _Running(screencast, self._background.spawn(screencast.run()))
        return self._running[tab, tile]
