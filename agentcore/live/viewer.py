"""One open view of a session's browser."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from agentcore.browser.tab import Tab
from agentcore.browser.tabs import Tabs

ViewerMessage = dict[str, Any]


@dataclass(eq=False)
class Viewer:
    """A connected viewer. `seeing` is false while its picture is hidden, or it has stopped taking frames."""

    id: str = ""
    tell: Callable[[ViewerMessage], None] = lambda message: None
    seeing: bool = True
    tile: bool = False
    takes_changes: bool = False  # the `changes` format, whose frames may be smaller than the page
    chosen: Tab | None = None
    _latest: dict[str, ViewerMessage] = field(default_factory=dict)

    def tab_in(self, tabs: Tabs | None) -> Tab | None:
        """The tab shown: the chosen one, or else the agent's. A closed popup is replaced by its opener."""
        if not (tabs and tabs.all):
            return None
        while self.chosen and self.chosen not in tabs.all:
            self.chosen = self.chosen.opener
        return self.chosen or tabs.current

    def keep_informed(self, state: ViewerMessage) -> None:
        """Send a message, unless it equals the last one of its type."""
        if self._latest.get(state["type"]) != state:
            self._latest[state["type"]] = state
            self.tell(state)

    def repeat_status(self) -> None:
        if status := self._latest.get("status"):
            self.tell(status)
