"""Sends the DevTools commands that Chromium refuses while a tab commits a new document."""

from typing import Any

from playwright.async_api import CDPSession, Error

_REFUSAL = "Not attached to an active page"
_MOST_WAITS = 5


async def send_after_commit(cdp: CDPSession, method: str, params: dict[str, Any] | None = None) -> dict[str, Any]:
    """Send a command for the history, a reload, a stop or a picture, and again if a commit was under way.

    A refused command has done nothing. The commit can outlast the page's own report of its new document.
    """
    for _ in range(_MOST_WAITS):
        try:
            return await cdp.send(method, params)
        except Error as error:
            if _REFUSAL not in error.message:
                raise
        await cdp.send("Runtime.evaluate", {"expression": "0"})  # Chromium holds this back until the commit ends
    return await cdp.send(method, params)
