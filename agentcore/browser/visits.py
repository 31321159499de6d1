"""Buffers a session's visited pages and downloads until the host stores them."""

from dataclasses import dataclass

from agentcore.aio import Changes
from agentcore.userinfo import without_userinfo

_MOST_UNSTORED = 500


@dataclass(eq=False)
class Downloaded:
    """One download. `size` is set once it is complete, and `expected` is 0 if the site gives no length."""

    path: str
    url: str
    size: int | None = None
    failure: str | None = None
    received: int = 0
    expected: int = 0

    def __str__(self) -> str:
        if self.failure:
            return f"The download of {self.path} failed: {self.failure}"
        return f"Still downloading {self.path}" if self.size is None else f"Downloaded {self.path} ({self.size} bytes)"


class Visits:
    def __init__(self) -> None:
        self._titles: dict[str, str] = {}  # by address, the latest last
        self._downloads: dict[str, Downloaded] = {}
        self._changes = Changes()

    def note_page(self, url: str, title: str) -> None:
        if url.startswith("http") and len(self._titles) < _MOST_UNSTORED:
            url = without_userinfo(url)
            earlier = self._titles.pop(url, "")
            self._titles[url] = title or earlier
            self._changes.notify()

    def note_download(self, download: Downloaded) -> None:
        self._downloads[download.path] = download
        self._changes.notify()

    async def until_new(self) -> None:
        await self._changes.until(lambda: self._titles or self._downloads)

    def take(self) -> tuple[dict[str, str], list[Downloaded]]:
        taken = self._titles, list(self._downloads.values())
        self._titles, self._downloads = {}, {}
        return taken
