"""Keeps the isolated world of each of a tab's documents, and a DevTools session for each frame in another process."""

import asyncio
import contextlib
from collections.abc import Callable

from playwright.async_api import CDPSession, Error, Frame, Page

from agentcore.browser.world import World, WorldTab
from agentcore.errors import PageChanged


class Worlds:
    """`on_attached` is given each new session, with the id and the address of its frame."""

    def __init__(
        self, tab: WorldTab, page: Page, cdp: CDPSession, on_attached: Callable[[CDPSession, str, str], None]
    ) -> None:
        self.chosen: World | None = None  # the frame that reads are confined to
        self._tab = tab
        self._page = page
        self._cdp = cdp
        self._on_attached = on_attached
        self._by_frame_id: dict[str, World] = {}
        self._sessions: dict[str, CDPSession] = {}
        self._frame_sessions: dict[Frame, CDPSession] = {}
        self._attaching = asyncio.Lock()

    @property
    def sessions(self) -> list[CDPSession]:
        """One session for each process, the main frame's first."""
        return [self._cdp, *self._sessions.values()]

    def top_frame(self, cdp: CDPSession | None) -> Frame:
        return next((frame for frame, its in self._frame_sessions.items() if its is cdp), self._page.main_frame)

    async def of(self, frame_id: str, parent_session: CDPSession) -> World:
        if known := self._by_frame_id.get(frame_id):
            return known
        documents = self._tab.documents
        try:
            world = await World.create(self._tab, self._sessions.get(frame_id, parent_session), frame_id)
        except PageChanged:
            if frame_id == self._tab.id:
                raise
            await self._attach_all()
            world = await World.create(self._tab, self._sessions.get(frame_id, parent_session), frame_id)
        if documents != self._tab.documents:  # context numbers start again in a new process
            raise PageChanged("The page changed meanwhile. Take a new snapshot.")
        return self._by_frame_id.setdefault(frame_id, world)

    async def all(self) -> list[World]:
        """The world of every frame, also of a hidden one. The top frame of each process comes before its others."""
        frames = await self._list_frames()
        if len(frames) < len(self._page.frames):
            await self._attach_all()
            frames = await self._list_frames()
        return [await self.of(frame_id, cdp) for frame_id, cdp in frames]

    def knows(self, world: World) -> bool:
        """Whether the world's document is still loaded in this tab."""
        return self._by_frame_id.get(world.frame_id) is world and not self._page.is_closed()

    def forget(self, world: World) -> None:
        if self._by_frame_id.get(world.frame_id) is world:
            del self._by_frame_id[world.frame_id]
        if self.chosen is world:
            self.chosen = None

    def forget_frame(self, frame_id: str) -> None:
        """Forget the frame's world. The main frame takes all others with it."""
        if frame_id == self._tab.id:
            self._by_frame_id.clear()
            self.chosen = None
        elif world := self._by_frame_id.get(frame_id):
            self.forget(world)

    async def attach(self, frame: Frame) -> None:
        """Open a session on a frame that runs in a process of its own. Playwright refuses for any other frame."""
        async with self._attaching:
            if frame in self._frame_sessions:
                return
            with contextlib.suppress(Error):
                cdp = await self._page.context.new_cdp_session(frame)
                frame_id = (await cdp.send("Target.getTargetInfo"))["targetInfo"]["targetId"]
                self._frame_sessions[frame] = self._sessions[frame_id] = cdp
                cdp.on("close", lambda _: self._detached(frame, frame_id))
                self._on_attached(cdp, frame_id, frame.url)

    async def _attach_all(self) -> None:
        for frame in self._page.frames[1:]:
            await self.attach(frame)

    def _detached(self, frame: Frame, frame_id: str) -> None:
        self._frame_sessions.pop(frame, None)
        self._sessions.pop(frame_id, None)
        self.forget_frame(frame_id)

    async def _list_frames(self) -> list[tuple[str, CDPSession]]:
        frames = []
        for cdp in self.sessions:
            trees = [(await self._tab.send("Page.getFrameTree", {}, cdp))["frameTree"]]
            for tree in trees:
                frames.append((tree["frame"]["id"], cdp))
                trees += tree.get("childFrames", [])
        return frames
