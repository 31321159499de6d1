"""Loads addresses and moves through a tab's history."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from agentcore.browser.chromium.commits import send_after_commit
from agentcore.browser.network import ABORTED
from agentcore.browser.tab import Tab, Unresponsive
from agentcore.errors import ActionError, DialogOpen
from agentcore.text import shorten

_HUNG_SECONDS = 2
_ERROR_PAGE_SECONDS = 5
_EMPTY_ERROR_PAGE = "net::ERR_HTTP_RESPONSE_CODE_FAILURE"  # an error status with no body is still an answer


class LoadFailed(ActionError):
    def __init__(self, url: str, code: str, cause: str) -> None:
        super().__init__(f"Could not load {shorten(url, 200)}: {cause.removeprefix('net::')}.")
        self.code = code


async def open_address(tab: Tab, url: str, seconds: float, *, by_hand: bool = False) -> None:
    """Load an address, and return once its document is committed. The caller waits for the page to settle."""
    documents, earlier = tab.documents, tab.network.last_document(tab.page.main_frame)
    reply = await _send_navigation(tab, "Page.navigate", {"url": url}, seconds, by_hand)
    if reply.get("isDownload"):
        tab.network.expect("download", 1)
    elif (code := reply.get("errorText")) and code != _EMPTY_ERROR_PAGE:
        last = tab.network.last_document(tab.page.main_frame)
        failed = last.url if last and last is not earlier else url  # a redirect may have led to another server
        cause = tab.network.explain(failed, code)
        if code != ABORTED:  # the error page comes after the report, and must not arrive during the next action
            with contextlib.suppress(ActionError):
                await _until_committed(tab, lambda: tab.documents != documents, _ERROR_PAGE_SECONDS)
        raise LoadFailed(url if cause == code else failed, code, cause)
    elif "loaderId" in reply:
        await _until_committed(tab, lambda: tab.documents != documents, seconds)


async def reload(tab: Tab, seconds: float, *, by_hand: bool = False) -> None:
    await _move(tab, "Page.reload", {}, seconds, by_hand)


def check_loaded(tab: Tab) -> None:
    """Raise if the action's page did not load. A move through the history may learn that only as it settles."""
    for page in tab.network.failed_pages[-1:]:
        if page.failure and page.failure != _EMPTY_ERROR_PAGE:
            raise LoadFailed(page.url, page.failure, page.failure)


async def address_in_history(tab: Tab, step: int) -> str:
    """The address `step` entries away in the history, or "". Works even while the page is busy."""
    if not step:
        return tab.url
    history = await send_after_commit(tab.cdp, "Page.getNavigationHistory")
    index = history["currentIndex"] + step
    return str(history["entries"][index]["url"]) if 0 <= index < len(history["entries"]) else ""


async def step_through_history(tab: Tab, step: int, seconds: float, *, by_hand: bool = False) -> None:
    await _dismiss_dialog(tab)
    history = await tab.guard(send_after_commit(tab.cdp, "Page.getNavigationHistory"))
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
    if not by_hand:
        check_loaded(tab)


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
        return await tab.guard(send_after_commit(tab.cdp, method, params), seconds)
    except (Unresponsive, asyncio.CancelledError) as error:
        tab.in_background(tab.cdp.send("Page.stopLoading"))
        if isinstance(error, Unresponsive):
            raise ActionError(f"The site did not answer within {seconds:g} seconds.") from None
        raise
