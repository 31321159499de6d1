"""Starts and stops screencasts as viewers come and go."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from weakref import WeakSet

from playwright.async_api import Error

from agentcore.aio import Background
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.live.screencast import Frame, Screencast, TileScreencast
from agentcore.live.viewer import Viewer
from agentcore.security.covers import Covers

Show = Callable[[Frame, Tab, list[Viewer]], None]


@dataclass
class _Running:
    screencast: Screencast | TileScreencast
    task: asyncio.Task[None]
    viewers: list[Viewer] = field(default_factory=list)

    @property
    def full(self) -> Screencast | None:
        """The screencast, unless it is for tiles."""
        return self.screencast if isinstance(self.screencast, Screencast) else None


def _take_changes(viewers: list[Viewer]) -> bool:
    return all(viewer.takes_changes for viewer in viewers)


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
            if not _take_changes(newcomers) and running.full and running.full.restore_size():
                continue
            if newcomers and running.screencast.latest:  # a still page sends no further frame
                self._show(running.screencast.latest, key[0], newcomers)

    def offer(self, tab: Tab, picture: bytes) -> None:
        """Offer a screenshot that was taken for the trace to the tab's screencast."""
        if (running := self._running.get((tab, False))) and running.full:
            running.full.offer(picture)

    def reduce_for(self, viewer: Viewer) -> None:
        """Reduce the frames that the viewer gets, unless it shares them with one that takes them whole."""
        for running in self._running.values():
            if running.full and viewer in running.viewers and _take_changes(running.viewers):
                running.full.reduce()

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
