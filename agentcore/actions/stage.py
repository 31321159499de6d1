"""What actions work with."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from agentcore.browser.elements import Element, Target, locate
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.errors import ActionError
from agentcore.events import Source, Step
from agentcore.security.gate import Gate
from agentcore.security.guarded_browser import GuardedBrowser
from agentcore.security.watch import Watch
from agentcore.workspace import Workspace

if TYPE_CHECKING:
    from agentcore.actions.registry import Plan


@dataclass(frozen=True)
class Caller:
    source: Source
    claim: str = ""
    admin: bool = False


@dataclass
class Stage:
    browser: GuardedBrowser
    watch: Watch
    gate: Gate
    workspace: Workspace
    caller: Caller = Caller("command")
    memory: dict[str, str] = field(default_factory=dict)
    last_snapshot: str = ""
    held_keys: frozenset[str] = frozenset()
    recording: tuple[Tab, Path] | None = None
    recent_steps: deque[Step] = field(default_factory=lambda: deque(maxlen=100))
    pictures_for_model: list[bytes] = field(default_factory=list)
    on_plan: list[Callable[["Plan"], None]] = field(default_factory=list)  # told what the gate has just let through

    @property
    def tabs(self) -> Tabs:
        if not (tabs := self.browser.tabs):
            raise ActionError("The browser closed. The next action opens a new one.")
        return tabs

    @property
    def tab(self) -> Tab:
        return self.tabs.current

    @property
    def navigation_seconds(self) -> float:
        return self.watch.config.navigation_timeout_ms / 1000

    async def find(self, target: Target, *, first: bool = False, to_click: bool = False) -> Element:
        return await locate(self.tab, self._by_count(target), first=first, to_click=to_click)

    def _by_count(self, target: Target) -> Target:
        if not (isinstance(target, str) and re.fullmatch(r"@e\d{1,9}", target) and self.caller.source == "command"):
            return target
        refs: list[str] = re.findall(r"^@e\w+", self.last_snapshot, re.MULTILINE)
        if not 1 <= int(target[2:]) <= len(refs):
            raise ActionError(f"{target} counts in the last snapshot, which had {len(refs)} refs. Take a snapshot.")
        return refs[int(target[2:]) - 1]
