"""The lists, pickers, file choosers and sign-in boxes that the viewer draws for whoever holds the controls."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

from playwright.async_api import FileChooser

from agentcore.actions.context import ActionContext
from agentcore.browser.tab import Tab
from agentcore.browser.world import World
from agentcore.errors import ActionError
from agentcore.live.requests import Answer
from agentcore.live.viewer import ViewerMessage
from agentcore.text import map_strings

_numbers = count(1)


@dataclass(frozen=True)
class _Popup:
    """An open popup. `take` applies the answer and returns a description of what was done."""

    shown: ViewerMessage
    is_current: Callable[[], bool]
    take: Callable[[Answer], Awaitable[str]]


class Popups:
    def __init__(self, context: ActionContext, changed: Callable[[], None]) -> None:
        self._context = context
        self._changed = changed
        self._open: dict[int, _Popup] = {}
        self._signing_in: dict[str, asyncio.Future[tuple[str, str] | None]] = {}  # by origin

    @property
    def topmost(self) -> ViewerMessage | None:
        self._open = {number: popup for number, popup in self._open.items() if popup.is_current()}
        return next((popup.shown | {"id": number} for number, popup in reversed(self._open.items())), None)

    async def answer(self, given: Answer) -> str:
        popup = self._open.pop(given.id, None)
        self._changed()
        return await popup.take(given) if popup and popup.is_current() else ""

    def cancel_all(self) -> None:
        for waiting in self._signing_in.values():
            if not waiting.done():
                waiting.set_result(None)

    def show_field(self, world: World, facts: dict[str, Any]) -> None:
        handle, name = facts.pop("handle"), facts["name"]

        async def take(given: Answer) -> str:
            option = next((each for each in facts.get("options", []) if each["index"] == given.index), None)
            if option and not (option["disabled"] or option["selected"]):
                await world.call("selectDirectly", handle, [given.index])
                return f'chose "{option["label"]}" in "{name}"'
            if facts["kind"] == "picker" and given.value is not None:
                await world.call("setValue", handle, given.value)
                return f'set "{name}"'
            return ""

        self._open = {number: each for number, each in self._open.items() if each.shown["kind"] == "sign-in"}
        self._show(
            _Popup(map_strings(facts, self._context.vault.sanitize), lambda: world.tab.worlds.knows(world), take)
        )

    async def show_chooser(self, tab: Tab, chooser: FileChooser) -> None:
        documents, workspace = tab.documents, self._context.workspace
        wants = await tab.guard(chooser.element.evaluate("({ accept, webkitdirectory }) => [accept, webkitdirectory]"))

        async def take(given: Answer) -> str:
            if not given.paths:
                return ""
            if len(given.paths) > 1 and not chooser.is_multiple():
                raise ActionError("The field takes one file.")
            files = list(map(workspace.path if wants[1] else workspace.existing, given.paths))
            await tab.guard(chooser.set_files(files))
            return f"gave the page {', '.join(file.name for file in files)}"

        shown = {"kind": "files", "multiple": chooser.is_multiple(), "accept": str(wants[0]), "folder": bool(wants[1])}
        self._show(_Popup(shown, lambda: tab.documents == documents and not tab.page.is_closed(), take))

    async def credentials(self, origin: str) -> tuple[str, str] | None:
        """Ask the person for an HTTP sign-in. All requests that wait for the same origin share one box."""
        waiting = self._signing_in.get(origin)
        if not waiting or waiting.done():
            mine = waiting = self._signing_in[origin] = asyncio.get_running_loop().create_future()

            async def take(given: Answer) -> str:
                if given.credentials:
                    self._context.vault.note_typed_by_hand(given.credentials[1])
                mine.set_result(given.credentials)
                return f"gave an HTTP sign-in to {origin}" if given.credentials else ""

            self._show(_Popup({"kind": "sign-in", "origin": origin}, lambda: not mine.done(), take))
        with self._context.tabs.network.hold():
            return await asyncio.shield(waiting)

    def _show(self, popup: _Popup) -> None:
        self._open[next(_numbers)] = popup
        self._changed()
