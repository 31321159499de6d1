"""Ends an API call when its token is revoked, since a chat or MCP call can stay open for hours."""

import asyncio
from typing import Any

from dashboard.api.base import error
from dashboard.services.team import revocation, tokens

_BRIEF_SECONDS = 0.5  # a call that ends sooner is not worth watching


async def refuse(send: Any, status: int, message: str) -> None:
    response = error(status, message)
    headers = [(name.encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})


class RevocableCall:
    """Runs one ASGI call. To the application, a revocation looks like a disconnect."""

    def __init__(self, token: str, receive: Any, send: Any) -> None:
        self._credential = revocation.Credential(tokens.is_live, token, stood_for=True)
        self._receive, self._send = receive, send
        self._revoked: asyncio.Future[None] = asyncio.Future()
        self._last_sent: dict[str, Any] | None = None

    async def run(self, application: Any, scope: Any) -> None:
        answering = asyncio.create_task(application(scope, self._receive_or_leave, self._send_unless_revoked))
        watching = asyncio.create_task(self._watch())
        try:
            await asyncio.wait([answering, watching], return_when=asyncio.FIRST_COMPLETED)
            if answering.done():
                answering.result()
                return
            self._revoked.set_result(None)
            await self._end_response()
            await asyncio.wait([answering], timeout=_BRIEF_SECONDS)  # Django tidies up only after a disconnect
        finally:
            watching.cancel()
            answering.cancel()

    async def _watch(self) -> None:
        await asyncio.sleep(_BRIEF_SECONDS)
        await revocation.until_revoked(self._credential)

    async def _end_response(self) -> None:
        if self._last_sent is None:
            await refuse(self._send, 401, "This token was revoked while the call waited.")
        elif self._last_sent["type"] == "http.response.start" or self._last_sent.get("more_body"):
            await self._send({"type": "http.response.body"})

    async def _receive_or_leave(self) -> Any:
        receiving = asyncio.ensure_future(self._receive())
        try:
            await asyncio.wait([receiving, self._revoked], return_when=asyncio.FIRST_COMPLETED)
            return receiving.result() if receiving.done() else {"type": "http.disconnect"}
        finally:
            receiving.cancel()

    async def _send_unless_revoked(self, message: dict[str, Any]) -> None:
        if not self._revoked.done():
            self._last_sent = message
            await self._send(message)
