"""One open view of a session's browser."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs

ViewerMessage = dict[str, Any]


@dataclass(eq=False)
class Viewer:
    """`seeing` is false while its picture is hidden, or it has stopped taking frames."""

    id: str = ""
    tell: Callable[[ViewerMessage], None] = lambda message: None
    seeing: bool = True
    tile: bool = False
    chosen: Tab | None = None
    _latest: dict[str, ViewerMessage] = field(default_factory=dict)

    def tab_in(self, tabs: Tabs | None) -> Tab | None:
        """The agent's, unless another was chosen. A popup that closes gives way to its opener."""
        if not (tabs and tabs.all):
            return None
        while self.chosen and self.chosen not in tabs.all:
            self.chosen = self.chosen.opener
        return self.chosen or tabs.current

    def keep_informed(self, state: ViewerMessage) -> None:
        """Tells it only if it is news."""
        if self._latest.get(state["type"]) != state:
            self._latest[state["type"]] = state
            self.tell(state)

    def repeat_status(self) -> None:
        if status := self._latest.get("status"):
            self.tell(status)
