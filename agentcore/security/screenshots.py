"""Takes screenshots with the secrets on the page covered."""

import asyncio
import contextlib

from agentcore.browser.capture.pictures import boxes_showing, capture, mark
from agentcore.browser.reading.facts import Box
from agentcore.browser.tab import Tab
from agentcore.errors import ActionError
from agentcore.security.gate.activity import Activity
from agentcore.security.secrets import Vault

_TIMEOUT_SECONDS = 5
_SHORTEST_COVERED = 8


class Screenshots:
    def __init__(self, vault: Vault, activity: Activity, quality: int) -> None:
        self._vault = vault
        self._activity = activity
        self._quality = quality

    async def secret_boxes(self, tab: Tab) -> list[Box]:
        """Find what to cover: secrets, and every card field once a password or card details have been typed or met."""
        typed = self._activity.passwords
        texts = [*self._vault.texts_to_cover(tab.url), *(each for each in typed if len(each) >= _SHORTEST_COVERED)]
        is_due = texts or typed or self._activity.page(tab).shows_card
        return await boxes_showing(await tab.main(), texts) if is_due else []

    async def take(self, tab: Tab, outline: Box | None = None) -> bytes | None:
        """Take a screenshot. Returns None rather than one that might show a secret."""
        # A tab's own deadlines stand still during a hold, and a page that waits on a synchronous request never answers.
        with contextlib.suppress(ActionError, TimeoutError):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                if (cover := await self._boxes_to_cover(tab)) is not None:
                    return await mark(await capture(tab, quality=self._quality), outline=outline, cover=cover)
        return None

    async def _boxes_to_cover(self, tab: Tab) -> list[Box] | None:
        if not tab.network.holding_navigation:
            return await self.secret_boxes(tab)
        # The page answers no questions while its navigation is held, so the boxes from before the action must do.
        action = self._activity.latest
        if action and action.page_url == tab.url and (action.intent.verb != "enter" or not self._vault.typed):
            return action.secret_boxes
        return None if self._vault.texts_to_cover(tab.url) else []
