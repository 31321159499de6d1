"""Daphne's server, changed so that neither a request's body nor a response's is held in memory.

Importing this module installs Twisted's asyncio reactor.
"""

import asyncio
import contextlib
import io
import socket
from functools import partial
from typing import IO, Any

from autobahn.exception import Disconnected
from daphne import server
from daphne.http_protocol import HTTPFactory, WebRequest
from twisted.internet import reactor

_CHUNK_BYTES = 256 * 1024
_BODY = "pilothouse.body"  # in the scope


class _Request(WebRequest):  # type: ignore[misc]
    """One HTTP request. It is its connection's producer, which Twisted pauses while the client does not read."""

    content: IO[bytes]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Twisted would parse a form for nobody, in thirteen times its size.
        super().__init__(*args, **kwargs, parsePOSTFormSubmission=False)
        self.writable = asyncio.Event()
        self.writable.set()

    def take_large_body(self) -> IO[bytes] | None:
        """Take the body if Twisted has put it on disk, from where Daphne would queue all of it at once."""
        if isinstance(body := self.content, io.BytesIO):
            return None
        self.content = io.BytesIO()
        return body

    def pauseProducing(self) -> None:
        self.writable.clear()

    def resumeProducing(self) -> None:
        self.writable.set()

    stopProducing = resumeProducing

    def finish(self) -> None:
        """End the response. One that is cut short also ends the connection, or the client would wait for the rest."""
        if self.producer:
            self.unregisterProducer()
        self.writable.set()
        promised, transport = self.responseHeaders.getRawHeaders(b"content-length", [0])[0], self.transport
        super().finish()
        if 0 < self.sentLength < int(promised) and self.method != b"HEAD":
            transport.loseConnection()

    def connectionLost(self, reason: Any) -> None:
        self.writable.set()
        super().connectionLost(reason)

    def handle_exception(self, exception: Exception) -> None:
        if self.startedWriting:  # it is too late for an error page
            self.transport.abortConnection()
        else:
            super().handle_exception(exception)


class _Factory(HTTPFactory):  # type: ignore[misc]
    def buildProtocol(self, address: Any) -> Any:
        protocol = super().buildProtocol(address)
        protocol.requestFactory = _Request
        return protocol

    def log(self, request: Any) -> None:
        """Skip Twisted's line for its access log, which nothing keeps."""


async def _with_large_body(application: Any, scope: Any, receive: Any, send: Any) -> None:
    """Run the application, and read a large body from its file as the application asks for it."""
    if not (body := scope.pop(_BODY, None)):
        await application(scope, receive, send)
        return

    async def receive_chunk() -> Any:
        await asyncio.sleep(0)  # the other connections get their turn
        if not body.closed and (chunk := body.read(_CHUNK_BYTES)):
            return {"type": "http.request", "body": chunk, "more_body": True}
        body.close()
        return await receive()  # Daphne has queued the end of an empty body

    with body:
        await application(scope, receive_chunk, send)


class Server(server.Server):  # type: ignore[misc]
    def __init__(self, application: Any, **options: Any) -> None:
        super().__init__(partial(_with_large_body, application), **options)

    def accept_on(self, listener: socket.socket) -> None:
        """Serve the connections of a socket that is already open, which Daphne's endpoints cannot name."""
        installed: Any = reactor
        installed.adoptStreamPort(listener.fileno(), listener.family, _Factory(self))

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        if isinstance(protocol, _Request) and (body := protocol.take_large_body()):
            scope[_BODY] = body
        return super().create_application(protocol, scope)

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        """Send a message. After a part of a response, wait until the client has taken it."""
        has_more = isinstance(protocol, _Request) and message.get("more_body")
        if has_more and not protocol.producer and getattr(protocol, "channel", None):
            protocol.registerProducer(protocol, streaming=True)
        with contextlib.suppress(Disconnected):  # Daphne drops what is sent to a closed socket, but not a closing one
            await super().handle_reply(protocol, message)
        if has_more:
            await protocol.writable.wait()
