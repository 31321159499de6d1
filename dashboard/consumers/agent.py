"""`/ws/agent`: a session's numbered events, read from the log so that none is missed or repeated."""

import asyncio
from typing import Any

from agentcore.aio import Background
from dashboard import bus
from dashboard.consumers.base import SignedInConsumer
from dashboard.lib.errors import Refused
from dashboard.models import Session
from dashboard.presenters import timeline
from dashboard.services.sessions import lifecycle

_BATCH = 100
_GATHER_SECONDS = 0.002
_reading = Background(Exception)  # each reader gets the failure
_gathering: dict[tuple[str, int, bool], asyncio.Task[list[dict[str, Any]]]] = {}


async def _events_after(session_id: str, seq: int, *, html: bool) -> list[dict[str, Any]]:
    """Read the next events. Viewers who are woken together share one query, which nobody joins once it has begun."""
    key = session_id, seq, html

    async def read() -> list[dict[str, Any]]:
        await asyncio.sleep(_GATHER_SECONDS)
        del _gathering[key]
        return await bus.db(timeline.events_after, session_id, seq, _BATCH, html=html)

    if key not in _gathering:
        _gathering[key] = _reading.spawn(read())
    return await asyncio.shield(_gathering[key])


class AgentConsumer(SignedInConsumer):
    session_id = ""

    async def opened(self, query: dict[str, str]) -> None:
        after = query.get("after", "0")
        if not (after.isascii() and after.isdigit() and len(after) < 10):
            raise Refused(400, "`after` is an event's number.")
        self.html = "html" in query
        if "session_id" in query:
            self.bind(await bus.db(lifecycle.seen_by, self.who, query["session_id"]))
        await self.accept()
        if self.session_id:
            self.background.spawn(self._follow(int(after)))

    def bind(self, session: Session) -> None:
        super().bind(session)
        self.session_id = session.pk

    async def handle(self, message: dict[str, Any]) -> None:
        kind = message.get("type")
        if kind in ("task", "message"):
            typed = lifecycle.Message.model_validate({"message": message.get("text", "")} | message)
            if self.session_id:
                await bus.db(lifecycle.say, self.session_id, self.who, typed)
            else:
                options = lifecycle.Options.model_validate(message)
                self.bind(await bus.db(lifecycle.start_task, self.who, options, typed))
                self.background.spawn(self._follow(0))
        elif kind in ("pause", "resume", "stop"):
            await bus.db(lifecycle.control, self.session_id, self.who, kind)
        else:
            raise Refused(400, "`type` is task, message, pause, resume or stop.")

    async def _follow(self, seq: int) -> None:
        try:
            async with bus.listen(bus.events_of(self.session_id)) as next_wake:
                while True:
                    events = await _events_after(self.session_id, seq, html=self.html)
                    for event in events:
                        await self.send_json({**event, "session_id": self.session_id})
                        seq = event["seq"]
                    if len(events) < _BATCH:
                        await next_wake()
        except Exception:
            await self.close(4500)  # the client reconnects, and goes on from its last event
            raise
