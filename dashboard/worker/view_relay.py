"""Relays viewers' messages from a server to the worker, and requests a worker for a session that has none."""

from collections import defaultdict
from collections.abc import Callable

from django.db import DatabaseError

from agentcore.aio import Background
from dashboard import bus
from dashboard.services.queue import placement

_STANDING = ("watch", "tile", "take")


class ViewRelay:
    """Repeats each viewer's standing requests when a runner starts, since messages sent before that are lost."""

    def __init__(self, deliver: Callable[[bus.Message], None]) -> None:
        self._deliver = deliver
        self._standing_requests: dict[str, dict[tuple[str, str], bus.Message]] = defaultdict(dict)
        self._asking: set[tuple[str, str]] = set()
        self._background = Background(DatabaseError)  # a viewer asks again every few seconds

    async def run(self) -> None:
        try:
            await bus.follow(await bus.layer().new_channel(), bus.SERVERS, self._runner_started)
        finally:
            await self._background.close()

    def forward(self, message: bus.Message) -> None:
        if message.get("kind") != "refused":
            self._deliver(message)
        if message["type"] != "view":
            return
        session_id, viewer, kind = message["subject"], message["viewer"], message["kind"]
        if kind in _STANDING:
            self._standing_requests[session_id][viewer, kind] = message
            has_worker = message.get("answered")  # a runner answers each renewal
            if kind != "tile" and not has_worker and (session_id, kind) not in self._asking:
                self._asking.add((session_id, kind))
                self._background.spawn(self._request_worker(session_id, kind))
        elif kind in ("release", "refused", "leave"):
            standing = self._standing_requests[session_id]
            for ended in _STANDING if kind == "leave" else ["take"]:
                standing.pop((viewer, ended), None)
            if not standing:
                del self._standing_requests[session_id]

    async def _request_worker(self, session_id: str, need: placement.Need) -> None:
        try:
            await bus.db(placement.request, session_id, need)
        finally:
            self._asking.discard((session_id, need))

    def _runner_started(self, message: bus.Message) -> None:
        standing = self._standing_requests.get(message["subject"], {})
        for (viewer, kind), request in list(standing.items()):
            self._deliver(request)
            if kind == "take":
                del standing[viewer, kind]
