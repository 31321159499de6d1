"""Notices that a request's client has gone: it has closed the connection, or sent a cancellation."""

import asyncio
import contextlib
import hashlib
import json
from typing import Any

from agentcore.aio import Background
from dashboard import bus

_LONGEST_CANCELLATION = 10_000


class Presence:
    """Wraps an ASGI call's `receive`. The SDK's stateless server ignores both ways of going."""

    def __init__(self, scope: Any, receive: Any) -> None:
        self.gone = asyncio.Event()
        self._client = (scope["principal"].key, scope["query_string"])
        self._receive = receive
        self._body = b""
        self._has_body = False
        self._background = Background()

    async def receive(self) -> Any:
        if self._has_body:
            await self.gone.wait()
            return {"type": "http.disconnect"}
        message = await self._receive()
        self._body += message.get("body", b"")[: _LONGEST_CANCELLATION - len(self._body)]
        if not message.get("more_body"):
            self._has_body = True
            self._background.spawn(self._watch_connection())
            self._pass_on_cancellation()
        return message

    def watch_for_cancellation(self, request_id: object) -> None:
        self._background.spawn(self._watch_bus(request_id))

    async def close(self) -> None:
        self.gone.set()
        await self._background.close()

    def _group(self, request_id: object) -> str:
        return f"cancel.{hashlib.sha256(repr((self._client, request_id)).encode()).hexdigest()}"

    def _pass_on_cancellation(self) -> None:
        """A cancellation is a request of its own, so it can reach another process than the call that it names."""
        with contextlib.suppress(ValueError, RecursionError):  # the SDK answers a malformed body
            match json.loads(self._body):
                case {"method": "notifications/cancelled", "params": {"requestId": request_id}}:
                    bus.publish(self._group(request_id), {"type": "wake"})

    async def _watch_connection(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self.gone.set()

    async def _watch_bus(self, request_id: object) -> None:
        async with bus.listen(self._group(request_id)) as next_wake:
            while not await next_wake():
                pass
        self.gone.set()
