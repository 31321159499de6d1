"""Moves what a page downloads into the workspace."""

from collections.abc import Callable
from dataclasses import dataclass

from playwright.async_api import Download, Error

from agentcore.browser.network import PATIENCE_SECONDS, Network
from agentcore.workspace import MAX_FILE_BYTES, Workspace


@dataclass
class Downloaded:
    path: str
    url: str
    size: int | None = None
    failure: str | None = None

    def __str__(self) -> str:
        if self.failure:
            return f"The download of {self.path} failed: {self.failure}"
        return f"Still downloading {self.path}" if self.size is None else f"Downloaded {self.path} ({self.size} bytes)"


class Downloads:
    def __init__(self, workspace: Workspace, network: Network, note: Callable[[str], None]) -> None:
        self.all: list[Downloaded] = []
        self._workspace = workspace
        self._network = network
        self._note = note

    def unfinished(self) -> list[Downloaded]:
        return [each for each in self.all if each.size is None and not each.failure]

    async def save(self, download: Download) -> None:
        path = self._workspace.reserve("downloads", download.suggested_filename)
        entry = Downloaded(self._workspace.spell(path), download.url)
        self.all.append(entry)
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
            entry.failure = "the browser cancelled it"
        finally:
            if entry.size is None:
                path.unlink(missing_ok=True)
            self._note(str(entry))
            self._network.arrived(entry.path)
