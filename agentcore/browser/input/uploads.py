"""Gives files to a page: through a file field, a drop, or the chooser that a click opens."""

import contextlib
from pathlib import Path
from typing import Any

from agentcore.browser.input.drops import drop, zone_around
from agentcore.browser.input.file_types import is_accepted
from agentcore.browser.input.file_use import NO_WAY_IN, Watch, is_refusal, run_in_page
from agentcore.browser.input.pointer import aim_at, click
from agentcore.browser.reading.elements import Element
from agentcore.browser.reading.facts import Facts
from agentcore.errors import ActionError, DialogOpen, PageChanged
from agentcore.text import shorten

_CHOOSER_SECONDS = 2
_CONTROLS = ("button", "link", "menuitem", "clickable")
_LIMITS = "function () { return [this.accept, this.multiple] }"


class Upload:
    def __init__(self, element: Element, facts: Facts, files: list[Path]) -> None:
        self._element, self._facts, self._files = element, facts, files
        self._tab, self._world = element.tab, element.world
        self._names = [file.name for file in files]
        self._watch: Watch | None = None  # set while the page has, or is getting, the files
        self._is_guess = False  # many pages swallow any stray drop
        self._done = f"Gave {', '.join(self._names)} to {facts}."

    async def give(self) -> str:
        if self._facts.disabled:
            raise ActionError(f"The {self._facts} is disabled.")
        try:
            await self._give()
        except DialogOpen as dialog:
            if not self._watch:
                raise ActionError(f"No file was given yet. {dialog}") from None
            if self._tab.dialog and is_refusal(self._tab.dialog.message, self._names):
                raise ActionError(f"The page refused the file. {dialog}") from None
            raise
        return ""

    async def verify(self) -> str:
        """Say how it went, once the page has settled."""
        with contextlib.suppress(PageChanged):  # the page went on to another, as a form that sends itself does
            if self._watch and self._tab.worlds.knows(self._world) and not self._tab.loading_document():
                return self._done + await self._watch.verdict(self._names, needs_a_sign=self._is_guess)
        return self._done

    async def _give(self) -> None:
        described = await self._world.send(
            "DOM.describeNode", {"objectId": await self._world.object_of(self._element.handle)}
        )
        target = await self._in_pages_world(described["node"]["backendNodeId"])
        if self._facts.type == "file":
            await self._fill(target)
            return
        is_control = self._facts.tag in ("button", "a", "label") or self._facts.role in _CONTROLS
        if zone := await zone_around(self._world, target, only_itself=is_control):
            self._check(zone.accept, takes_many=True)
            if await self._drop(target):
                return
            if not (zone.takes_clicks or is_control):
                raise ActionError(f"The {self._facts} did not take the drop. Check which files it takes.")
        if not (await self._choose() or (not zone and await self._drop_after_click(target))):
            raise ActionError(NO_WAY_IN)

    async def _in_pages_world(self, node: int) -> str:
        return str((await self._world.send("DOM.resolveNode", {"backendNodeId": node}))["object"]["objectId"])

    def _check(self, accept: str, *, takes_many: bool) -> None:
        if len(self._files) > 1 and not takes_many:
            raise ActionError("The field takes one file.")
        if refused := [name for name in self._names if not is_accepted(name, accept)]:
            raise ActionError(f"Nothing was given: the field takes {shorten(accept, 200)}, and not {refused[0]}.")

    async def _fill(self, field: str) -> None:
        accept, takes_many = await run_in_page(self._world, field, _LIMITS) or ("", True)
        self._check(str(accept), takes_many=takes_many)
        self._watch = await Watch.begin(self._world, field)
        await self._world.send("DOM.setFileInputFiles", {"objectId": field, "files": list(map(str, self._files))})
        self._tab.chooser = None

    async def _drop(self, target: str) -> bool:
        aim = await aim_at(self._element)
        self._watch = await Watch.begin(self._world, target)
        if await drop(aim, self._files):
            self._done = f"Dropped {', '.join(self._names)} on {self._facts}."
            return True
        watch, self._watch = self._watch, None
        await watch.end()
        return False

    async def _drop_after_click(self, target: str) -> bool:
        """Try a zone that the page listens to from further out. The click may have covered or removed it."""
        self._is_guess = True
        try:
            return await self._drop(target)
        except ActionError:
            if self._watch:
                raise
            return False

    async def _choose(self) -> bool:
        """Click, and answer the chooser. Its field may be in no document, so only the browser's event names it."""
        tab, cdp = self._tab, self._world.cdp
        opened: dict[str, Any] = {}

        def note(event: dict[str, Any]) -> None:
            opened.update(event)

        tab.chooser = None
        cdp.on("Page.fileChooserOpened", note)
        try:
            await click(await aim_at(self._element))
            await tab.network.changes.until(lambda: tab.chooser or tab.dialog, _CHOOSER_SECONDS)
            if not (tab.chooser or tab.dialog) and tab.network.is_waiting:  # some pages ask their server first
                await tab.network.changes.until(lambda: tab.chooser or tab.dialog, _CHOOSER_SECONDS)
        finally:
            cdp.remove_listener("Page.fileChooserOpened", note)
        chooser, tab.chooser = tab.chooser, None
        if tab.dialog:
            raise DialogOpen(tab.describe_dialog())
        if chooser and "backendNodeId" in opened:
            await self._fill(await self._in_pages_world(opened["backendNodeId"]))
        elif chooser:  # of a frame in another process
            self._check(
                await tab.guard(chooser.element.get_attribute("accept")) or "", takes_many=chooser.is_multiple()
            )
            await tab.guard(chooser.set_files(self._files))
        return chooser is not None
