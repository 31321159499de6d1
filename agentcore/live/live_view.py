"""A session's live view: what each viewer is shown, and who holds the controls."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from functools import partial

from agentcore.actions.interaction import AnswerDialog
from agentcore.aio import Background
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.errors import ActionError, Superseded
from agentcore.events import Step
from agentcore.executor import Executor
from agentcore.live.annotations import Annotations
from agentcore.live.inspector import inspect
from agentcore.live.requests import DialogAnswer, Inspect, Mark, View
from agentcore.live.screencast import Frame
from agentcore.live.screencasts import Screencasts, Show
from agentcore.live.takeover import OnAction, Takeover
from agentcore.live.viewer import Viewer, ViewerMessage
from agentcore.live.window_state import REFRESH_SECONDS, WindowState
from agentcore.security.gate import by_hand
from agentcore.security.gate.intent import Intent
from agentcore.text import shorten

_RECENT_ACTIONS = 3
_GATHER_SECONDS = 0.03
_POPUP_SECONDS = 2


class LiveView:
    def __init__(self, executor: Executor, tell_agent: Callable[[Step], None]) -> None:
        self.takeover: Takeover | None = None
        self.viewers: dict[str, Viewer] = {}
        self.show: Show = lambda frame, tab, viewers: None
        # Called with what an operator does with the browser's own bar and dialogs, which no page can see.
        self.on_navigate: list[OnAction] = []
        self._executor = executor
        self._context = context = executor.context
        self._tell_agent = tell_agent
        quality, covers = context.config.screenshot_quality, context.state.screenshots.covers
        self._screencasts = Screencasts(self._frame_arrived, quality, self._is_busy, covers)
        context.state.screenshots.on_taken.append(self._screencasts.offer)
        self._window = WindowState(self._context.vault)
        self._annotations: dict[Viewer, Annotations] = {}
        self._recent: deque[str] = deque(maxlen=_RECENT_ACTIONS)
        self._needs_refresh, self._scrolled = asyncio.Event(), asyncio.Event()
        self._background = Background(Superseded)
        self._loops_started = False
        self._context.on_admitted.append(self._show_agent_action)

    def admit(self, viewer: Viewer) -> None:
        self.viewers[viewer.id] = viewer
        if not self._loops_started:
            self._loops_started = True
            for loop in (self._follow_browser, self._keep_viewers_informed, self._keep_overlays_in_place):
                self._background.spawn(loop())
        self.refresh()

    def note_much_motion(self, viewer: Viewer) -> None:
        self._screencasts.reduce_for(viewer)

    def dismiss(self, viewer: Viewer) -> None:
        self.viewers.pop(viewer.id, None)
        self._annotations.pop(viewer, None)
        self.refresh()

    def refresh(self) -> None:
        self._needs_refresh.set()
        self._scrolled.set()

    async def hand_to(self, operator: str, viewer: Viewer | None = None) -> None:
        """Give a person the controls. The agent's held requests are denied first, or they would pass as theirs."""
        await self._context.browser.enforcer.withdraw(f"{operator} took the controls.")
        async with self._executor.lock:  # the action under way ends under the gate
            self._context.controls.hand_to(operator)
        self._set_notes_aside("Before")
        self.takeover = Takeover(self._context, viewer or Viewer(), self.on_navigate, self.refresh)
        self._context.browser.person = self.takeover
        self.refresh()

    async def hand_back(self) -> None:
        if self.takeover and (tabs := self._context.browser.tabs):  # a tab that their last click is still opening
            network = tabs.network
            await network.changes.until(lambda: not network.expects("popup"), _POPUP_SECONDS)
        takeover, operator = self.takeover, self._context.controls.operator
        if takeover is None:
            return
        self.takeover = self._context.browser.person = None
        account, tabs = await takeover.end(), self._context.browser.tabs
        takeover.viewer.chosen = None
        step = Step(step=self._executor.next_step(), source="operator", summary=f"{operator} took the controls")
        step.operator, step.result = operator or "", self._context.vault.sanitize(account)
        self._set_notes_aside("While")
        self._executor.evidence.collect(step)
        try:
            if tabs and tabs.all:
                step.url, step.title = tabs.current.url, tabs.current.caption.text
                await self._executor.evidence.photograph_hand_back(step)
        finally:
            self._tell_agent(step)
            self._context.controls.hand_to(None)
            self.refresh()
        await self._context.log.record(step)

    async def serve(self, viewer: Viewer, by: str, given: DialogAnswer | Mark | View | Inspect) -> None:
        """Handle a request that does not need the controls."""
        tabs = self._context.browser.tabs
        tab = viewer.tab_in(tabs)
        if isinstance(given, Mark):
            marks = self._annotations.setdefault(viewer, Annotations(self._context.state))
            if quote := await marks.draw(tab, given):
                viewer.tell(quote)
        elif not (tabs and tab):
            raise ActionError("The browser is closed.")
        elif isinstance(given, Inspect):
            viewer.tell(await inspect(tabs, tab, self._context.state, given))
        elif isinstance(given, DialogAnswer):
            await self._answer(tab, by, given)
        elif (wanted := next((each for each in tabs.all if each.id == given.id), tabs.current)) is not tab:
            viewer.chosen = None if wanted is tabs.current else wanted
            if self.takeover and self.takeover.viewer is viewer:
                self.takeover.address_bar.switch(wanted)
        self.refresh()

    async def close(self) -> None:
        await self._background.close()
        await self._screencasts.close()
        if takeover := self.takeover:
            self.takeover = self._context.browser.person = None
            await takeover.abandon()

    def _set_notes_aside(self, when: str) -> None:
        """Say when the browser's notes arose, such as a download. They would read as effects of the next action."""
        context = self._context
        notes = context.browser.tabs.take_notes() if context.browser.tabs else []
        context.log.notes += [f"{when} {context.controls.operator} had the controls: {note}" for note in notes]

    async def _answer(self, tab: Tab, by: str, given: DialogAnswer) -> None:
        """Answer a dialog; the first answer wins. What the page then sends is gated, unless a person has control."""
        dialog = tab.dialog
        if not dialog or self._window.number_of(dialog) != given.id:
            raise ActionError("That dialog was answered already.")
        tab.dialog = None
        description = f'{"accepted" if given.accept else "dismissed"} the dialog "{shorten(dialog.message, 60)}"'
        if self.takeover:
            text = given.text if dialog.type == "prompt" else None
            self.takeover.record(description, AnswerDialog(accept=given.accept, text=text))
        else:
            self._context.activity.entered.add(given.text)
            self._context.log.notes.append(f"{by} {description}.")
            if given.accept and dialog.type in ("confirm", "prompt"):
                self._context.gate.note_accepted_by_viewer(tab, dialog.message)
        if given.accept and dialog.type in ("confirm", "prompt") and by_hand.is_governed(self._context.state, tab):
            self._context.activity.note_action(tab)  # else what follows could pass as part of the page's loading
            if self.takeover:
                by_hand.note_confirmed(self._context.state, tab, dialog.message)
        await tab.guard(dialog.accept(given.text) if given.accept else dialog.dismiss())

    def _show_agent_action(self, summary: str, intent: Intent) -> None:
        self._recent.append(self._context.vault.sanitize(summary))
        target, tab = intent.target, self._context.tab
        for viewer in self.viewers.values():
            if target and not viewer.tile and viewer.tab_in(self._context.tabs) is tab:
                viewer.tell({"type": "hand", "box": target.box.model_dump(), "typing": intent.verb == "enter"})
        self.refresh()

    def _is_busy(self) -> bool:
        """Whether to save on the picture, because agents wait for the processor and nobody works by hand."""
        return self._context.browser.machine_is_busy and not self.takeover

    def _frame_arrived(self, frame: Frame, tab: Tab, viewers: list[Viewer]) -> None:
        self.show(frame, tab, viewers)
        if self._annotations or (self.takeover and self.takeover.find_in_page.matches):
            self._scrolled.set()

    async def _follow_browser(self) -> None:
        browser = self._context.browser

        def refresh_until_closed(tabs: Tabs) -> bool:
            self._needs_refresh.set()
            return tabs.closed

        while True:
            await browser.opened.until(lambda: browser.tabs)
            if tabs := browser.tabs:
                await tabs.network.changes.until(partial(refresh_until_closed, tabs))

    async def _keep_viewers_informed(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(REFRESH_SECONDS if self.viewers else None):
                    await self._needs_refresh.wait()
            self._needs_refresh.clear()
            tabs = self._context.browser.tabs
            await self._screencasts.arrange(tabs, self.viewers.values())
            if self.takeover:
                self.takeover.catch_up()
            if informed := [viewer for viewer in self.viewers.values() if not viewer.tile]:
                if tabs:
                    await self._window.refresh(tabs, is_busy=self._is_busy())
                shared = self._status()
                for viewer in informed:
                    viewer.keep_informed(shared | self._status_of(viewer))
            await asyncio.sleep(_GATHER_SECONDS)

    def _status(self) -> ViewerMessage:
        tabs, takeover = self._context.browser.tabs, self.takeover
        return {
            "type": "status",
            "open": bool(tabs and tabs.all),
            "operator": self._context.controls.operator if takeover else None,
            "away": bool(takeover and takeover.viewer.id not in self.viewers),
            "tabs": self._window.tabs(tabs) if tabs else [],
            "downloads": len(tabs.downloads.all) if tabs else 0,
            "recent": list(self._recent),
        }

    def _status_of(self, viewer: Viewer) -> ViewerMessage:
        tab, held = viewer.tab_in(self._context.browser.tabs), self.takeover
        mine = held if held and held.viewer is viewer else None
        return {"mine": bool(mine), "popup": mine and mine.popups.topmost, **(self._window.window(tab) if tab else {})}

    async def _keep_overlays_in_place(self) -> None:
        """Tell viewers where their marks and find matches have scrolled to, since they draw those themselves."""
        while await self._scrolled.wait():
            self._scrolled.clear()
            held = self.takeover
            for viewer in [viewer for viewer in self.viewers.values() if viewer.seeing and not viewer.tile]:
                tab, marks = viewer.tab_in(self._context.browser.tabs), self._annotations.get(viewer)
                drawn = await marks.in_sight(tab) if tab and marks else []
                found = await held.find_in_page.boxes(tab) if tab and held and held.viewer is viewer else []
                viewer.keep_informed({"type": "overlay", "marks": drawn, "matches": found})
