"""Records what an operator does by hand as steps, from the page's own events."""

import asyncio
from dataclasses import dataclass
from time import monotonic
from typing import Any

from agentcore.actions.registry import Action
from agentcore.browser.reading.descriptors import Descriptor, from_sighting
from agentcore.browser.reading.facts import Facts
from agentcore.events import Lesson, Step
from agentcore.executor import Executor
from agentcore.live.live_view import LiveView
from agentcore.security.gate.activity import GatedAction
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.masking import MASK
from agentcore.skills.definition import SkillStep
from agentcore.skills.page_events import PageEvents

_PICTURE_AFTER_SECONDS = 0.5
_ABANDONED_SECONDS = 1800
_LONGEST_STEP_SECONDS = 30  # a longer pause is no part of the work


@dataclass
class _Gesture:
    """The operator's latest action. It becomes a step when the next begins: only then is it known where it led."""

    action: dict[str, Any]
    targets: dict[str, Descriptor]
    element: str
    step: Step
    began: float
    doubtful: bool = False  # a click on what is no control counts only if the page reacts


class DemonstrationRecorder:
    def __init__(self, executor: Executor, live_view: LiveView) -> None:
        self._live_view = live_view
        self._executor = executor
        self._context = executor.context
        self._listening: PageEvents | None = None
        self._gesture: _Gesture | None = None
        self._picturing: asyncio.Task[None] | None = None
        self._recording: list[asyncio.Task[None]] = []
        self._page_with_secret = ""
        self._last_used = 0.0
        live_view.on_navigate.append(self._on_browser_action)

    @property
    def under_way(self) -> bool:
        return self._listening is not None

    @property
    def in_use(self) -> bool:
        """Whether a demonstration is active. An abandoned one does not keep its browser for ever."""
        return self.under_way and monotonic() - self._last_used < _ABANDONED_SECONDS

    @property
    def _address(self) -> str:
        """The address of the operator's tab, which need not be the agent's."""
        tabs, takeover = self._context.browser.tabs, self._live_view.takeover
        tab = takeover.viewer.tab_in(tabs) if takeover else None
        return tab.url if tab else tabs.current.url if tabs else ""

    async def start(self, by: str) -> None:
        if self._listening:
            return
        listening = PageEvents(self._context.browser, self._on_page_message)
        await listening.start()
        self._listening, self._last_used = listening, monotonic()
        await self._context.log.record(Lesson(state="started", by=by))

    async def finish(self, by: str) -> None:
        """End the demonstration, even one that an earlier owner of the session began."""
        await self.close()
        await self._context.log.record(Lesson(state="finished", by=by))

    async def close(self) -> None:
        if self._listening:
            await self._listening.close()
            self._listening = None
        await self.catch_up()

    async def catch_up(self) -> None:
        """Record the pending steps, so that later events follow them in the log."""
        self._end_gesture()
        recording, self._recording = self._recording, []
        await asyncio.gather(*recording, return_exceptions=True)

    def _on_browser_action(self, action: Action) -> None:
        """Record an action on the browser's own controls, which no page sees."""
        if self.under_way:
            self._begin_gesture(action.as_json(), {}, "")

    def _on_page_message(self, message: dict[str, Any]) -> None:
        if not self.under_way or self._context.controls.operator is None:
            return
        if facts := message.get("facts"):
            intent = Intent("activate", Facts(**facts))
            self._context.activity.latest = GatedAction("operator", "Something done by hand", intent, ended=monotonic())
            return
        last, action = self._gesture, message.get("action")
        if not action:
            if last:
                last.doubtful = False
            return
        targets = {name: from_sighting(sighting) for name, sighting in message["targets"].items()}
        if action["tool"] == "type_text":
            action["text"] = self._redact(action["text"], targets["ref"])
        elif action["tool"] == "file_upload":
            action["paths"] = list(map(self._in_workspace, action["paths"]))
        if last and last.element == message["element"] and last.action["tool"] in message["replaces"]:
            last.action, last.doubtful = action, False
            last.targets = last.targets if last.targets["ref"].family == targets["ref"].family else targets
        else:
            self._begin_gesture(action, targets, message["element"], doubtful=message["doubtful"])
        self._picture_soon()

    def _redact(self, text: str, field: Descriptor) -> str:
        """Mask what was typed into a sensitive field. A stored secret becomes its placeholder."""
        if field.kind not in ("password", "code", "card"):
            return text
        vault = self._context.vault
        if field.kind != "password":
            self._page_with_secret = self._address  # the field shows it unmasked
            vault.note_typed_by_hand(text)
        stored = next((each for each in vault.secrets.values() if each.value == text), None)
        return stored.placeholder if stored else MASK

    def _in_workspace(self, name: str) -> str:
        workspace = self._context.workspace
        same = [file for file in workspace.folder.rglob("*") if file.name == name]
        return workspace.spell(max(same, key=lambda file: file.stat().st_mtime)) if same else name

    def _begin_gesture(
        self, action: dict[str, Any], targets: dict[str, Descriptor], element: str, *, doubtful: bool = False
    ) -> None:
        self._end_gesture()
        self._last_used = monotonic()
        step = Step(step=0, source="operator", url_before=self._address)
        self._gesture = _Gesture(action, targets, element, step, monotonic(), doubtful)
        self._picture_soon()

    def _picture_soon(self) -> None:
        async def take(step: Step) -> None:
            await asyncio.sleep(_PICTURE_AFTER_SECONDS)
            if (tabs := self._context.browser.tabs) and tabs.current.url == self._address != self._page_with_secret:
                await self._executor.evidence.photograph(step)

        if self._picturing:
            self._picturing.cancel()
        self._picturing = self._context.log.background.spawn(take(self._gesture.step)) if self._gesture else None

    def _end_gesture(self) -> None:
        gesture, self._gesture = self._gesture, None
        self._picture_soon()
        if not gesture or gesture.doubtful:
            return
        step, targets, context = gesture.step, gesture.targets, self._context
        step.step, step.result = self._executor.next_step(), "Done by hand."
        step.actions = [gesture.action | {name: name for name in targets if name != "focus"}]
        step.summary = str(SkillStep.model_construct(action=step.actions[0], targets=targets))
        step.targets = [{"for": name, **each.model_dump(exclude_defaults=True)} for name, each in targets.items()]
        step.browser_ms = round(min(monotonic() - gesture.began, _LONGEST_STEP_SECONDS) * 1000)
        step.url = self._address
        self._executor.evidence.collect(step)
        context.recent_steps.append(step)
        self._recording.append(context.log.background.spawn(context.log.record(step)))
