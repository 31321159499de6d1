"""Saves and shows PDFs that load with no request to answer: from blob: and data: addresses, or a worker's cache.

They arrive as a download or, in a browser that has a PDF viewer, as a document in that viewer.
"""

import base64
import binascii
import contextlib
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from playwright.async_api import CDPSession

from agentcore.browser.navigation import open_address
from agentcore.browser.network import PATIENCE_SECONDS
from agentcore.browser.pdf import answers
from agentcore.browser.pdf.viewer import PdfViewer
from agentcore.browser.tab import CALL_SECONDS, Tab
from agentcore.browser.tabs import Tabs
from agentcore.errors import ActionError
from agentcore.workspace import MAX_FILE_BYTES

_LOCAL = ("blob:", "data:")
_NAME = "document.pdf"
_REMEMBERED = 20
_AS_DATA = """async function (url) {
  const response = await (url.startsWith("blob:") ? fetch(url) : caches.match(url));
  const blob = await response.blob(), reader = new FileReader();
  return new Promise((resolve) => { reader.onloadend = () => resolve(reader.result); reader.readAsDataURL(blob); });
}"""


class LocalPdfs:
    """`address_of` gives the address at which a tab shows a file of the workspace."""

    def __init__(self, tabs: Tabs, viewer: PdfViewer, address_of: Callable[[Path], str]) -> None:
        self._tabs = tabs
        self._viewer = viewer
        self._address_of = address_of
        self._places: dict[str, tuple[Tab, CDPSession, str]] = {}  # where each address was to load; "" is a new tab

    def start(self) -> None:
        self._tabs.watchers.append(self._watch)
        self._tabs.downloads.claim_pdf = self._claim

    def _watch(self, tab: Tab, cdp: CDPSession) -> None:
        def note(event: dict[str, Any], frame_id: str) -> None:
            if event["url"].startswith(_LOCAL):
                place = event["url"].partition("#")[0], (tab, cdp, frame_id)
                self._places = dict([*self._places.items(), place][-_REMEMBERED:])

        def committed(event: dict[str, Any]) -> None:
            if event["frame"]["mimeType"] == "application/pdf":
                self._start(tab, self._replace_viewer(tab, cdp, event["frame"]["id"], event["frame"]["url"]))

        async def catch_up() -> None:
            committed((await tab.send("Page.getFrameTree", {}))["frameTree"])

        cdp.on("Page.windowOpen", lambda event: note(event, ""))
        cdp.on("Page.frameStartedNavigating", lambda event: note(event, event["frameId"]))
        cdp.on("Page.frameNavigated", committed)
        if cdp is tab.cdp and tab.opener:  # a popup has loaded before anybody listens to it
            if tab.url.startswith(_LOCAL):
                self._start(tab, catch_up())
            else:
                tab.in_background(catch_up())

    def _start(self, tab: Tab, work: Coroutine[Any, Any, None]) -> None:
        """Do the work in the background, as a part of the action under way."""
        network = self._tabs.network
        network.expect(name := f"pdf {id(work)}", PATIENCE_SECONDS)
        tab.in_background(work).add_done_callback(lambda _: network.arrived(name))

    async def _claim(self, url: str, content: bytes) -> bool:
        """Show a downloaded PDF where it was to load. One that the page meant as a download has no such place."""
        if not (place := self._places.pop(url.partition("#")[0], None)):
            return False
        (tab, cdp, frame_id), file = place, await self._tabs.downloads.keep(_NAME, url, content)
        with contextlib.suppress(ActionError):  # the tab or the frame may be gone, and the file is saved all the same
            if not frame_id:
                opener, tab = tab, await self._tabs.open()
                tab.opener = opener
                self._tabs.notes.append("A new tab opened and is now the current one.")
            if frame_id in ("", tab.id):
                await open_address(tab, self._address_of(file), CALL_SECONDS)
            else:
                await _write(tab, cdp, frame_id, await self._viewer.page_for(file, in_tab=False))
        return True

    async def _replace_viewer(self, tab: Tab, cdp: CDPSession, frame_id: str, url: str) -> None:
        try:
            data = url
            if not url.startswith("data:"):
                data = (await (await tab.worlds.of(frame_id, cdp)).run(_AS_DATA, {"value": url}))["value"]
            name = answers.name_of(url, {}) if url.startswith("http") else _NAME
            file = await self._tabs.downloads.keep(name, url, _content_of(data))
            page = await self._viewer.page_for(file, in_tab=frame_id == tab.id)
        except ActionError:
            page = self._viewer.page_for_failure(_NAME, "the page made it, and no longer offers its content")
        await _write(tab, cdp, frame_id, page)


async def _write(tab: Tab, cdp: CDPSession, frame_id: str, page: str) -> None:
    await tab.send("Page.setDocumentContent", {"frameId": frame_id, "html": page}, cdp)


def _content_of(url: str) -> bytes:
    kind, _, data = url.partition(",")
    with contextlib.suppress(binascii.Error):
        content = unquote_to_bytes(data)
        content = base64.b64decode(content + b"==") if kind.lower().endswith(";base64") else content
        if url.startswith("data:") and len(content) <= MAX_FILE_BYTES:
            return content
    raise ActionError("The address holds no PDF that can be saved.")
