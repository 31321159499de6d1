"""A session's event log. Everything that is recorded passes through here, and is redacted."""

from collections.abc import Awaitable, Callable

from agentcore.aio import Background
from agentcore.errors import Superseded
from agentcore.events import Event, Notice
from agentcore.security.gate.host import GateHost
from agentcore.security.network.boundaries import OutOfBounds
from agentcore.security.secrets import Vault
from agentcore.text import map_strings

_MOST_NOTICES = 50
# Codes and ids, which a short secret that happens to match must not corrupt.
_NEVER_REDACTED = {"type", "state", "source", "kind", "tool", "code", "verdict", "fingerprints"}
_NEVER_REDACTED |= {"picture", "pictures", "approval_id", "write_id", "permit_id"}
# A name that a password replaced would give that password away.
_NEVER_REDACTED |= {"author", "operator", "by", "granted_by", "agreed_by"}


class EventLog:
    def __init__(self, host: GateHost, vault: Vault) -> None:
        self.listeners: list[Callable[[Event], Awaitable[None]]] = []  # awaited after each commit
        self.notes: list[str] = []  # for the result of the current or the next action
        self.background = Background(Superseded)  # tasks that record, and end with the session
        self._host = host
        self._vault = vault
        self._noticed: set[str] = set()

    async def record(self, event: Event) -> None:
        """Redact the event, and return once it is committed."""
        redacted = map_strings(event.model_dump(exclude=_NEVER_REDACTED), self._vault.sanitize)
        event = event.model_validate(event.model_dump(include=_NEVER_REDACTED) | redacted)
        await self._host.record(event)
        for listener in self.listeners:
            await listener(event)

    def notice(self, notice: Notice) -> None:
        """Record a notice in the background, once for each text: a page can retry a blocked request for ever."""
        if notice.text not in self._noticed and len(self._noticed) < _MOST_NOTICES:
            self._noticed.add(notice.text)
            self.background.spawn(self.record(notice))

    def out_of_bounds(self, error: OutOfBounds) -> None:
        """Tell the caller and the operator that a boundary blocked a request."""
        if str(error) not in self._noticed:
            self.notes.append(f"Blocked: {error}")
        self.notice(Notice(kind="blocked", text=str(error), origin=error.liftable))
