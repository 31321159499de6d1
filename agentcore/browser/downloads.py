"""Moves what a page downloads into the workspace."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable
from itertools import takewhile
from pathlib import Path
from typing import Any

from playwright.async_api import CDPSession, Download, Error

from agentcore.browser.network import PATIENCE_SECONDS, Network
from agentcore.browser.visits import Downloaded, Visits
from agentcore.text import shorten
from agentcore.userinfo import without_userinfo
from agentcore.workspace import MAX_FILE_BYTES, Workspace

_NAMING_SECONDS = 1
_GONE = (Error, FileNotFoundError)  # a closing browser deletes its downloads
_SAYS_NO_TYPE = r"\.(?:php|as[hp]x?|jsp|do|action|cgi|cfm|bin|dat|txt|html?)$"
_NAMELESS = re.compile(r"|download|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def starts_as_pdf(content: bytes) -> bool:
    return content[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-")


def pdf_name(suggested: str) -> str:
    """A name for a PDF, from one that may be a script's, an id, or empty."""
    stem = re.sub(rf"\.pdf$|{_SAYS_NO_TYPE}", "", suggested, flags=re.IGNORECASE).strip(". ")
    if _NAMELESS.fullmatch(stem):
        return "document.pdf"
    return suggested if suggested.lower().endswith(".pdf") else f"{stem}.pdf"


class Downloads:
    def __init__(self, workspace: Workspace, network: Network, note: Callable[[str], None], visits: Visits) -> None:
        self.all: list[Downloaded] = []
        self.claim_pdf: Callable[[str, bytes], Awaitable[bool]] | None = None  # by address; true if it took the PDF
        self._workspace = workspace
        self._network = network
        self._note = note
        self._visits = visits
        self._addresses: dict[str, str] = {}  # by the browser's id for a download
        self._keeping = asyncio.Lock()

    def unfinished(self) -> list[Downloaded]:
        return [each for each in self.all if each.size is None and not each.failure]

    def follow(self, cdp: CDPSession) -> None:
        """Track the progress of a tab's downloads through DevTools, since Playwright does not report it."""
        cdp.on(
            "Page.downloadWillBegin", lambda event: self._addresses.update({event["guid"]: _as_listed(event["url"])})
        )
        cdp.on("Page.downloadProgress", self._progressed)

    async def save(self, download: Download) -> None:
        name, naming = download.suggested_filename, f"naming {id(download)}"
        self._network.expect(naming, _NAMING_SECONDS + PATIENCE_SECONDS)
        try:
            if content := await _pdf_in_doubt(download):
                name = pdf_name(name)
                if self.claim_pdf and await self.claim_pdf(download.url, content):
                    await download.delete()
                    return
            path = self._workspace.reserve("downloads", name)
            entry = self._add(path, download.url)
            self._network.expect(entry.path, PATIENCE_SECONDS)
        finally:
            for announced_by in (naming, "download", "navigation", "popup"):
                self._network.arrived(announced_by)
        await self._move(download, path, entry)

    async def keep(self, name: str, url: str, content: bytes) -> Path:
        """Save what a tab shows as a download, unless a download of that name has the same content."""

        def saved_before() -> Path | None:
            taken = takewhile(Path.exists, self._workspace.names_for("downloads", name))
            alike = (path for path in taken if path.is_file() and path.stat().st_size == len(content))
            return next((path for path in alike if path.read_bytes() == content), None)

        async with self._keeping:
            if not (path := await asyncio.to_thread(saved_before)):
                path = self._workspace.reserve("downloads", name)
                await asyncio.to_thread(path.write_bytes, content)
                self._note(str(self._add(path, url, len(content))))
        return path

    def _add(self, path: Path, url: str, size: int | None = None) -> Downloaded:
        self.all.append(entry := Downloaded(self._workspace.spell(path), _as_listed(url), size))
        self._visits.note_download(entry)
        return entry

    async def _move(self, download: Download, path: Path, entry: Downloaded) -> None:
        try:
            if (size := (await download.path()).stat().st_size) > MAX_FILE_BYTES:
                entry.failure = f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MB"
            else:
                await download.save_as(path)
                entry.size = size
            await download.delete()
        except _GONE:
            pass
        finally:
            if entry.size is None:
                entry.failure = entry.failure or "the browser cancelled it"
                await asyncio.to_thread(path.unlink, missing_ok=True)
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


def _as_listed(url: str) -> str:
    return shorten(url, 100) if url.startswith("data:") else without_userinfo(url)


async def _pdf_in_doubt(download: Download) -> bytes | None:
    """The content of a PDF that the page made, or whose name does not say what it is. A slow one is not waited for."""
    is_local, name = not download.url.startswith("http"), download.suggested_filename.lower()
    if "." in name and not re.search(_SAYS_NO_TYPE, name) and not (is_local and name.endswith(".pdf")):
        return None
    with contextlib.suppress(*_GONE, TimeoutError):
        async with asyncio.timeout(PATIENCE_SECONDS if is_local else _NAMING_SECONDS):
            file = await download.path()
        with file.open("rb") as opened:
            if file.stat().st_size <= MAX_FILE_BYTES and starts_as_pdf(opened.read(1024)):
                return await asyncio.to_thread(file.read_bytes)
    return None
