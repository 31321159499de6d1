"""What a browser's tab strip would show for a page: its title, and whether it is loading."""

from typing import TYPE_CHECKING, Any

from agentcore.browser.visits import Visits
from agentcore.text import shorten

if TYPE_CHECKING:
    from agentcore.browser.tab import Tab


class Caption:
    def __init__(self, tab: "Tab", visits: Visits) -> None:
        self.text = ""
        self.loading = False
        self._tab = tab
        self._visits = visits
        tab.cdp.on("Page.frameStartedLoading", lambda event: self._note(event, loading=True))
        tab.cdp.on("Page.frameStoppedLoading", lambda event: self._note(event, loading=False))
        tab.cdp.on("Page.domContentEventFired", lambda _: tab.in_background(self.refresh()))

    async def refresh(self) -> None:
        target = (await self._tab.cdp.send("Target.getTargetInfo"))["targetInfo"]
        address = target["url"].rstrip("/")
        untitled = target["title"].rstrip("/") in (address, address.partition("://")[2])
        text = "" if untitled else shorten(target["title"], 300)
        if text != self.text:
            self.text = text
            self._visits.note_page("" if self._tab.unreachable_url else target["url"], text)

    def _note(self, event: dict[str, Any], *, loading: bool) -> None:
        if event["frameId"] == self._tab.id:
            self.loading = loading
            self._tab.network.changes.notify()
