"""Finds the web workers that have an open WebSocket, whose messages the gate cannot hold."""

import asyncio
import contextlib
import json
from itertools import count
from typing import Any

from playwright.async_api import CDPSession, Error

_WORKERS = [{"type": kind} for kind in ("worker", "shared_worker", "service_worker")]
_ANSWER_SECONDS = 3
_ANY_OPEN = "function () { return this.some((socket) => { try { return socket.readyState < 2 } catch {} }) }"


class _Worker:
    """A DevTools session on a worker, relayed through the browser's session because Playwright opens none."""

    def __init__(self, browser: CDPSession, session_id: str) -> None:
        self._browser = browser
        self._session_id = session_id
        self._numbers = count(1)
        self._replies: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

    def receive(self, event: dict[str, Any]) -> None:
        if event["sessionId"] == self._session_id and "id" in (reply := json.loads(event["message"])):
            self._replies.put_nowait(reply)

    async def has_socket(self) -> bool:
        prototype = await self._send("Runtime.evaluate", expression="WebSocket.prototype")
        found = await self._send("Runtime.queryObjects", prototypeObjectId=prototype["result"]["objectId"])
        sockets = found["objects"]["objectId"]
        answer = await self._send("Runtime.callFunctionOn", objectId=sockets, functionDeclaration=_ANY_OPEN)
        return bool(answer["result"]["value"])

    async def _send(self, method: str, **params: str) -> Any:
        message = json.dumps({"id": next(self._numbers), "method": method, "params": params})
        await self._browser.send("Target.sendMessageToTarget", {"sessionId": self._session_id, "message": message})
        return (await self._replies.get())["result"]


async def _has_socket(browser: CDPSession, target_id: str) -> bool:
    try:
        session_id = (await browser.send("Target.attachToTarget", {"targetId": target_id}))["sessionId"]
    except Error:
        return False  # the worker has ended
    worker = _Worker(browser, session_id)
    browser.on("Target.receivedMessageFromTarget", worker.receive)
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            return await worker.has_socket()
    except (Error, KeyError, TimeoutError):
        return True  # a worker that does not answer may have one
    finally:
        browser.remove_listener("Target.receivedMessageFromTarget", worker.receive)
        with contextlib.suppress(Error):
            await browser.send("Target.detachFromTarget", {"sessionId": session_id})


async def addresses_with_socket(browser: CDPSession, context_id: str) -> list[str]:
    """The script addresses of the context's workers that have an open WebSocket."""
    targets = (await browser.send("Target.getTargets", {"filter": _WORKERS}))["targetInfos"]
    own = [each for each in targets if each.get("browserContextId") == context_id]
    found = await asyncio.gather(*(_has_socket(browser, each["targetId"]) for each in own))
    return [each["url"].removeprefix("blob:") for each, has_one in zip(own, found, strict=True) if has_one]
