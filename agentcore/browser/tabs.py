"""The tabs of one browser context, and which of them is current."""

import asyncio
import contextlib
import re
from collections import deque
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from playwright.async_api import BrowserContext, CDPSession, ConsoleMessage, Dialog, Error, Page

from agentcore.browser.chromium.interception import Credentials, Handler, Interception
from agentcore.browser.downloads import Downloads
from agentcore.browser.network import Network
from agentcore.browser.tab import Tab, TabShared
from agentcore.browser.visits import Visits
from agentcore.errors import ActionError
from agentcore.text import shorten
from agentcore.workspace import Workspace

MAX_TABS = 30
_CONSOLE_LENGTH = 50
_WHOLE_CONSOLE_LENGTH = 200
_POPUP_SECONDS = 0.5
_OPENING_ATTEMPTS = 3
_PROXY_CODE = re.compile(r"net::ERR_SOCKS_\w+")
_SOCKET_ADDRESS = re.compile(r"(?<=^WebSocket connection to ')[^']+")


@dataclass(frozen=True)
class Listeners:
    request: Handler
    storage_changed: Callable[[], None]
    trusts_certificate: Callable[[str], bool]
    credentials: Credentials
    keeps_aside: Callable[[Tab], bool]  # whether a new tab opens in the background
    visits: Visits
    why_unreachable: Callable[[str], str]  # for an address; empty if its server was reached
    is_by_hand: Callable[[], bool]  # whether a person holds the controls, whose changes of tab the hand-back reports


