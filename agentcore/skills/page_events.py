"""Runs js/world/teaching.js in every frame during a demonstration, and passes on the events that it reports."""

import asyncio
import contextlib
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from playwright.async_api import CDPSession, Error, Frame, Page

from agentcore.aio import Background
from agentcore.browser.scripts import WORLD
from agentcore.browser.tabs import Tabs
from agentcore.security.guarded_browser import GuardedBrowser

_WORLD_NAME = "pilothouse-lesson"
_BINDING = "pilothouseLesson"
_LISTEN = f'({WORLD}).call("listenToLesson", "[]")'
_ANSWER_SECONDS = 2  # a dialog may hold a page up


class PageEvents:
    """Uses DevTools sessions of its own, so that detaching them removes the script and binding from the pages."""

    def __init__(self, browser: GuardedBrowser, on_message: Callable[[dict[str, Any]], None]) -> None:
        self._browser = browser
        self._on_message = on_message
        self._sessions: dict[Page | Frame, CDPSession] = {}
        self._background = Background(Error)
        self._closed = False

    async def start(self) -> None:
        tabs = await self._browser.open()
        await self._listen_to(tabs)
        self._background.spawn(self._follow_browsers(tabs))

    async def close(self) -> None:
        """Detach from the pages, after one round trip that flushes the events they have already sent."""
        self._closed, sessions = True, list(self._sessions.values())
        await self._send(*(cdp.send("Runtime.evaluate", {"expression": "0"}) for cdp in sessions))
        await self._send(*(cdp.detach() for cdp in sessions))
        await self._background.close()

    async def _send(self, *calls: Any) -> None:
        if calls:
            await asyncio.wait(list(map(self._background.spawn, calls)), timeout=_ANSWER_SECONDS)

    async def _follow_browsers(self, known: Tabs) -> None:
        def is_another() -> bool:
            return self._browser.tabs not in (None, known)

        while await self._browser.opened.until(is_another):
            known = self._browser.tabs or known
            await self._listen_to(known)

    async def _listen_to(self, tabs: Tabs) -> None:
        tabs.context.on("page", self._page_appeared)
        await asyncio.gather(*map(self._attach_page, tabs.context.pages))

    def _page_appeared(self, page: Page) -> None:
        if not self._closed:
            self._background.spawn(self._attach_page(page))

    def _frame_navigated(self, frame: Frame) -> None:
        if frame.parent_frame and not self._closed:
            self._background.spawn(self._attach(frame.page, frame))

    async def _attach_page(self, page: Page) -> None:
        page.on("framenavigated", self._frame_navigated)
        await asyncio.gather(self._attach(page, page), *(self._attach(page, frame) for frame in page.frames[1:]))

    def _forget(self, target: Page | Frame, _: CDPSession) -> None:
        self._sessions.pop(target, None)

    async def _attach(self, page: Page, target: Page | Frame) -> None:
        """Install the script. Playwright refuses a frame without its own process; the page's session covers it."""
        if target in self._sessions:
            return
        with contextlib.suppress(Error):
            cdp = await page.context.new_cdp_session(target)
            if self._sessions.setdefault(target, cdp) is not cdp:
                await cdp.detach()
                return
            cdp.on("close", partial(self._forget, target))
            cdp.on("Runtime.bindingCalled", lambda event: self._on_message(json.loads(event["payload"])))
            script = {"source": _LISTEN, "worldName": _WORLD_NAME, "runImmediately": True}
            await self._send(
                cdp.send("Runtime.enable"),
                cdp.send("Page.enable"),
                cdp.send("Runtime.addBinding", {"name": _BINDING, "executionContextName": _WORLD_NAME}),
                cdp.send("Page.addScriptToEvaluateOnNewDocument", script),
            )
