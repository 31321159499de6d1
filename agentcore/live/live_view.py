"""A session's browser as its viewers meet it: who sees what, and who holds the controls."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from functools import partial

from agentcore.actions.interaction import AnswerDialog
from agentcore.actions.registry import Action, Plan
from agentcore.aio import Background
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.errors import ActionError, Superseded
from agentcore.events import Step
from agentcore.executor import Executor
from agentcore.live.annotations import Marks
from agentcore.live.inspector import inspect
from agentcore.live.requests import DialogAnswer, Inspect, Mark, View
from agentcore.live.screencast import Frame
from agentcore.live.screencasts import Show, Studio
from agentcore.live.takeover import Takeover
from agentcore.live.viewer import Told, Viewer
from agentcore.live.window_state import REFRESH_SECONDS, Mirror
from agentcore.text import shorten

_RECENT_ACTIONS = 3
_GATHER_SECONDS = 0.03


class Desk:
    def __init__(self, executor: Executor, tell_agent: Callable[[Step], None]) -> None:
        self.takeover: Takeover | None = None
        self.viewers: dict[str, Viewer] = {}
        self.show: Show = lambda frame, tab, viewers: None
        # Told what an operator does with the browser's own bar and dialogs, which no page can see.
        self.on_navigate: list[Callable[[Action], None]] = []
        self._executor = executor
        self._stage = executor.stage
        self._watch = executor.stage.watch
        self._tell_agent = tell_agent
        self._studio = Studio(self._filmed, self._watch.config.screenshot_quality, self._may_stay_blurred)
        self._mirror = Mirror(self._watch)
        self._marks: dict[Viewer, Marks] = {}
        self._recent: deque[str] = deque(maxlen=_RECENT_ACTIONS)
        self._stirred, self._scrolled = asyncio.Event(), asyncio.Event()
        self._background = Background(Superseded)
        self._attending = False
        self._stage.on_plan.append(self._agent_acts)

    def admit(self, viewer: Viewer) -> None:
        self.viewers[viewer.id] = viewer
        if not self._attending:
            self._attending = True
            for loop in (self._follow_browser, self._keep_viewers_informed, self._keep_overlays_in_place):
                self._background.spawn(loop())
        self.stir()

    def dismiss(self, viewer: Viewer) -> None:
        self.viewers.pop(viewer.id, None)
        self._marks.pop(viewer, None)
        self.stir()

    def stir(self) -> None:
        self._stirred.set()
        self._scrolled.set()

    async def hand_to(self, operator: str, viewer: Viewer | None = None) -> None:
        """What is held stays the agent's, so it is denied, and does not pass as the operator's own."""
        await self._stage.browser.enforcer.withdraw(f"{operator} took the controls.")
        async with self._executor.lock:  # the action under way ends under the gate
            self._watch.controls.hand_to(operator)
        self.takeover = Takeover(self._stage, viewer or Viewer(), self.on_navigate, self.stir)
        self._stage.browser.person = self.takeover
        self.stir()

    async def hand_back(self) -> None:
        takeover, operator = self.takeover, self._watch.controls.operator
        if takeover is None:
            return
        self.takeover = self._stage.browser.person = None
        account, tabs = await takeover.end(), self._stage.browser.tabs
        takeover.viewer.chosen = None
        step = Step(step=self._executor.next_step(), source="operator", summary=f"{operator} took the controls")
        step.result = self._watch.safe(account)
        try:
            if tabs and tabs.all:
                step.url, step.title = tabs.current.url, tabs.current.caption.text
                await self._executor.evidence.photograph_hand_back(step)
        finally:
            self._tell_agent(step)
            self._watch.controls.hand_to(None)
            self.stir()
        await self._watch.record(step)

    async def serve(self, viewer: Viewer, by: str, given: DialogAnswer | Mark | View | Inspect) -> None:
        """What needs no controls."""
        tabs = self._stage.browser.tabs
        tab = viewer.tab_in(tabs)
        if isinstance(given, Mark):
            if quote := await self._marks.setdefault(viewer, Marks(self._watch)).draw(tab, given):
                viewer.tell(quote)
        elif not (tabs and tab):
            raise ActionError("The browser is closed.")
        elif isinstance(given, Inspect):
            viewer.tell(await inspect(tabs, tab, self._watch, given))
        elif isinstance(given, DialogAnswer):
            await self._answer(tab, by, given)
        elif (wanted := next((each for each in tabs.all if each.id == given.id), tabs.current)) is not tab:
            viewer.chosen = None if wanted is tabs.current else wanted
            if self.takeover and self.takeover.viewer is viewer:
                self.takeover.steering.switch(wanted)
        self.stir()

    async def close(self) -> None:
        await self._background.close()
        await self._studio.close()
        if takeover := self.takeover:
            self.takeover = self._stage.browser.person = None
            await takeover.abandon()

    async def _answer(self, tab: Tab, by: str, given: DialogAnswer) -> None:
        """The first answer wins. What it makes the page send is gated, unless a person holds the controls."""
        dialog = tab.dialog
        if not dialog or self._mirror.number_of(dialog) != given.id:
            raise ActionError("That dialog was answered already.")
        tab.dialog = None
        deed = f'{"accepted" if given.accept else "dismissed"} the dialog "{shorten(dialog.message, 60)}"'
        if self.takeover:
            text = given.text if dialog.type == "prompt" else None
            self.takeover.did(deed, AnswerDialog(accept=given.accept, text=text))
        else:
            self._watch.activity.entered.add(given.text)
            self._watch.notes.append(f"{by} {deed}.")
            if given.accept and dialog.type in ("confirm", "prompt"):
                self._stage.gate.note_accepted_by_viewer(tab, dialog.message)
        await tab.guard(dialog.accept(given.text) if given.accept else dialog.dismiss())

    def _agent_acts(self, plan: Plan) -> None:
        self._recent.append(self._watch.safe(plan.summary))
        target, tab = plan.intent.target, self._stage.tab
        for viewer in self.viewers.values():
            if target and not viewer.tile and viewer.tab_in(self._stage.tabs) is tab:
                viewer.tell({"type": "hand", "box": target.box.model_dump(), "typing": plan.intent.verb == "enter"})
        self.stir()

    def _may_stay_blurred(self) -> bool:
        """A lossless picture costs as much as a third of a step, for which agents are queueing."""
        return self._stage.browser.machine_is_busy and not self.takeover

    def _filmed(self, frame: Frame, tab: Tab, viewers: list[Viewer]) -> None:
        self.show(frame, tab, viewers)
        if self._marks or (self.takeover and self.takeover.finding.active):
            self._scrolled.set()

    async def _follow_browser(self) -> None:
        browser = self._stage.browser

        def stir_until_closed(tabs: Tabs) -> bool:
            self._stirred.set()
            return tabs.closed

        while True:
            await browser.opened.until(lambda: browser.tabs)
            if tabs := browser.tabs:
                await tabs.network.changes.until(partial(stir_until_closed, tabs))

    async def _keep_viewers_informed(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(REFRESH_SECONDS if self.viewers else None):
                    await self._stirred.wait()
            self._stirred.clear()
            tabs = self._stage.browser.tabs
            await self._studio.arrange(tabs, self.viewers.values())
            if self.takeover:
                self.takeover.keep_up()
            if informed := [viewer for viewer in self.viewers.values() if not viewer.tile]:
                if tabs:
                    await self._mirror.refresh(tabs)
                shared = self._status()
                for viewer in informed:
                    viewer.keep_informed(shared | self._status_of(viewer))
            await asyncio.sleep(_GATHER_SECONDS)

    def _status(self) -> Told:
        tabs, takeover = self._stage.browser.tabs, self.takeover
        return {
            "type": "status",
            "open": bool(tabs and tabs.all),
            "operator": self._watch.controls.operator if takeover else None,
            "away": bool(takeover and takeover.viewer.id not in self.viewers),
            "tabs": self._mirror.tabs(tabs) if tabs else [],
            "downloads": len(tabs.downloads.all) if tabs else 0,
            "recent": list(self._recent),
        }

    def _status_of(self, viewer: Viewer) -> Told:
        tab, held = viewer.tab_in(self._stage.browser.tabs), self.takeover
        mine = held if held and held.viewer is viewer else None
        return {"mine": bool(mine), "popup": mine and mine.popups.topmost, **(self._mirror.window(tab) if tab else {})}

    async def _keep_overlays_in_place(self) -> None:
        """Marks and matches are drawn by the viewer, which has to be told where their content has scrolled to."""
        while await self._scrolled.wait():
            self._scrolled.clear()
            held = self.takeover
            for viewer in [viewer for viewer in self.viewers.values() if viewer.seeing and not viewer.tile]:
                tab, marks = viewer.tab_in(self._stage.browser.tabs), self._marks.get(viewer)
                drawn = await marks.in_sight(tab) if tab and marks else []
                found = await held.finding.boxes(tab) if tab and held and held.viewer is viewer else []
                viewer.keep_informed({"type": "overlay", "marks": drawn, "matches": found})
