"""Find in page, through all its frames."""

import contextlib

from agentcore.browser.reading.elements import box_in_page
from agentcore.browser.reading.facts import Box
from agentcore.browser.reading.shadow import adopt_closed_roots
from agentcore.browser.tab import Tab
from agentcore.browser.world import World
from agentcore.errors import ActionError
from agentcore.live.requests import Find
from agentcore.live.viewer import ViewerMessage


class FindInPage:
    def __init__(self) -> None:
        self._searched: tuple[Tab, int, str] | None = None
        self.matches: list[tuple[World, int]] = []
        self._at = 0

    async def find(self, tab: Tab, given: Find) -> ViewerMessage:
        """Go to the first, next or previous match. Searches again each time, since the page may have changed."""
        again = self._searched == (tab, tab.documents, given.text)
        self._searched, self.matches = (tab, tab.documents, given.text), []
        worlds = [await tab.main()]
        await adopt_closed_roots(worlds[0])
        for world in worlds:
            self.matches += [(world, index) for index in range(await world.call("findText", given.text))]
            if given.text:
                worlds += await world.children()
        self._at = (self._at + given.step) % len(self.matches) if again and self.matches else 0
        if self.matches:
            world, index = self.matches[self._at]
            await world.call("revealMatch", index)
        count = len(self.matches)
        return {"type": "found", "text": given.text, "at": self._at + 1 if count else 0, "count": count}

    async def boxes(self, tab: Tab) -> list[ViewerMessage]:
        shown = []
        for world in dict.fromkeys(world for world, _ in self.matches if world.tab is tab and tab.knows(world)):
            with contextlib.suppress(ActionError):
                current = self.matches[self._at : self._at + 1]
                for match in await world.call("matchesInSight"):
                    box = await box_in_page(world, Box(**match["box"]))
                    shown.append(box.model_dump() | {"current": (world, match["index"]) in current})
        return shown
