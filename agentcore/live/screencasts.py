"""Runs a camera on each tab that somebody sees, and on no other."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from playwright.async_api import Error

from agentcore.aio import Background
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.live.screencast import Camera, Frame, TileCamera
from agentcore.live.viewer import Viewer

Show = Callable[[Frame, Tab, list[Viewer]], None]


@dataclass
class _Filming:
    camera: Camera | TileCamera
    task: asyncio.Task[None]
    viewers: list[Viewer] = field(default_factory=list)


class Studio:
    def __init__(self, show: Show, quality: int, is_busy: Callable[[], bool]) -> None:
        self._is_busy = is_busy
        self._quality = quality
        self._show = show
        self._filming: dict[tuple[Tab, bool], _Filming] = {}  # by tab, and whether it is for tiles
        self._background = Background(Error)

    async def arrange(self, tabs: Tabs | None, viewers: Iterable[Viewer]) -> None:
        wanted: dict[tuple[Tab, bool], list[Viewer]] = {}
        for viewer in viewers:
            if viewer.seeing and (tab := viewer.tab_in(tabs)) and not tab.crashed:
                wanted.setdefault((tab, viewer.tile), []).append(viewer)
        for key in [key for key, filming in self._filming.items() if key not in wanted or filming.task.done()]:
            task = self._filming.pop(key).task
            task.cancel()
            await asyncio.wait([task])  # its stop must be sent before another camera's start
        for key, watching in wanted.items():
            filming = self._filming.get(key) or self._start(*key)
            newcomers = [viewer for viewer in watching if viewer not in filming.viewers]
            filming.viewers = watching
            if newcomers and filming.camera.latest:  # a still page sends no further frame
                self._show(filming.camera.latest, key[0], newcomers)

    async def close(self) -> None:
        self._filming.clear()
        await self._background.close()

    def _start(self, tab: Tab, tile: bool) -> _Filming:
        def show(frame: Frame) -> None:
            with contextlib.suppress(KeyError):
                self._show(frame, tab, self._filming[tab, tile].viewers)

        camera = TileCamera(tab, show) if tile else Camera(tab, show, self._quality, self._is_busy)
        self._filming[tab, tile] = _Filming(camera, self._background.spawn(camera.run()))
        return self._filming[tab, tile]
