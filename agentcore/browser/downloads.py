"""Moves what a page downloads into the workspace."""

from collections.abc import Callable
from typing import Any

from playwright.async_api import CDPSession, Download, Error

from agentcore.browser.network import PATIENCE_SECONDS, Network
from agentcore.browser.visits import Downloaded, Visits
from agentcore.workspace import MAX_FILE_BYTES, Workspace


class Downloads:
    def __init__(self, workspace: Workspace, network: Network, note: Callable[[str], None], visits: Visits) -> None:
        self.all: list[Downloaded] = []
        self._workspace = workspace
        self._network = network
        self._note = note
        self._visits = visits
        self._addresses: dict[str, str] = {}  # by the browser's id for a download

    def unfinished(self) -> list[Downloaded]:
        return [each for each in self.all if each.size is None and not each.failure]

    def follow(self, cdp: CDPSession) -> None:
        """Track the progress of a tab's downloads through DevTools, since Playwright does not report it."""
        cdp.on("Page.downloadWillBegin", lambda event: self._addresses.update({event["guid"]: event["url"]}))
        cdp.on("Page.downloadProgress", self._progressed)

    async def save(self, download: Download) -> None:
        path = self._workspace.reserve("downloads", download.suggested_filename)
        entry = Downloaded(self._workspace.spell(path), download.url)
        self.all.append(entry)
        self._visits.note_download(entry)
        self._network.expect(entry.path, PATIENCE_SECONDS)
        for announced_by in ("download", "navigation", "popup"):
            self._network.arrived(announced_by)
        try:
            if (size := (await download.path()).stat().st_size) > MAX_FILE_BYTES:
                entry.failure = f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MB"
            else:
                await download.save_as(path)
                entry.size = size
            await download.delete()
        except Error:
            pass
        finally:
            if entry.size is None:
                entry.failure = entry.failure or "the browser cancelled it"
                path.unlink(missing_ok=True)
            self._note(str(entry))
            self._visits.note_download(entry)
            self._network.arrived(entry.path)

    def _progressed(self, event: dict[str, Any]) -> None:
        url = self._addresses.get(event["guid"])
        if entry := next((each for each in self.unfinished() if each.url == url), None):
            entry.received, entry.expected = int(event["receivedBytes"]), int(event["totalBytes"])
            self._visits.note_download(entry)
        if event["state"] != "inProgress":
            self._addresses.pop(event["guid"], None)