class Tabs:
    def __init__(
        self, context: BrowserContext, interception: Interception, workspace: Workspace, listeners: Listeners
    ) -> None:
        self.context = context
        self.network = Network(context, listeners.why_unreachable)
        self.all: list[Tab] = []
        self.notes: list[str] = []  # side effects of the action, to be reported with its result
        self.console_errors: list[str] = []
        self.console: deque[tuple[str, str]] = deque(maxlen=_WHOLE_CONSOLE_LENGTH)  # each with its level
        self.downloads = Downloads(workspace, self.network, self.notes.append, listeners.visits)
        self.watchers: list[Callable[[Tab, CDPSession], None]] = []
        self.closed = False
        self.current: Tab
        self._interception = interception
        self._listeners = listeners
        self._context_id = ""
        self._shared = TabShared(
            self.network,
            lambda frame_id: interception.note_frame(frame_id, self._context_id),
            listeners.storage_changed,
            listeners.trusts_certificate,
            listeners.visits,
            interception.catch_up,
            self.watchers,
        )
        self._opening = asyncio.Lock()
        self._ours: set[Page] = set()
        self._early_dialogs: dict[Page, Dialog] = {}
        context.on("page", self._page_appeared)
        context.on("dialog", self._dialog_opened)
        context.on("console", self._logged)
        context.on("weberror", lambda thrown: self._keep_error(f"Uncaught: {thrown.error.message}"))
        context.on("close", lambda _: self._note_closed())

    @property
    def has_opened(self) -> bool:
        """Whether there has been a tab. From then on `current` is set, even after the last tab has closed."""
        return hasattr(self, "current")

    async def open(self) -> Tab:
        if len(self.all) >= MAX_TABS:
            raise ActionError(f"{MAX_TABS} tabs are open, which is the limit. Close one first.")
        return await self._open_empty()

    @contextlib.asynccontextmanager
    async def scratch_page(self) -> AsyncIterator[Page]:
        """Open a temporary page that is not listed as a tab."""
        page = await self._new_page()
        try:
            yield page
        finally:
            self._ours.discard(page)
            await page.close()

    def holding_frame(self, frame_id: str) -> Tab | None:
        return next((tab for tab in self.all if frame_id in tab.frame_ids), None)

    async def workers_with_socket(self) -> list[str]:
        """The script addresses of this context's workers that have an open WebSocket."""
        return await self._interception.workers_with_socket(self._context_id)

    def switch(self, tab: Tab) -> None:
        self.current = tab
        self._shared.background.spawn(tab.page.bring_to_front())
        self.network.changes.notify()

    async def revive(self) -> None:
        """Makes sure that there is a current tab that can load a page."""
        if self.all and self.current.crashed:
            crashed = self.current
            await self._open_empty()
            await crashed.page.close()
            self.notes.append(f"The tab had crashed, and this is an empty one. Open {shorten(crashed.url, 200)} again.")
        elif not self.all:
            try:
                await self.open()
            except Error:
                self.closed = True  # a dying browser closes its tabs before it says that it is gone
                raise

    def take_notes(self) -> list[str]:
        notes = list(dict.fromkeys(self.notes))
        self.notes.clear()
        return notes

    async def close(self) -> None:
        self._note_closed()
        with contextlib.suppress(Error, TimeoutError):
            async with asyncio.timeout(10):
                await self.context.close()
        await self._shared.background.close()
        self._interception.forget(self._context_id)

    async def _open_empty(self) -> Tab:
        """Open a tab, again if it crashes meanwhile: the process that Chromium keeps ready may have just died."""
        for attempts_left in reversed(range(_OPENING_ATTEMPTS)):
            try:
                if (tab := await self._adopt(await self._new_page(), None)) in self.all:
                    return tab
            except Error:
                if not attempts_left:
                    raise
        raise ActionError("Each new tab crashed as it opened. The machine may be short of memory.")

    async def _new_page(self) -> Page:
        async with self._opening:
            page = await self.context.new_page()
            self._ours.add(page)
            return page

    async def _adopt(self, page: Page, opener: Tab | None) -> Tab:
        cdp = await self.context.new_cdp_session(page)
        target = (await cdp.send("Target.getTargetInfo"))["targetInfo"]
        self._context_id = target["browserContextId"]
        self._interception.claim(self._context_id, self._listeners.request, self._listeners.credentials)
        self.downloads.follow(cdp)
        tab = Tab(page, cdp, target["targetId"], self._shared, opener)
        await asyncio.wait([tab.listening], timeout=_POPUP_SECONDS if opener else None)
        if dialog := self._early_dialogs.pop(page, None):
            tab.dialog_opened(dialog)
        if not (page.is_closed() or tab.crashed):
            self._interception.note_tab(tab.id)
            page.on("close", lambda _: self._tab_closed(tab))
            self.all.append(tab)
            if len(self.all) == 1 or not self._listeners.keeps_aside(tab):
                self.current = tab
            self.network.changes.notify()
        return tab

    def _page_appeared(self, page: Page) -> None:
        page.on("download", self._shared.background.listener(self.downloads.save))
        self._shared.background.spawn(self._adopt_popup(page))

    async def _adopt_popup(self, page: Page) -> None:
        async with self._opening:
            if page in self._ours:
                return
        try:
            if not page.url:  # its address turned out to be a download, and not every browser closes it then
                await page.close()
                return
            if len(self.all) >= MAX_TABS:
                self.notes.append(f"A new tab was closed, since {MAX_TABS} are open.")
                await page.close()
                return
            opener = await page.opener()
            current = self.current if self.has_opened else None  # opening the first tab may have been cancelled
            tab = await self._adopt(page, next((tab for tab in self.all if tab.page is opener), current))
            self._listeners.storage_changed()  # it may have stored something before anybody listened
            if (tab is self.current or tab not in self.all) and not self._listeners.is_by_hand():
                self.notes.append("A new tab opened and is now the current one.")
        finally:
            self.network.arrived("popup")

    def _tab_closed(self, tab: Tab) -> None:
        self.all.remove(tab)
        self._ours.discard(tab.page)
        if tab is self.current and self.all:
            self.switch(tab.opener if tab.opener in self.all else self.all[-1])
            if not self._listeners.is_by_hand():
                self.notes.append(f"The tab closed. The current one is {self.current.url}")
        self.network.progress += 1
        self.network.changes.notify()

    def _note_closed(self) -> None:
        self.closed = True
        self.network.changes.notify()

    def _dialog_opened(self, dialog: Dialog) -> None:
        if tab := next((tab for tab in self.all if tab.page is dialog.page), None):
            tab.dialog_opened(dialog)
        elif dialog.page:
            self._early_dialogs[dialog.page] = dialog

    def _logged(self, message: ConsoleMessage) -> None:
        if message.type == "error":
            socket = _SOCKET_ADDRESS.search(message.text)
            url = socket[0] if socket else message.location["url"]
            self._keep_error(_PROXY_CODE.sub(lambda code: self.network.explain(url, code[0]), message.text))
        else:
            self.console.append((message.type, shorten(message.text, 2000)))

    def _keep_error(self, text: str) -> None:
        self.console.append(("error", shorten(text, 2000)))
        self.console_errors = [*self.console_errors[1 - _CONSOLE_LENGTH :], shorten(text, 300)]
