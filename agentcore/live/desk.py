"""A session's browser as its viewers meet it."""

from collections.abc import Callable

from agentcore.actions.registry import Action
from agentcore.browser import screencast
from agentcore.events import Step
from agentcore.executor import Executor
from agentcore.live.takeover import Takeover


class Desk:
    def __init__(self, executor: Executor, tell_agent: Callable[[Step], None]) -> None:
        self.takeover: Takeover | None = None
        # Told what an operator does with the browser's own bar, which no page can see.
        self.on_navigate: list[Callable[[Action], None]] = []
        self._executor = executor
        self._stage = executor.stage
        self._tell_agent = tell_agent

    async def stream(self, show: Callable[[screencast.Frame], None]) -> None:
        """Shows the current tab, of this browser and of any later one, until it is cancelled."""
        while True:
            await self._stage.browser.opened.until(lambda: self._stage.browser.tabs)
            if tabs := self._stage.browser.tabs:
                await screencast.stream(tabs, self._stage.watch.config.screenshot_quality, show)

    async def hand_to(self, operator: str) -> None:
        """What is held stays the agent's, so it is denied, and does not pass as the operator's own."""
        await self._stage.browser.wire.writes.withdraw()
        async with self._executor.lock:  # the action under way ends under the gate
            self._stage.watch.controls.hand_to(operator)
        self.takeover = Takeover(self._stage, self.on_navigate)

    async def hand_back(self) -> None:
        takeover, operator, tabs = self.takeover, self._stage.watch.controls.operator, self._stage.browser.tabs
        if takeover is None:
            return
        self.takeover = None
        step = Step(step=self._executor.next_step(), source="operator", summary=f"{operator} took the controls")
        step.result, step.url = takeover.account(), tabs.current.url if tabs else ""
        self._tell_agent(step)
        self._stage.watch.controls.hand_to(None)
        await self._stage.watch.record(step)
