"""Tracks who holds a session's controls. They belong to a person's window, and briefly survive a disconnect."""

from dataclasses import dataclass
from time import monotonic
from typing import Any

from agentcore.errors import ActionError
from agentcore.live.live_view import LiveView
from agentcore.live.viewer import Viewer
from dashboard import bus
from dashboard.services import approvals, audit, voters

RETURN_SECONDS = 30


@dataclass(frozen=True)
class _Holder:
    name: str
    key: str
    client: str


class ControlsHolder:
    def __init__(self, session_id: str, live_view: LiveView) -> None:
        self._session_id = session_id
        self._live_view = live_view
        self._holder: _Holder | None = None
        self._away_until: float | None = None

    @property
    def has_lapsed(self) -> bool:
        return self._away_until is not None and monotonic() > self._away_until

    @property
    def name(self) -> str | None:
        return self._holder.name if self._holder else None

    def is_with(self, viewer_id: str) -> bool:
        return bool(self._live_view.takeover and self._live_view.takeover.viewer.id == viewer_id)

    def resume(self, viewer: Viewer, message: dict[str, Any]) -> None:
        """Give the controls back to a window that reconnects, even if its old socket has not yet been seen to close."""
        if _holder_in(message) == self._holder and (message["client"] or self._away_until):
            self._move_to(viewer)

    async def take(self, viewer: Viewer, message: dict[str, Any]) -> None:
        """Take the controls. A person may take them from their own other window, and an admin from anybody."""
        wanting, holder = _holder_in(message), self._holder
        if self.is_with(viewer.id):
            return
        if holder and holder.key == wanting.key and (wanting.client or self._away_until):
            self._holder = wanting
            self._move_to(viewer)
            return
        if holder and not (message["admin"] and holder.key != wanting.key):
            raise ActionError(f"{holder.name} has the controls.")
        await self.release()
        await bus.db(approvals.deny_all, self._session_id, wanting.name, "They took the controls.")
        await bus.db(audit.record, wanting.name, "takeover", "Took the controls", self._session_id)
        await bus.db(voters.note_author, self._session_id, wanting.key)
        await self._live_view.hand_to(wanting.name, viewer)
        self._holder = wanting

    async def release(self) -> None:
        self._holder = self._away_until = None
        await self._live_view.hand_back()

    def await_return(self) -> None:
        self._away_until = monotonic() + RETURN_SECONDS

    def _move_to(self, viewer: Viewer) -> None:
        if takeover := self._live_view.takeover:
            viewer.chosen, takeover.viewer, self._away_until = takeover.viewer.chosen, viewer, None
            self._live_view.refresh()


def _holder_in(message: dict[str, Any]) -> _Holder:
    return _Holder(message["by"], message["key"], message["client"])
