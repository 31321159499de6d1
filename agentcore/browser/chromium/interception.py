"""Pauses every request of a browser and hands it to the session whose context made it.

This uses DevTools at the level of the browser. `context.route` misses shared workers, redirect hops and `pagehide`
beacons, and sends what it holds when a page closes.
"""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from time import monotonic
from typing import Any

from playwright.async_api import CDPSession, Error

from agentcore.aio import Background, Changes
from agentcore.browser.chromium.paused import Awaited, PausedRequest, PausedResponse
from agentcore.browser.chromium.worker_sockets import addresses_with_socket
from agentcore.methods import SAFE_METHODS

logger = logging.getLogger(__name__)
_OWNER_WAIT_SECONDS = 3
_CATCH_UP_SECONDS = 60
_SLOW_SECONDS = 1


@dataclass(frozen=True)
class Challenge:
    """A server's demand for an HTTP sign-in."""

    origin: str
    realm: str
    request_id: str


Handler = Callable[[PausedRequest], Awaitable[None]]
Credentials = Callable[[Challenge], Awaitable[tuple[str, str] | None]]  # gives a name and a password


class Interception:
    def __init__(self, cdp: CDPSession, *, shared_with_user: bool) -> None:
        self._cdp = cdp
        self._shared_with_user = shared_with_user
        self._contexts: dict[str, str] = {}  # by frame or target id
        self._pages: set[str] = set()
        self._tabs: set[str] = set()  # the pages that have finished opening
        self._handlers: dict[str, Handler] = {}
        self._credentials: dict[str, Credentials] = {}
        self._awaited: dict[str, Awaited] = {}  # by request
        self._changes = Changes()
        self._background = Background()

    async def start(self) -> None:
        self._cdp.on("Target.targetCreated", lambda event: self._note_target(event["targetInfo"]))
        self._cdp.on("Target.targetCrashed", self._background.listener(lambda event: self._crashed(event["targetId"])))
        self._cdp.on("Fetch.requestPaused", self._paused)
        self._cdp.on("Fetch.authRequired", self._background.listener(self._challenged))
        await self._cdp.send("Target.setDiscoverTargets", {"discover": True})
        await self._cdp.send("Fetch.enable", {"patterns": [{"urlPattern": "*"}], "handleAuthRequests": True})

    def claim(self, context_id: str, handler: Handler, credentials: Credentials) -> None:
        self._handlers[context_id], self._credentials[context_id] = handler, credentials

    def forget(self, context_id: str) -> None:
        self._handlers.pop(context_id, None)
        self._credentials.pop(context_id, None)
        self._contexts = {frame: owner for frame, owner in self._contexts.items() if owner != context_id}
        self._pages &= self._contexts.keys()
        self._tabs &= self._pages
        for request_id in [key for key, each in self._awaited.items() if each.frame_id not in self._contexts]:
            del self._awaited[request_id]

    def note_frame(self, frame_id: str, context_id: str) -> None:
        """Record which context owns a frame. The entry outlives the frame, which can still send a beacon."""
        self._contexts[frame_id] = context_id
        self._changes.notify()

    def note_tab(self, target_id: str) -> None:
        """Record that a page has become a tab, which stays open if it crashes."""
        self._tabs.add(target_id)

    async def catch_up(self) -> bool:
        """Wait for the browser's messages so far. Returns whether they were slow, as those with a large body are."""
        started = monotonic()
        with contextlib.suppress(Error, TimeoutError):
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                await self._cdp.send("Browser.getVersion")
            return monotonic() - started > _SLOW_SECONDS
        return False

    async def workers_with_socket(self, context_id: str) -> list[str]:
        return await addresses_with_socket(self._cdp, context_id)

    async def close(self) -> None:
        await self._background.close()

    def _note_target(self, target: dict[str, Any]) -> None:
        if target["type"] == "page":
            self._pages.add(target["targetId"])
        self.note_frame(target["targetId"], target.get("browserContextId", ""))

    async def _crashed(self, target_id: str) -> None:
        """Close a page that crashed while it was opening. Playwright would wait for it forever."""
        is_ours = not self._shared_with_user or self._contexts.get(target_id) in self._handlers
        if is_ours and target_id in self._pages and target_id not in self._tabs:
            with contextlib.suppress(Error):
                await self._cdp.send("Target.closeTarget", {"targetId": target_id})

    def _paused(self, event: dict[str, Any]) -> None:
        if "responseStatusCode" in event or "responseErrorReason" in event:
            self._background.spawn(self._answered(event))
        else:
            self._background.spawn(self._dispatch(PausedRequest(self._cdp, event, self._awaited)))

    async def _answered(self, event: dict[str, Any]) -> None:
        """Report a response to its callbacks, and only then pass it on to the page."""
        response, awaited = PausedResponse(self._cdp, event), self._awaited.pop(event["requestId"], None)
        try:
            if awaited and awaited.on_answer:
                await awaited.on_answer(event.get("responseStatusCode"), event.get("responseErrorReason", ""))
            if awaited and awaited.on_response:
                with contextlib.suppress(Error):  # the page gave up on it, or the connection broke
                    await awaited.on_response(response)
        finally:
            await response.pass_on()

    async def _challenged(self, event: dict[str, Any]) -> None:
        """Answer an HTTP authentication challenge. Without credentials, the page gets the site's refusal."""
        ask = self._credentials.get(self._contexts.get(event.get("frameId", ""), ""))
        reply = {"response": "Default" if self._shared_with_user and not ask else "CancelAuth"}
        asked = event["authChallenge"]
        try:
            if ask and (given := await ask(Challenge(asked["origin"], asked["realm"], event["requestId"]))):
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
