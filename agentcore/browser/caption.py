"""What a browser's tab strip would show for a page: its title, and whether it is loading."""

from typing import Any

from playwright.async_api import CDPSession

from agentcore.aio import Background, Changes
from agentcore.browser.visits import Visits
from agentcore.text import shorten


class Caption:
    def __init__(
        self, cdp: CDPSession, frame_id: str, visits: Visits, changes: Changes, background: Background
    ) -> None:
        self.text = ""
        self.loading = False
        self.unreachable_url = ""  # the address that failed, while the browser shows its own error page
        self._cdp = cdp
        self._frame_id = frame_id
        self._visits = visits
        self._changes = changes
        cdp.on("Page.frameNavigated", lambda event: self._navigated(event["frame"]))
        cdp.on("Page.frameStartedLoading", lambda event: self._set_loading(event, loading=True))
        cdp.on("Page.frameStoppedLoading", lambda event: self._set_loading(event, loading=False))
        cdp.on("Page.domContentEventFired", background.listener(lambda _: self.refresh()))

    async def refresh(self) -> None:
        target = (await self._cdp.send("Target.getTargetInfo"))["targetInfo"]
        address = target["url"].rstrip("/")
        untitled = target["title"].rstrip("/") in (address, address.partition("://")[2])
        text = "" if untitled else shorten(target["title"], 300)
        if text != self.text:
            self.text = text
            self._visits.note_page("" if self.unreachable_url else target["url"], text)

    def _navigated(self, frame: dict[str, Any]) -> None:
        if frame["id"] == self._frame_id:
            self.unreachable_url, self.text = frame.get("unreachableUrl", ""), ""

    def _set_loading(self, event: dict[str, Any], *, loading: bool) -> None:
        if event["frameId"] == self._frame_id:
            self.loading = loading
            self._changes.notify()
