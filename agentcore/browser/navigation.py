"""Loads addresses and moves through a tab's history."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from agentcore.browser.tab import Tab, Unresponsive
from agentcore.errors import ActionError, DialogOpen
from agentcore.text import shorten

_HUNG_SECONDS = 2
_EMPTY_ERROR_PAGE = "net::ERR_HTTP_RESPONSE_CODE_FAILURE"  # an error status with no body is still an answer


class LoadFailed(ActionError):
    def __init__(self, url: str, code: str) -> None:
        super().__init__(f"Could not load {shorten(url, 200)}: {code.removeprefix('net::')}.")
        self.code = code


async def open_address(tab: Tab, url: str, seconds: float, *, by_hand: bool = False) -> None:
    """Load an address, and return once its document is committed. The caller waits for the page to settle."""
    documents = tab.documents
    reply = await _send_navigation(tab, "Page.navigate", {"url": url}, seconds, by_hand)
    if reply.get("isDownload"):
        tab.network.expect("download", 1)
    elif (code := reply.get("errorText")) and code != _EMPTY_ERROR_PAGE:
        raise LoadFailed(url, code)
    elif "loaderId" in reply:
        await _until_committed(tab, lambda: tab.documents != documents, seconds)


async def reload(tab: Tab, seconds: float, *, by_hand: bool = False) -> None:
    await _move(tab, "Page.reload", {}, seconds, by_hand)


async def address_in_history(tab: Tab, step: int) -> str:
    """The address `step` entries away in the history, or "". Works even while the page is busy."""
    if not step:
        return tab.url
    history = await tab.cdp.send("Page.getNavigationHistory")
    index = history["currentIndex"] + step
    return str(history["entries"][index]["url"]) if 0 <= index < len(history["entries"]) else ""


async def step_through_history(tab: Tab, step: int, seconds: float, *, by_hand: bool = False) -> None:
    await _dismiss_dialog(tab)
    history = await tab.send("Page.getNavigationHistory", {})
    index = history["currentIndex"] + step
    if not 0 <= index < len(history["entries"]):
        raise ActionError(f"There is no page to go {'back' if step < 0 else 'forward'} to.")
    await _move(tab, "Page.navigateToHistoryEntry", {"entryId": history["entries"][index]["id"]}, seconds, by_hand)


async def _move(tab: Tab, method: str, params: dict[str, Any], seconds: float, by_hand: bool) -> None:
    progress = tab.network.progress
    tab.network.expect("navigation", 1)
    tab.revisiting = True
    try:
        await _send_navigation(tab, method, params, seconds, by_hand)
        await _until_committed(tab, lambda: tab.network.progress != progress and not tab.loading_document(), seconds)
    finally:
        tab.revisiting = False


async def _until_committed(tab: Tab, committed: Callable[[], bool], seconds: float) -> None:
    with contextlib.suppress(DialogOpen):
        await tab.guard(tab.network.changes.until(committed), seconds)


async def _dismiss_dialog(tab: Tab) -> None:
    if dialog := tab.dialog:
        tab.dialog = None
        await tab.guard(dialog.dismiss())


async def _send_navigation(
    tab: Tab, method: str, params: dict[str, Any], seconds: float, by_hand: bool
) -> dict[str, Any]:
    """Send a navigation command. A "Leave this page?" prompt is accepted, unless a person navigates by hand."""
    await _dismiss_dialog(tab)
    await tab.stop_script(tab.cdp, _HUNG_SECONDS)  # an endless loop cannot be broken once the navigation has begun
    tab.leaving = not by_hand
    try:
        return await tab.send(method, params, seconds=seconds)
    except (Unresponsive, asyncio.CancelledError) as error:
        tab.in_background(tab.cdp.send("Page.stopLoading"))
        if isinstance(error, Unresponsive):
            raise ActionError(f"The site did not answer within {seconds:g} seconds.") from None
        raise
