"""What an action works with: the browser, the gate, the log and its caller."""

import contextlib
import re
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from agentcore.browser.capture.recording import Recording
from agentcore.browser.reading.descriptors import Descriptor, describe
from agentcore.browser.reading.elements import Element, Target, locate
from agentcore.browser.reading.matching import refind
from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs
from agentcore.config import Config
from agentcore.controls import Controls
from agentcore.errors import ActionError
from agentcore.events import Source, Step
from agentcore.security.event_log import EventLog
from agentcore.security.gate.actions import Gate
from agentcore.security.gate.activity import Activity
from agentcore.security.gate.intent import Intent
from agentcore.security.gate.state import GateState
from agentcore.security.guarded_browser import GuardedBrowser
from agentcore.security.secrets import Vault
from agentcore.workspace import Workspace


@dataclass(frozen=True)
class Caller:
    """Who asked for an action, and the options that depend on that."""

    source: Source
    claim: str = ""  # the reason that it gives, for the card
    admin: bool = False
    learns: bool = False  # its targets are described, so that a skill can be made of it
    confined: bool = False  # no person chose its addresses, so they open no private server
    targets: Mapping[str, Descriptor] = field(default_factory=dict)  # what a skill's step means by its refs
    ruled: bool = False  # see `GatedAction.ruled`
    release_id: str = ""  # of the skill whose step it is


@dataclass
class ActionContext:
    config: Config
    state: GateState
    log: EventLog
    controls: Controls
    browser: GuardedBrowser
    gate: Gate
    workspace: Workspace
    caller: Caller = field(default_factory=lambda: Caller("command"))
    memory: dict[str, str] = field(default_factory=dict)
    last_snapshot: str = ""
    last_extracted: int = 0  # a hash of the file's name and the rows
    held_keys: frozenset[str] = frozenset()
    recording: Recording | None = None
    recent_steps: deque[Step] = field(default_factory=lambda: deque(maxlen=100))
    pictures_for_model: list[bytes] = field(default_factory=list)
    on_admitted: list[Callable[[str, Intent], None]] = field(default_factory=list)  # called when the gate passes
    described: dict[str, dict[str, Any]] = field(default_factory=dict)  # the targets of the step under way
    run_skill: Callable[[str, dict[str, str]], Awaitable[str]] | None = None

    @property
    def activity(self) -> Activity:
        return self.state.activity

    @property
    def vault(self) -> Vault:
        return self.state.vault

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
        return self.config.navigation_timeout_ms / 1000

    async def find(self, target: Target, *, first: bool = False, to_click: bool = False) -> Element:
        """Find the target. With `first`, which is for reading, the first of several matches will do."""
        if descriptor := self.caller.targets.get(str(target)):
            element = await refind(self.tab, descriptor, self.vault.sanitize)
        else:
            element = await locate(self.tab, self._resolve_numbered_ref(target), first=first, to_click=to_click)
        await self.note_target(str(target), element, to_act=not first)
        return element

    async def note_target(
        self, name: str, element: Element, *, to_act: bool = True, point: tuple[float, float] | None = None
    ) -> None:
        """Describe the element so that a skill can find it again. A plain command is spared the work."""
        if self.caller.learns and name not in self.described:
            with contextlib.suppress(ActionError):  # the action does not depend on it
                descriptor = await describe(element, to_act=to_act, point=point)
                self.described[name] = {"for": name, **descriptor.model_dump(exclude_defaults=True)}

    def _resolve_numbered_ref(self, target: Target) -> Target:
        if not (isinstance(target, str) and re.fullmatch(r"@e\d{1,9}", target) and self.caller.source == "command"):
            return target
        refs: list[str] = re.findall(r"^@e\w+", self.last_snapshot, re.MULTILINE)
        if not 1 <= int(target[2:]) <= len(refs):
            raise ActionError(f"{target} counts in the last snapshot, which had {len(refs)} refs. Take a snapshot.")
        return refs[int(target[2:]) - 1]
