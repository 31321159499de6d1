"""One page, with its frames. Every call on it has a deadline, and returns when a dialog stops the page."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, TypeVar

from playwright.async_api import CDPSession, Dialog, Error, FileChooser, Frame, Page

from agentcore.aio import Background
from agentcore.browser.caption import Caption
from agentcore.browser.chromium.pool import first_line
from agentcore.browser.network import Exchange, Network
from agentcore.browser.visits import Visits
from agentcore.browser.world import World
from agentcore.browser.worlds import Worlds
from agentcore.errors import ActionError, DialogOpen, PageChanged
from agentcore.text import shorten
from agentcore.userinfo import without_userinfo

T = TypeVar("T")
CALL_SECONDS = 15.0
_PROBE_SECONDS = 0.5
_GONE = re.compile(r"context|navigated|No frame|closed|find object|detached|Promise was collected|active page", re.I)


class Unresponsive(ActionError):
    """The page did not answer in time."""


@dataclass
class TabShared:
    """What the tabs of one context share."""

    network: Network
    note_frame: Callable[[str], None]
    storage_changed: Callable[[], None]
    trusts_certificate: Callable[[str], bool]
    visits: Visits
    catch_up: Callable[[], Awaitable[bool]]
    watchers: list[Callable[["Tab", CDPSession], None]]  # each is given every session of every tab
    background: Background = field(default_factory=lambda: Background(Error, ActionError))


class Tab:
    def __init__(self, page: Page, cdp: CDPSession, target_id: str, shared: TabShared, opener: "Tab | None") -> None:
        self.page = page
        self.cdp = cdp
        self.id = target_id
        self.opener = opener
        self.network = shared.network
        self.title = ""
        self.caption = Caption(cdp, target_id, shared.visits, shared.network.changes, shared.background)
        self.zoom = 1.0
        self.captures: set[asyncio.Task[Any]] = set()  # screenshots under way
        self.documents = 0
        self.frame_changes = 0  # goes up whenever a frame appears or has another document
        self.committed_at = 0.0
        self.committed_url = page.url
        self.frame_ids = {target_id}
        self.crashed = False
        self.leaving = False
        self.revisiting = False  # while it reloads, or moves through its history
        self.dialog: Dialog | None = None
        self.chooser: FileChooser | None = None
        self.worlds = Worlds(self, page, cdp, self._frame_attached)
        self.fixed_viewport: tuple[int, int] | None = None
        self.touched: set[str] = set()  # frames that the current action worked in or loaded
        self.reactions: set[str] = set()  # to the latest action, such as "redrawn" and "modal"
        self.settled: dict[str, bool] | None = None  # those reactions, if the last call found that they had ended
        self._shared = shared
        self._interrupted = asyncio.get_running_loop().create_future()
        self.listening = self._listen(cdp)
        page.on("crash", self._crashed)
        page.on("close", lambda _: self._interrupt())
        page.on("request", lambda request: self._interrupt() if request.resource_type == "document" else None)
        page.on("filechooser", self._chooser_opened)
        page.on("framenavigated", self._frame_navigated)
        for frame in page.frames:
            self._frame_navigated(frame)

    @property
    def url(self) -> str:
        """The page's address. On the browser's own error page, the address that failed to load."""
        return without_userinfo(self.caption.unreachable_url or self.page.url)

    @property
    def has_frames(self) -> bool:
        return len(self.page.frames) > 1

    async def fix_viewport(self, width: int, height: int) -> None:
        """Set a viewport size that also holds in the live view, until an operator releases it."""
        await self.guard(self.page.set_viewport_size({"width": width, "height": height}))
        self.fixed_viewport = width, height

    def dialog_opened(self, dialog: Dialog) -> None:
        if dialog.type == "beforeunload" and self.leaving:
            self.in_background(dialog.accept())
        else:
            self.dialog = dialog
            self._interrupt()

    def describe_dialog(self) -> str:
        assert self.dialog
        message = shorten(" ".join(self.dialog.message.split()), 500)
        return f'A dialog is open ({self.dialog.type}): "{message}". Accept or dismiss it first.'

    def loading_document(self, cdp: CDPSession | None = None) -> Exchange | None:
        """The unanswered request for the next page, if any. Meanwhile the browser delays every call in that session."""
        return self.network.loading_document(self.worlds.top_frame(cdp))

    async def guard(
        self, work: Coroutine[Any, Any, T], seconds: float | None = None, *, unless_leaving: CDPSession | None = None
    ) -> T:
        """Await a browser call with a timeout. A dialog, a busy script or a slow navigation would otherwise hang it."""
        self.settled = None
        try:
            self._check(unless_leaving)
        except ActionError:
            work.close()
            raise
        task = self._shared.background.spawn(work)
        is_patient, seconds = not seconds, seconds or CALL_SECONDS
        started = monotonic()
        try:
            while not task.done():
                deadline = max(started, self.network.hold_ended) + seconds
                left = seconds if self.network.holding else deadline - monotonic()
                if left <= 0:
                    # The answer may be behind a large body, also one of another session.
                    if not (is_patient and await self.catch_up()) and not task.done():
                        raise Unresponsive(self._timeout_message())
                    started, left = monotonic(), seconds
                await asyncio.wait({task, self._interrupted}, timeout=left, return_when=asyncio.FIRST_COMPLETED)
                if not task.done():
                    self._check(unless_leaving)
            if task.cancelled():  # the browser closed, which must not look like the caller's own cancellation
                raise PageChanged("The browser closed.")
            return task.result()
        except Error as error:
            self._check()
            if _GONE.search(first_line(error)):
                raise PageChanged("The page changed meanwhile. Take a new snapshot.") from error
            raise ActionError(first_line(error)) from error
        finally:
            if not self.dialog:  # input that opened a dialog goes on once that is answered
                task.cancel()

    async def send(
        self, method: str, params: dict[str, Any], cdp: CDPSession | None = None, seconds: float | None = None
    ) -> dict[str, Any]:
        return await self.guard((cdp or self.cdp).send(method, params), seconds)

    async def catch_up(self) -> bool:
        """Wait for the browser's messages so far. Returns whether they were slow."""
        return await self._shared.catch_up()

    def in_background(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        return self._shared.background.spawn(work)

    async def stop_if_hung(self) -> None:
        """Breaks an endless loop in any frame, so that the next action finds the page alive."""
        await asyncio.gather(*(self.stop_script(cdp, _PROBE_SECONDS) for cdp in self.worlds.sessions))

    async def stop_script(self, cdp: CDPSession, unless_done_in: float) -> None:
        with contextlib.suppress(ActionError):
            try:
                probe = cdp.send("Runtime.evaluate", {"expression": "0"})
                await self.guard(probe, unless_done_in, unless_leaving=cdp)
            except Unresponsive:
                await self.send("Runtime.terminateExecution", {}, cdp, _PROBE_SECONDS)

    async def main(self) -> World:
        return await self.worlds.of(self.id, self.cdp)

    async def read(self, reader: Callable[[World], Awaitable[T]]) -> T:
        """Run a read-only function on the chosen frame, and retry if the page navigates meanwhile."""
        for _ in range(4):
            with contextlib.suppress(PageChanged):
                return await reader(self.worlds.chosen or await self.main())
            self._check()
        raise PageChanged("The page keeps loading new documents. Wait, then try again.")

    def _check(self, unless_leaving: CDPSession | None = None) -> None:
        if self.page.is_closed():
            raise PageChanged("The tab was closed.")
        if self.crashed:
            raise ActionError("The tab crashed. Open the address again.")
        if self.dialog:
            raise DialogOpen(self.describe_dialog())
        if unless_leaving and self.loading_document(unless_leaving):
            raise PageChanged("Another page is loading.")

    def _timeout_message(self) -> str:
        if loading := self.loading_document():
            return f"The page is still waiting for {shorten(loading.url, 200)}. Wait, or open another address."
        return "The page is not responding."

    def _interrupt(self) -> None:
        self._interrupted.set_result(None)
        self._interrupted = asyncio.get_running_loop().create_future()
        self.network.changes.notify()

    def _dialog_closed(self, _: object) -> None:
        self.dialog = None
        self.network.changes.notify()

    def _crashed(self, _: Page) -> None:
        self.crashed = True
        self._interrupt()

    def _chooser_opened(self, chooser: FileChooser) -> None:
        self.chooser = chooser
        self.network.arrived("chooser")

    def _listen(self, cdp: CDPSession) -> asyncio.Task[None]:
        """Subscribe to a session's events. The task ends once they flow, which a dialog or a held request can delay."""
        shared = self._shared
        cdp.on("Page.frameAttached", lambda event: self._note_frame(event["frameId"]))
        cdp.on("Page.frameRequestedNavigation", self._navigation_requested)
        cdp.on("Page.frameNavigated", lambda event: self._committed(event["frame"]["id"], event["frame"]["url"]))
        cdp.on("Page.frameDetached", lambda event: self.worlds.forget_frame(event["frameId"]))
        cdp.on("Page.navigatedWithinDocument", lambda _: self.network.arrived("navigation"))
        cdp.on("Page.windowOpen", lambda _: self.network.expect("popup", 2))
        cdp.on("Page.fileChooserOpened", lambda _: self.network.expect("chooser", 2))
        cdp.on("Page.javascriptDialogClosed", self._dialog_closed)
        for change in ("ItemAdded", "ItemUpdated", "ItemRemoved", "ItemsCleared"):
            cdp.on(f"DOMStorage.domStorage{change}", lambda _: shared.storage_changed())
        for change in ("ContentUpdated", "ListUpdated"):
            cdp.on(f"Storage.indexedDB{change}", lambda _: shared.storage_changed())
        cdp.on("Security.certificateError", shared.background.listener(lambda event: self._certificate(cdp, event)))
        for watch in shared.watchers:
            watch(self, cdp)
        shared.background.spawn(cdp.send("Page.enable", {"enableFileChooserOpenedEvent": True}))
        for domain in ("DOM", "DOMStorage", "Security"):
            shared.background.spawn(cdp.send(f"{domain}.enable"))
        shared.background.spawn(cdp.send("Security.setOverrideCertificateErrors", {"override": True}))
        return shared.background.spawn(self._note_existing_frames(cdp))

    async def _certificate(self, cdp: CDPSession, event: dict[str, Any]) -> None:
        action = "continue" if self._shared.trusts_certificate(event["requestURL"]) else "cancel"
        await cdp.send("Security.handleCertificateError", {"eventId": event["eventId"], "action": action})

    def _note_frame(self, frame_id: str) -> None:
        self.frame_changes += 1
        self.frame_ids.add(frame_id)
        self._shared.note_frame(frame_id)

    async def _note_existing_frames(self, cdp: CDPSession) -> None:
        trees = [(await cdp.send("Page.getFrameTree"))["frameTree"]]
        if cdp is self.cdp:
            self.committed_url = trees[0]["frame"]["url"]
        for tree in trees:
            self._note_frame(tree["frame"]["id"])
            trees += tree.get("childFrames", [])

    def _navigation_requested(self, event: dict[str, Any]) -> None:
        if event["url"].startswith("http"):
            self.network.expect("navigation" if event["disposition"] == "currentTab" else "popup", 1)

    def _committed(self, frame_id: str, url: str) -> None:
        self.worlds.forget_frame(frame_id)
        self.frame_changes += 1
        self.touched.add(frame_id)
        if frame_id == self.id:
            self.documents += 1
            self.committed_at, self.committed_url = monotonic(), url
            self.chooser = None
            self.network.new_document()
        self.network.progress += 1
        self.network.arrived("navigation")

    def _frame_navigated(self, frame: Frame) -> None:
        if frame.parent_frame:
            self.frame_changes += 1
            self._shared.background.spawn(self.worlds.attach(frame))
        elif origin := re.match(r"https?://[^/]+", frame.url):
            self._shared.visits.note_page(frame.url, "")
            self._shared.background.spawn(self.cdp.send("Storage.trackIndexedDBForOrigin", {"origin": origin[0]}))

    def _frame_attached(self, cdp: CDPSession, frame_id: str, url: str) -> None:
        self._listen(cdp)
        self._committed(frame_id, url)
