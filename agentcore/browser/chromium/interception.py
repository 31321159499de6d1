"""Pauses every request of a browser and hands it to the session whose context made it.

This uses DevTools at the level of the browser. `context.route` misses shared workers, redirect hops and `pagehide`
beacons, and sends what it holds when a page closes.
"""

import base64
import contextlib
import logging
import re
from collections.abc import Awaitable, Callable
from typing import Any

from playwright.async_api import CDPSession, Error

from agentcore.aio import Background, Changes
from agentcore.browser.chromium.worker_sockets import addresses_with_socket
from agentcore.methods import SAFE_METHODS

logger = logging.getLogger(__name__)
_OWNER_WAIT_SECONDS = 3
_WRITE_IN_QUERY = re.compile(r"[?&]query=[^&]*mutation|[?&]_method=")
OnAnswer = Callable[[int | None, str], Awaitable[None]]  # the status, or the network's error


class PausedRequest:
    def __init__(self, cdp: CDPSession, event: dict[str, Any], awaited: dict[str, tuple[str, OnAnswer]]) -> None:
        request = event["request"]
        self._cdp = cdp
        self._awaited = awaited
        self.id: str = event["requestId"]
        self.redirected_from: str | None = event.get("redirectedRequestId")
        self.frame_id: str = event.get("frameId", "")
        self.resource: str = event["resourceType"]
        self.method: str = request["method"].upper()
        self.url: str = request["url"]
        self.fragment: str = request.get("urlFragment", "")
        self.headers: dict[str, str] = {name.lower(): value for name, value in request["headers"].items()}
        entries = request.get("postDataEntries", [])
        self.body = b"".join(base64.b64decode(entry.get("bytes", "")) for entry in entries)
        # Files, blobs and streams reach the network without passing through DevTools.
        self.body_is_partial = bool(request.get("hasPostData")) and not (entries and all("bytes" in e for e in entries))
        self.top_level = False  # made by a tab's main frame
        self.answered = False

    @property
    def is_navigation(self) -> bool:
        """Whether it loads a document. One relayed by a service worker is reported as a fetch, but keeps the header."""
        return self.resource == "Document" or "upgrade-insecure-requests" in self.headers

    @property
    def is_plain_read(self) -> bool:
        disguised = _WRITE_IN_QUERY.search(self.url) or any("-method" in name for name in self.headers)
        return self.method == "OPTIONS" or (self.method in SAFE_METHODS and not (self.is_navigation or disguised))

    async def release(self, on_answer: OnAnswer | None = None) -> bool:
        """Let the request go to the network. Returns False if the page had already cancelled it."""
        if on_answer:
            self._awaited[self.id] = self.frame_id, on_answer
        return await self._answer("Fetch.continueRequest", {"interceptResponse": True} if on_answer else {})

    async def abort(self) -> None:
        # With any other reason a form's page would give way to an error page, and its input would be lost.
        await self._answer("Fetch.failRequest", {"errorReason": "Aborted"})

    async def fulfil(self, status: int, body: bytes = b"", content_type: str = "text/plain") -> None:
        headers = {
            "Content-Type": content_type,
            "X-Content-Type-Options": "nosniff",
            "Access-Control-Allow-Origin": self.headers.get("origin", "*"),
            "Access-Control-Allow-Credentials": "true",
            "Access-Control-Allow-Methods": self.headers.get("access-control-request-method", "*"),
            "Access-Control-Allow-Headers": self.headers.get("access-control-request-headers", "*"),
        }
        reply = {
            "responseCode": status,
            "responseHeaders": [{"name": name, "value": value} for name, value in headers.items()],
            "body": base64.b64encode(body).decode(),
        }
        await self._answer("Fetch.fulfillRequest", reply)

    async def _answer(self, method: str, params: dict[str, Any]) -> bool:
        self.answered = True
        with contextlib.suppress(Error):
            await self._cdp.send(method, {"requestId": self.id, **params})
            return True
        return False


Handler = Callable[[PausedRequest], Awaitable[None]]
Credentials = Callable[[str], Awaitable[tuple[str, str] | None]]  # a name and a password for that origin


