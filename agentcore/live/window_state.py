"""What a browser's window would show around the page: tabs, address, history and dialogs."""

import asyncio
import contextlib
from itertools import count
from time import monotonic
from weakref import WeakKeyDictionary

from playwright.async_api import Dialog, Error

from agentcore.browser.chromium.commits import send_after_commit
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.live.viewer import ViewerMessage
from agentcore.security.secrets import Vault
from agentcore.text import shorten

REFRESH_SECONDS = 1.0  # the browser reports no change of a title
_BUSY_REFRESH_SECONDS = 10
_ANSWER_SECONDS = 0.5
_dialog_numbers = count(1)


class WindowState:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._can_go: WeakKeyDictionary[Tab, tuple[bool, bool]] = WeakKeyDictionary()  # back, and forward
        self._dialogs: WeakKeyDictionary[Dialog, int] = WeakKeyDictionary()
        self._read_at: WeakKeyDictionary[Tab, object] = WeakKeyDictionary()  # the page at which `_can_go` was read
        self._refreshed_at = 0.0

    async def refresh(self, tabs: Tabs, *, is_busy: bool) -> None:
        is_due = monotonic() - self._refreshed_at >= (_BUSY_REFRESH_SECONDS if is_busy else REFRESH_SECONDS)
        if is_due:
            self._refreshed_at = monotonic()
        await asyncio.gather(*(self._refresh(tab, is_due=is_due) for tab in tabs.all))

    def number_of(self, dialog: Dialog) -> int:
        return self._dialogs.get(dialog) or self._dialogs.setdefault(dialog, next(_dialog_numbers))

    def tabs(self, tabs: Tabs) -> list[ViewerMessage]:
        safe = self._vault.sanitize
        return [
            {
                "id": tab.id,
                "title": safe(tab.caption.text),
                "url": "" if tab.url == "about:blank" else shorten(safe(tab.url), 8000),
                "loading": tab.caption.loading,
                "agent": tab is tabs.current,
                "asks": tab.dialog is not None,
            }
            for tab in tabs.all
        ]

    def window(self, tab: Tab) -> ViewerMessage:
        back, forward = self._can_go.get(tab, (False, False))
        dialog = tab.dialog and {
            "id": self.number_of(tab.dialog),
            "kind": tab.dialog.type,
            "message": shorten(self._vault.sanitize(tab.dialog.message), 5000),
            "default": shorten(self._vault.sanitize(tab.dialog.default_value), 5000),
        }
        fixed = tab.fixed_viewport and list(tab.fixed_viewport)
        history = {"back": back, "forward": forward}
        return {"viewing": tab.id, **history, "dialog": dialog, "fixed": fixed, "crashed": tab.crashed}

    async def _refresh(self, tab: Tab, *, is_due: bool) -> None:
        place = tab.documents, tab.url, tab.caption.loading
        has_moved = self._read_at.get(tab) != place
        with contextlib.suppress(Error, TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                if is_due or has_moved:
                    await tab.caption.refresh()
                if has_moved:
                    history = await send_after_commit(tab.cdp, "Page.getNavigationHistory")
                    entries, at = history["entries"], history["currentIndex"]
                    first = 1 if entries and entries[0]["url"] == "about:blank" else 0  # every tab starts there
                    self._can_go[tab], self._read_at[tab] = (at > first, at < len(entries) - 1), place
