"""Handles a person's input while they hold the controls. It is recorded without typed text.

It is gated only where two people must agree.
"""

import asyncio
import contextlib
import math
from collections.abc import Awaitable, Callable

from playwright.async_api import Error

from agentcore.actions.context import ActionContext
from agentcore.actions.registry import Action
from agentcore.aio import Background
from agentcore.browser.tab import Tab
from agentcore.errors import ActionError, DialogOpen, PageChanged, Superseded
from agentcore.live import governed_input
from agentcore.live.address_bar import AddressBar
from agentcore.live.find_in_page import FindInPage
from agentcore.live.hover_probe import HoverProbe
from agentcore.live.keys import Keys
from agentcore.live.mouse import Pointer
from agentcore.live.popups import Popups
from agentcore.live.requests import Answer, ByHand, Find, Fit, Follow, Go, Key, Mouse, Move, Tabbing, Text, Touch
from agentcore.live.sizing import Sizing
from agentcore.live.viewer import Viewer

_PROBE_DELAY_SECONDS = 0.05  # after input, so that probing never delays the picture of its effect
_SAME_SPOT_PIXELS = 4
_MOST_LISTED = 12
OnAction = Callable[[Action], None]


class Takeover:
    def __init__(
        self, context: ActionContext, viewer: Viewer, on_navigate: list[OnAction], changed: Callable[[], None]
    ) -> None:
        self.viewer = viewer
        self.actions: list[str] = []  # what the person did, in words
        self.popups = Popups(context, changed)
        self.find_in_page = FindInPage(context.state.screenshots.covers)
        self.address_bar = AddressBar(context, lambda: self.viewer, self.record)
        # The browser's `Person` protocol.
        self.credentials = self.popups.credentials
        self.keeps_aside = self.address_bar.keeps_aside
        self._context = context
        self._agents_tab = context.browser.tabs.current if context.browser.tabs and context.browser.tabs.all else None
        self._on_navigate = on_navigate
        self._changed = changed
        self._probe = HoverProbe(context.vault, self.popups, lambda: self.viewer)
        self._keys = Keys(context.state, self._probe)
        self._sizing = Sizing(context.config)
        self._pointers: dict[Tab, Pointer] = {}
        self._pointed_at: tuple[Tab, int, float, float, str] | None = None  # with its document, point and name
        self._to_probe: dict[str, bool] = {}  # "pointer" or "focus", and whether something was pressed there
        self._moved = asyncio.Event()
        self._background = Background(Superseded)
        self._background.spawn(self._keep_probing())

    async def send(self, given: ByHand) -> None:
        if isinstance(given, Fit):
            self._sizing.wanted = given
            if given.release and (shown := self.viewer.tab_in(self._context.browser.tabs)):
                self._sizing.release(shown)
            self._changed()
            return
        if not (self._context.browser.tabs or isinstance(given, Go | Follow | Tabbing)):
            return
        tabs = await self._context.browser.open()
        tab = self.viewer.tab_in(tabs) or tabs.current
        if isinstance(given, Mouse | Touch | Key | Text):
            self._context.activity.note_action(tab)
            tab.leaving = False
            await governed_input.announce(self._context.state, tabs, tab, given)
            with contextlib.suppress(DialogOpen, PageChanged):
                await self._give_input(tab, given)
            return
        match given:
            case Go():
                self._in_background(await self.address_bar.go(tab, given))
            case Follow():
                self._in_background(await self.address_bar.follow(given))
            case Move():
                self._in_background(self.address_bar.move(tab, given))
            case Tabbing():
                await self.address_bar.change_tabs(given)
            case Find():
                self.viewer.tell(await tab.guard(self.find_in_page.find(tab, given), unless_leaving=tab.cdp))
            case Answer():
                self.record(await self.popups.answer(given))
        self._changed()

    def catch_up(self) -> None:
        """React to what the browser did by itself: fit a new tab, or show a file chooser."""
        if not (tab := self.viewer.tab_in(self._context.browser.tabs)):
            return
        if self._sizing.is_due(tab):
            self._in_background(self._sizing.apply(tab))
        if chooser := tab.chooser:
            tab.chooser = None
            self._in_background(self.popups.show_chooser(tab, chooser))

    def record(self, description: str, action: Action | None = None) -> None:
        """Note what the person did. Pass `action` for what no page can observe, such as Back or closing a tab."""
        if description and self.actions[-1:] != [description]:
            self.actions.append(description)
        if action:
            for listener in self._on_navigate:
                listener(action)

    async def abandon(self) -> None:
        self.popups.cancel_all()
        await self._background.close()

    async def end(self) -> str:
        """Restore the browser for the agent, and return a summary of what the person did."""
        await self.abandon()
        self._probe.stop()
        await asyncio.gather(self._sizing.restore(), *(pointer.let_go() for pointer in self._pointers.values()))
        earlier = len(self.actions) - _MOST_LISTED
        listed = [*([f"{earlier} earlier actions"] if earlier > 0 else []), *self.actions[-_MOST_LISTED:]]
        account = f"By hand: {', '.join(listed)}." if listed else "Nothing was done by hand."
        if (tabs := self._context.browser.tabs) and (tab := self.viewer.tab_in(tabs)):
            tabs.switch(tabs.current)
            if self._agents_tab and self._agents_tab is not tabs.current:
                self._context.log.notes.append(
                    f"{self._context.controls.operator} had the controls, and left tab "
                    f"{tabs.all.index(tabs.current)} as the current one."
                )
            if tab is not tabs.current:
                return f"They ended in tab {tabs.all.index(tab)}, which is not the current one. {account}"
        return account

    async def _give_input(self, tab: Tab, given: Mouse | Touch | Key | Text) -> None:
        if tab.dialog and given.type != "mouse":
            return
        self._pointers = {known: pointer for known, pointer in self._pointers.items() if not known.page.is_closed()}
        pointer = self._pointers.get(tab) or self._pointers.setdefault(tab, Pointer(tab))
        if isinstance(given, Mouse | Touch):
            await self._point(tab, pointer, given)
            return
        await pointer.until_handled()
        field = await (self._keys.press(tab, given) if isinstance(given, Key) else self._keys.insert(tab, given))
        if field:
            self.record(f"typed in {field}")
        elif isinstance(given, Key) and given.event != "up":
            self.record("pressed Enter" if given.key == "Enter" else "")
            self._probe_soon("focus", pressed=True)

    async def _point(self, tab: Tab, pointer: Pointer, given: Mouse | Touch) -> None:
        if isinstance(given, Touch):
            pointer.touch(given)
        else:
            if given.event == "down":
                self.address_bar.note_press(for_background=given.button == "middle" or "Control" in given.modifiers)
            if given.event == "down" and given.button == "right":
                await self._probe.at_point(tab, given.x, given.y)  # the frame must be listening by then
            if not tab.dialog or given.event == "up":
                pointer.move(given)
        if given.event in ("down", "start"):
            self.record(f"clicked {self._name_at(tab, pointer.x, pointer.y) or 'the page'}")
        self._probe_soon("pointer", pressed=given.event in ("up", "end"))

    def _name_at(self, tab: Tab, x: float, y: float) -> str:
        if self._pointed_at and self._pointed_at[:2] == (tab, tab.documents):
            return self._pointed_at[4] if math.dist(self._pointed_at[2:4], (x, y)) <= _SAME_SPOT_PIXELS else ""
        return ""

    def _probe_soon(self, where: str, *, pressed: bool) -> None:
        self._to_probe[where] = pressed or self._to_probe.get(where, False)
        self._moved.set()

    async def _keep_probing(self) -> None:
        while await self._moved.wait():
            await asyncio.sleep(_PROBE_DELAY_SECONDS)
            self._moved.clear()
            places, self._to_probe = self._to_probe, {}
            tab = self.viewer.tab_in(self._context.browser.tabs)
            if not tab or not (pointer := self._pointers.get(tab)):
                continue
            x, y = pointer.x, pointer.y
            await pointer.until_handled()
            with contextlib.suppress(ActionError, Error):
                if "pointer" in places and x >= 0:
                    probed = await self._probe.at_point(tab, x, y, pressed=places["pointer"])
                    self._pointed_at = tab, tab.documents, x, y, probed.what
                if "focus" in places:
                    await self._probe.at_focus(tab, pressed=True)

    def _in_background(self, work: Awaitable[None] | None) -> None:
        async def reporting(work: Awaitable[None]) -> None:
            try:
                await work
            except ActionError as error:
                self.viewer.tell({"type": "error", "message": self._context.vault.sanitize(str(error))})
            self._changed()

        if work:
            self._background.spawn(reporting(work))