class Interception:
    def __init__(self, cdp: CDPSession, *, shared_with_user: bool) -> None:
        self._cdp = cdp
        self._shared_with_user = shared_with_user
        self._contexts: dict[str, str] = {}  # by frame or target id
        self._pages: set[str] = set()
        self._handlers: dict[str, Handler] = {}
        self._credentials: dict[str, Credentials] = {}
        self._awaited: dict[str, tuple[str, OnAnswer]] = {}  # by request, with its frame
        self._changes = Changes()
        self._background = Background()

    async def start(self) -> None:
        self._cdp.on("Target.targetCreated", lambda event: self._note_target(event["targetInfo"]))
        self._cdp.on("Fetch.requestPaused", self._paused)
        self._cdp.on("Fetch.authRequired", lambda event: self._background.spawn(self._challenged(event)))
        await self._cdp.send("Target.setDiscoverTargets", {"discover": True})
        await self._cdp.send("Fetch.enable", {"patterns": [{"urlPattern": "*"}], "handleAuthRequests": True})

    def claim(self, context_id: str, handler: Handler, credentials: Credentials) -> None:
        self._handlers[context_id], self._credentials[context_id] = handler, credentials

    def forget(self, context_id: str) -> None:
        self._handlers.pop(context_id, None)
        self._credentials.pop(context_id, None)
        self._contexts = {frame: owner for frame, owner in self._contexts.items() if owner != context_id}
        self._pages &= self._contexts.keys()
        for request_id in [key for key, (frame_id, _) in self._awaited.items() if frame_id not in self._contexts]:
            del self._awaited[request_id]

    def note_frame(self, frame_id: str, context_id: str) -> None:
        """Record which context owns a frame. The entry outlives the frame, which can still send a beacon."""
        self._contexts[frame_id] = context_id
        self._changes.notify()

    async def workers_with_socket(self, context_id: str) -> list[str]:
        return await addresses_with_socket(self._cdp, context_id)

    async def close(self) -> None:
        await self._background.close()

    def _note_target(self, target: dict[str, Any]) -> None:
        if target["type"] == "page":
            self._pages.add(target["targetId"])
        self.note_frame(target["targetId"], target.get("browserContextId", ""))

    def _paused(self, event: dict[str, Any]) -> None:
        if "responseStatusCode" in event or "responseErrorReason" in event:
            self._background.spawn(self._answered(event))
        else:
            self._background.spawn(self._dispatch(PausedRequest(self._cdp, event, self._awaited)))

    async def _answered(self, event: dict[str, Any]) -> None:
        """Report a response to its callback, and only then pass it on to the page."""
        try:
            if awaited := self._awaited.pop(event["requestId"], None):
                await awaited[1](event.get("responseStatusCode"), event.get("responseErrorReason", ""))
        finally:
            with contextlib.suppress(Error):
                await self._cdp.send("Fetch.continueRequest", {"requestId": event["requestId"]})

    async def _challenged(self, event: dict[str, Any]) -> None:
        """Answer an HTTP authentication challenge. Without credentials, the page gets the site's refusal."""
        ask = self._credentials.get(self._contexts.get(event.get("frameId", ""), ""))
        reply = {"response": "Default" if self._shared_with_user and not ask else "CancelAuth"}
        try:
            if ask and (given := await ask(event["authChallenge"]["origin"])):
                reply = {"response": "ProvideCredentials", "username": given[0], "password": given[1]}
        finally:
            with contextlib.suppress(Error):
                answer = {"requestId": event["requestId"], "authChallengeResponse": reply}
                await self._cdp.send("Fetch.continueWithAuth", answer)

    async def _dispatch(self, request: PausedRequest) -> None:
        try:
            harmless = request.is_plain_read
            if request.frame_id not in self._contexts and not harmless:
                await self._changes.until(lambda: request.frame_id in self._contexts, _OWNER_WAIT_SECONDS)
            context_id = self._contexts.get(request.frame_id)
            request.top_level = request.frame_id in self._pages
            if handler := self._handlers.get(context_id or ""):
                await handler(request)
            elif harmless or (self._shared_with_user and (context_id is not None or request.method in SAFE_METHODS)):
                await request.release()
        except Exception:
            logger.exception("The gate failed on a %s request, which was not sent", request.method)
        finally:
            if not request.answered:
                await request.abort()
