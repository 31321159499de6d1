"""Has every document of a tab cover the secrets that it shows. The page's side is js/world/covers.js."""

import asyncio
import contextlib
from dataclasses import asdict, dataclass, field, replace
from time import monotonic
from weakref import WeakKeyDictionary, WeakSet

from agentcore.browser.capture.pictures import capture
from agentcore.browser.reading.shadow import adopt_closed_roots
from agentcore.browser.tab import CALL_SECONDS, Tab
from agentcore.browser.world import World
from agentcore.errors import ActionError, PageChanged
from agentcore.security.gate.activity import Activity
from agentcore.security.ordinary import is_ordinary
from agentcore.security.secrets import Vault

_SHORTEST_COVERED = 8
_DRAW_SECONDS = 0.5  # a frame that is out of sight is never drawn
_ATTEMPTS = 3
UNCHECKED = "The page or one of its frames could not be checked for secrets. Wait, then try again."


@dataclass(frozen=True)
class _Wanted:
    texts: list[str] = field(repr=False)
    codes: list[str] = field(repr=False)
    watched: bool


@dataclass(frozen=True)
class _Applied:
    wanted: _Wanted
    frame_changes: int
    since: float
    worlds: list[World]


class Covers:
    """Does nothing to a page until the session has a secret that the page could show."""

    def __init__(self, vault: Vault, activity: Activity) -> None:
        self.watched: WeakSet[Tab] = WeakSet()  # in the live view
        self._vault = vault
        self._activity = activity
        self._applied: WeakKeyDictionary[Tab, _Applied] = WeakKeyDictionary()
        self._locks: WeakKeyDictionary[Tab, asyncio.Lock] = WeakKeyDictionary()

    def are_due(self, tab: Tab) -> bool:
        return self._wanted(tab) is not None

    def since(self, tab: Tab) -> float | None:
        """The time, by the browser's clock, from which the tab's pictures show no secret. None if they may."""
        if not (wanted := self._wanted(tab)):
            return 0
        applied = self._applied.get(tab)
        if not applied or applied.frame_changes != tab.frame_changes:
            return None
        # A page that answers nothing cannot be typed into either, so it has been told of all that it was given.
        is_stopped = tab.dialog or tab.network.holding_navigation or tab.loading_document()
        return applied.since if applied.wanted == wanted or is_stopped else None

    async def apply(self, tab: Tab) -> bool:
        """Cover what is due, and return whether the tab may be pictured."""
        if self.since(tab) is None:
            # A tab's own deadlines stand still during a hold.
            with contextlib.suppress(ActionError, TimeoutError):
                async with asyncio.timeout(CALL_SECONDS), self._locks.setdefault(tab, asyncio.Lock()):
                    for _ in range(_ATTEMPTS):
                        if self.since(tab) is None and (wanted := self._wanted(tab)):
                            with contextlib.suppress(PageChanged):
                                await tab.guard(self._apply(tab, wanted), unless_leaving=tab.cdp)
        return self.since(tab) is not None

    async def hide_any(self, tab: Tab) -> bool:
        """Whether the tab has a secret to cover. One that a print style would bring out counts too."""
        if not self.are_due(tab):
            return False
        if not await self.apply(tab):
            raise PageChanged(UNCHECKED)
        return any([await world.call("coversAny") for world in await tab.worlds.all()])

    def _wanted(self, tab: Tab) -> _Wanted | None:
        vault, typed, page = self._vault, self._activity.passwords, self._activity.page(tab)
        texts = vault.texts_to_cover(tab.url)
        if not (texts or typed or vault.typed or page.holds_secret or page.shows_card):
            return None
        texts += [each for each in typed if len(each) >= _SHORTEST_COVERED and not is_ordinary(each)]
        return _Wanted(sorted({text.lower() for text in texts}), vault.codes_to_cover(), tab in self.watched)

    async def _apply(self, tab: Tab, wanted: _Wanted) -> None:
        changes, applied = tab.frame_changes, self._applied.get(tab)
        known = (
            applied
            if applied and applied.frame_changes == changes and all(map(tab.worlds.knows, applied.worlds))
            else None
        )
        worlds = known.worlds if known else await tab.worlds.all()
        if not known and wanted.watched:
            tops = {world.cdp: world for world in reversed(worlds)}
            await asyncio.gather(*map(adopt_closed_roots, tops.values()))
        answers = await asyncio.gather(*(world.call("keepCovered", asdict(wanted)) for world in worlds))
        answered = monotonic()
        found = [world for world, answer in zip(worlds, answers, strict=True) if answer["found"]]
        if found:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_DRAW_SECONDS):
                    await asyncio.gather(*(world.call("untilDrawn") for world in found))
            await capture(tab, quality=1)  # it returns once the browser has put the covers on its screen
        if known and not found:
            self._applied[tab] = replace(known, wanted=wanted)
        else:
            since = max(answer["now"] for answer in answers) + monotonic() - answered
            self._applied[tab] = _Applied(wanted, changes, since, worlds)
