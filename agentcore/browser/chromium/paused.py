"""A request or a response that DevTools has paused, and the ways to answer it."""

import base64
import contextlib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from playwright.async_api import CDPSession, Error

from agentcore.methods import SAFE_METHODS

_CHUNK_BYTES = 2**20
_WRITE_IN_QUERY = re.compile(r"[?&]query=[^&]*mutation|[?&]_method=")
OnAnswer = Callable[[int | None, str], Awaitable[None]]  # the status, or the network's error
OnResponse = Callable[["PausedResponse"], Awaitable[None]]


@dataclass(frozen=True)
class Awaited:
    """Who wants to see the response to a request of that frame."""

    frame_id: str
    on_answer: OnAnswer | None
    on_response: OnResponse | None


class _Paused:
    def __init__(self, cdp: CDPSession, event: dict[str, Any]) -> None:
        self._cdp = cdp
        self.id: str = event["requestId"]
        self.answered = False

    async def abort(self) -> None:
        # With any other reason a form's page would give way to an error page, and its input would be lost.
        await self._answer("Fetch.failRequest", {"errorReason": "Aborted"})

    async def replace(self, status: int, headers: dict[str, str], body: bytes) -> None:
        """Give the page this response, and not the site's."""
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


class PausedResponse(_Paused):
    def __init__(self, cdp: CDPSession, event: dict[str, Any]) -> None:
        super().__init__(cdp, event)
        self.status: int = event.get("responseStatusCode", 0)
        self.error: str = event.get("responseErrorReason", "")
        self.headers: dict[str, str] = {}
        for header in event.get("responseHeaders", []):
            name = header["name"].lower()
            self.headers[name] = ", ".join(filter(None, [self.headers.get(name), header["value"]]))
        self._taken = False

    async def peek(self) -> bytes:
        """Wait for the whole body. The page can still get it."""
        with contextlib.suppress(Error):
            reply = await self._cdp.send("Fetch.getResponseBody", {"requestId": self.id})
            return _decoded(reply["body"], reply["base64Encoded"])
        return b""

    async def take(self, limit: int) -> bytes:
        """Read the body until it ends or is over the limit. The response must then be replaced."""
        self._taken, content = True, bytearray()
        handle = (await self._cdp.send("Fetch.takeResponseBodyAsStream", {"requestId": self.id}))["stream"]
        try:
            while True:
                chunk = await self._cdp.send("IO.read", {"handle": handle, "size": _CHUNK_BYTES})
                content += _decoded(chunk["data"], chunk.get("base64Encoded", False))
                if chunk["eof"] or len(content) > limit:
                    return bytes(content)
        finally:
            await self._cdp.send("IO.close", {"handle": handle})

    async def fail(self, reason: str) -> None:
        await self._answer("Fetch.failRequest", {"errorReason": reason})

    async def pass_on(self) -> None:
        """Let the page have the response, unless it has had another. One whose body is gone fails."""
        if self._taken and not self.answered:
            await self.fail("Failed")
        elif not self.answered:
            await self._answer("Fetch.continueRequest", {})


def _decoded(data: str, is_base64: bool) -> bytes:
    return base64.b64decode(data) if is_base64 else data.encode()


class PausedRequest(_Paused):
    def __init__(self, cdp: CDPSession, event: dict[str, Any], awaited: dict[str, Awaited]) -> None:
        super().__init__(cdp, event)
        request = event["request"]
        self._awaited = awaited
        self._altered: dict[str, Any] = {}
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

    @property
    def is_navigation(self) -> bool:
        """Whether it loads a document. One relayed by a service worker is reported as a fetch, but keeps the header."""
        return self.resource == "Document" or "upgrade-insecure-requests" in self.headers

    @property
    def is_to_be_shown(self) -> bool:
        """Whether a tab or a frame is to show the answer. A link with `download` asks for a document too."""
        return "upgrade-insecure-requests" in self.headers

    @property
    def is_plain_read(self) -> bool:
        disguised = _WRITE_IN_QUERY.search(self.url) or any("-method" in name for name in self.headers)
        return self.method == "OPTIONS" or (self.method in SAFE_METHODS and not (self.is_navigation or disguised))

    def alter(self, url: str, body: bytes, headers: dict[str, str]) -> None:
        """Set what is sent on release. The page does not see the difference."""
        if (url, body, headers) != (self.url, self.body, self.headers):
            self._altered["url"] = url  # without one, the browser would follow a redirect with the request as it was
        if body != self.body:
            self._altered["postData"] = base64.b64encode(body).decode()
        if headers != self.headers:
            self._altered["headers"] = [{"name": name, "value": value} for name, value in headers.items()]

    async def release(self, on_answer: OnAnswer | None = None, on_response: OnResponse | None = None) -> bool:
        """Let the request go to the network. Returns False if the page had already cancelled it."""
        if not (on_answer or on_response):
            return await self._answer("Fetch.continueRequest", self._altered)
        self._awaited[self.id] = Awaited(self.frame_id, on_answer, on_response)
        return await self._answer("Fetch.continueRequest", {"interceptResponse": True, **self._altered})

    async def fulfil(self, status: int, body: bytes = b"", content_type: str = "text/plain") -> None:
        headers = {
            "Content-Type": content_type,
            "X-Content-Type-Options": "nosniff",
            "Access-Control-Allow-Origin": self.headers.get("origin", "*"),
            "Access-Control-Allow-Credentials": "true",
            "Access-Control-Allow-Methods": self.headers.get("access-control-request-method", "*"),
            "Access-Control-Allow-Headers": self.headers.get("access-control-request-headers", "*"),
        }
        await self.replace(status, headers, body)
