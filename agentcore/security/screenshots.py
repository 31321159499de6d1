"""Takes screenshots with the secrets on the page covered."""

import asyncio
import contextlib
from collections.abc import Callable

from agentcore.browser.capture.pictures import capture, covered_boxes, mark
from agentcore.browser.reading.facts import Box
from agentcore.browser.tab import Tab
from agentcore.errors import ActionError, PageChanged
from agentcore.security.covers import UNCHECKED, Covers
from agentcore.security.gate.activity import Activity
from agentcore.security.secrets import Vault

_TIMEOUT_SECONDS = 5
_ATTEMPTS = 3


class Screenshots:
    """The page covers its secrets itself. A picture that is kept has those places painted over as well."""

    def __init__(self, vault: Vault, activity: Activity, quality: int) -> None:
        self.covers = Covers(vault, activity)
        self.on_taken: list[Callable[[Tab, bytes], None]] = []  # given each picture from `take` that has no outline
        self._activity = activity
        self._quality = quality

    async def secret_boxes(self, tab: Tab) -> list[Box]:
        """Have the page cover its secrets, and return where they are."""
        if not self.covers.are_due(tab):
            return []
        await self.covers.apply(tab)
        return await covered_boxes(await tab.main())

    async def take(self, tab: Tab, outline: Box | None = None) -> bytes | None:
        """Take a screenshot. Returns None rather than one that might show a secret."""
        # A tab's own deadlines stand still during a hold, and a page that waits on a synchronous request never answers.
        with contextlib.suppress(ActionError, TimeoutError):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                picture = await self.capture(tab, self._quality, outline=outline)
            for listener in () if outline else self.on_taken:
                listener(tab, picture)
            return picture
        return None

    async def capture(
        self, tab: Tab, quality: int | None, *, outline: Box | None = None, whole_page: bool = False
    ) -> bytes:
        """Take a JPEG, or a PNG if `quality` is None. Fails if the page's secrets cannot be covered."""
        for _ in range(_ATTEMPTS):
            cover = await self._boxes_to_cover(tab)
            if (since := self.covers.since(tab)) is None:
                continue
            if cover and whole_page:
                view = (await tab.send("Page.getLayoutMetrics", {}))["cssLayoutViewport"]
                cover = [
                    box.model_copy(update={"x": box.x + view["pageX"], "y": box.y + view["pageY"]}) for box in cover
                ]
            picture = await capture(tab, quality=quality, whole_page=whole_page)
            if self.covers.since(tab) == since:
                return await mark(picture, outline=outline, cover=cover)
        raise PageChanged(UNCHECKED)

    async def _boxes_to_cover(self, tab: Tab) -> list[Box]:
        if not tab.network.holding_navigation:
            return await self.secret_boxes(tab)
        # The page answers no questions while its navigation is held, so the boxes from before the action must do.
        action = self._activity.latest
        return action.secret_boxes if action and action.page_url == tab.url else []
