"""Find in page, through all its frames."""

import contextlib

from agentcore.browser.reading.elements import box_in_page
from agentcore.browser.reading.facts import Box
from agentcore.browser.reading.shadow import adopt_closed_roots
from agentcore.browser.tab import Tab
from agentcore.browser.world import World
from agentcore.errors import ActionError, PageChanged
from agentcore.live.requests import Find
from agentcore.live.viewer import ViewerMessage
from agentcore.security.covers import UNCHECKED, Covers

_TRIES = 3  # the page or a frame may be replaced during a search


async def _frames_in(world: World) -> list[World]:
    """The frames that a document shows, and then those that it has folded away."""
    found = await world.children()
    for handle in await world.call("foldedFrames") if world.tab.has_frames else []:
        with contextlib.suppress(ActionError):
            found.append(await world.child(handle))
    return list(dict.fromkeys(found))


async def _unfold_around(world: World) -> None:
    if world.parent:
        await _unfold_around(world.parent)
        await world.parent.call("unfoldFrame", world.owner)


class FindInPage:
    def __init__(self, covers: Covers) -> None:
        self._covers = covers
        self._searched: tuple[Tab, int, str] | None = None
        self.matches: list[tuple[World, int]] = []
        self._at = 0

    async def find(self, tab: Tab, given: Find) -> ViewerMessage:
        """Go to the first, next or previous match. Searches again each time, since the page may have changed."""
        for _ in range(_TRIES):
            with contextlib.suppress(PageChanged):
                return await self._search(tab, given)
        raise PageChanged("The page cannot be searched yet. Try again once it has loaded.")

    async def _search(self, tab: Tab, given: Find) -> ViewerMessage:
        again = self._searched == (tab, tab.documents, given.text)
        self._searched, self.matches = (tab, tab.documents, given.text), []
        if given.text and not await self._covers.apply(tab):  # or the count would tell a secret, letter by letter
            raise ActionError(UNCHECKED)
        worlds = [await tab.main()]
        await adopt_closed_roots(worlds[0])
        for world in worlds:
            self.matches += [(world, index) for index in range(await world.call("findText", given.text))]
            if given.text:
                worlds += await _frames_in(world)
        self._at = (self._at + given.step) % len(self.matches) if again and self.matches else 0
        if self.matches:
            world, index = self.matches[self._at]
            await _unfold_around(world)
            await world.call("revealMatch", index)
        count = len(self.matches)
        return {"type": "found", "text": given.text, "at": self._at + 1 if count else 0, "count": count}

    async def boxes(self, tab: Tab) -> list[ViewerMessage]:
        shown = []
        for world in dict.fromkeys(world for world, _ in self.matches if world.tab is tab and tab.worlds.knows(world)):
            with contextlib.suppress(ActionError):
                current = self.matches[self._at : self._at + 1]
                for match in await world.call("matchesInSight"):
                    box = await box_in_page(world, Box(**match["box"]))
                    shown.append(box.model_dump() | {"current": (world, match["index"]) in current})
        return shown
