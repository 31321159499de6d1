"""`/ws/sessions/{id}/view`: the live picture, and the controls. A viewer gets the newest frame and never a queue."""

import asyncio
import json
from typing import Any

from pydantic import TypeAdapter

from agentcore.live.takeover import Input
from dashboard import bus
from dashboard.consumers.base import SignedInConsumer
from dashboard.services import sessions

_RENEW_SECONDS = 3
_INPUT: TypeAdapter[Input] = TypeAdapter(Input)


class ViewConsumer(SignedInConsumer):
    session_id = ""

    async def opened(self, query: dict[str, str]) -> None:
        self.session_id = (await bus.db(sessions.usable, self.scope["url_route"]["kwargs"]["session_id"])).pk
        self._sent = self._acknowledged = 0
        self._newest: dict[str, Any] | None = None
        self._status: dict[str, Any] = {}
        await self.accept()
        await self._watch()
        self.background.spawn(self._keep_watching())

    async def disconnect(self, code: int) -> None:
        await super().disconnect(code)
        if self.session_id:
            self._tell("leave")
            await bus.layer().group_discard(bus.viewers_of(self.session_id), self.channel_name)

    async def handle(self, message: dict[str, Any]) -> None:
        if message.get("type") == "ack":
            if message.get("seq") == self._sent:
                self._acknowledged = self._sent
                await self._send_newest()
        elif message.get("type") == "control":
            self.who.require("approve")  # what is done by hand is not gated
            self._tell("take" if message.get("take") else "release", by=self.who.name)
        else:
            self._tell("input", input=_INPUT.validate_python(message).model_dump())

    async def frame(self, message: dict[str, Any]) -> None:
        self._newest = message
        await self._send_newest()

    async def status(self, message: dict[str, Any]) -> None:
        status = {
            "open": message["open"],
            "operator": message["operator"],
            "mine": message["holder"] == self.channel_name,
        }
        if status != self._status:
            self._status = status
            await self.send_json({"type": "status", **status})

    async def problem(self, message: dict[str, Any]) -> None:
        await self.report(message["text"])

    async def _send_newest(self) -> None:
        """Daphne has no back-pressure, so the viewer's acknowledgement is what paces frames."""
        if self._newest and self._acknowledged == self._sent:
            frame, self._newest = self._newest, None
            self._sent += 1
            header = json.dumps({"seq": self._sent, **frame["header"]}).encode()
            await self.send(bytes_data=len(header).to_bytes(4, "big") + header + frame["image"])

    async def _watch(self) -> None:
        await bus.layer().group_add(bus.viewers_of(self.session_id), self.channel_name)
        self._tell("watch")

    async def _keep_watching(self) -> None:
        while True:
            await asyncio.sleep(_RENEW_SECONDS)
            await self._watch()

    def _tell(self, kind: str, **details: object) -> None:
        bus.tell_worker(
            {"type": "view", "subject": self.session_id, "kind": kind, "viewer": self.channel_name, **details}
        )
