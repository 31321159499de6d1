"""Asks the page what is under the pointer or has the focus, so that the viewer can draw cursors, tooltips and menus."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agentcore.browser.reading.elements import box_in_page
from agentcore.browser.reading.facts import Box, FieldKind
from agentcore.browser.reading.shadow import adopt_closed_roots
from agentcore.browser.tab import Tab
from agentcore.browser.world import World
from agentcore.errors import ActionError
from agentcore.live.popups import Popups
from agentcore.live.viewer import Viewer
from agentcore.security.secrets import Vault

_ESCAPE = {"type": "rawKeyDown", "key": "Escape", "code": "Escape", "windowsVirtualKeyCode": 27}
_PROBE_SECONDS = 2


@dataclass(frozen=True)
class Probed:
    """The element that a probe found. `password` is the value of a focused password field."""

    world: World
    what: str
    editable: bool
    password: str | None
    kind: FieldKind
    field_name: str


class HoverProbe:
    def __init__(self, vault: Vault, popups: Popups, viewer: Callable[[], Viewer]) -> None:
        self.copied = ""
        self._vault = vault
        self._popups = popups
        self._viewer = viewer
        self._listening: set[World] = set()
        self._frames: dict[tuple[World, int], World] = {}

    async def at_point(self, tab: Tab, x: float, y: float, *, pressed: bool = False) -> Probed:
        return await self._probe(tab, x, y, pressed=pressed, thorough=pressed)

    async def at_focus(self, tab: Tab, *, pressed: bool = False) -> Probed:
        probed = await self._probe(tab, None, None, pressed=pressed, thorough=False)
        if probed.editable or pressed:
            return probed
        return await self._probe(tab, None, None, pressed=False, thorough=True)  # it may be inside a closed root

    def stop(self) -> None:
        for world in self._listening:
            world.tab.in_background(world.call("stopAttending"))

    async def _probe(self, tab: Tab, x: float | None, y: float | None, *, pressed: bool, thorough: bool) -> Probed:
        async def descend() -> tuple[World, dict[str, Any]]:
            world, point = await tab.main(), [x, y]
            while True:
                if thorough and not (world.parent and world.parent.cdp is world.cdp):
                    await adopt_closed_roots(world)
                self._listening.add(world)
                if not (seen := await world.call("lookByHand", *point, pressed)).get("frame"):
                    return world, seen
                point = point if x is None else [seen["x"], seen["y"]]
                world = await self._frame_world(world, seen["handle"])

        world, seen = await tab.guard(descend(), _PROBE_SECONDS, unless_leaving=tab.cdp)
        with contextlib.suppress(ActionError):
            await self._tell_viewer(world, seen, x, y)
        return Probed(world, seen["what"], seen["editable"], seen["password"], seen["kind"], seen["name"])

    async def _frame_world(self, parent: World, handle: int) -> World:
        """A child frame's world. Cached, since finding it reads the whole page: too slow for every mouse move."""
        known = self._frames.get((parent, handle))
        if not (known and parent.tab.worlds.knows(known)):
            self._frames = {key: world for key, world in self._frames.items() if world.tab.worlds.knows(world)}
            self._listening = {world for world in self._listening if world.tab.worlds.knows(world)}
            known = self._frames[parent, handle] = await parent.child(handle)
        return known

    async def _tell_viewer(self, world: World, seen: dict[str, Any], x: float | None, y: float | None) -> None:
        viewer, safe = self._viewer(), self._vault.sanitize
        if seen["cursor"]:
            shown = {name: safe(seen[name]) for name in ("cursor", "tip", "link")}
            viewer.keep_informed({"type": "pointer", **shown, "editable": seen["editable"]})
        if seen.get("copied"):
            self.copied = safe(seen["copied"])
            viewer.tell({"type": "copied", "text": self.copied})
        if menu := seen.get("menu"):
            box = (await box_in_page(world, Box(**menu["box"]))).model_dump()
            texts = {name: safe(menu[name]) for name in ("link", "image", "selection")}
            viewer.tell({"type": "menu", **menu, **texts, "box": box, "x": x, "y": y})
        if opened := seen.get("opened"):
            if opened.pop("native", False):
                await world.tab.send("Input.dispatchKeyEvent", _ESCAPE)  # it reaches only the browser's own popup
            opened["box"] = (await box_in_page(world, Box(**opened["box"]))).model_dump()
            self._popups.show_field(world, opened)
