"""A session's only way out: a loopback SOCKS5 listener that resolves a name, checks the address and dials that one.

It lives in the worker's process. If the worker dies the browser has no network, so nothing that was held can leave.
"""

import asyncio
import contextlib
import socket
from collections.abc import Callable
from ipaddress import ip_address

from python_socks import ProxyError

from agentcore.aio import Background
from agentcore.security.network.boundaries import Address, Boundaries, OutOfBounds
from agentcore.security.network.failures import Unreachable
from agentcore.security.network.sites import Endpoint, endpoint_of
from agentcore.security.network.upstream import Streams, Upstream, connect_through

_CONNECT_SECONDS = 30
_NEXT_ADDRESS_SECONDS = 3
_CHUNK = 2**16
_NO_AUTHENTICATION = b"\x05\x00"
_GRANTED, _REFUSED = (b"\x05" + code + b"\x00\x01" + bytes(6) for code in (b"\x00", b"\x02"))


class Egress:
    def __init__(self, boundaries: Boundaries, upstream: Upstream, refused: Callable[[OutOfBounds], None]) -> None:
        self.upstream = upstream
        self.port = 0
        self.failures: dict[Endpoint, OutOfBounds | Unreachable] = {}  # until the server is reached again
        self._boundaries = boundaries
        self._refused = refused
        self._server: asyncio.Server | None = None
        self._connections = Background(OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError)

    async def start(self) -> None:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]

    def failure_of(self, url: str) -> Unreachable | None:
        """Why the last connection to that address's server failed, if it did."""
        cause = self.failures.get(endpoint_of(url) or ("", 0))
        return Unreachable.of(cause) if cause else None

    async def drop_connections(self) -> None:
        await self._connections.close()

    async def close(self) -> None:
        server, self._server = self._server, None
        if server is None:
            return
        # asyncio leaks a socket that it has accepted but not yet handed over when its server closes.
        asyncio.get_running_loop().remove_reader(server.sockets[0].fileno())
        with contextlib.closing(server):
            await self.drop_connections()
            await asyncio.sleep(0)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._server is None:  # it came in while the listener was closing
            writer.close()
            return
        self._connections.spawn(self._serve(reader, writer)).add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async with asyncio.timeout(_CONNECT_SECONDS):
            endpoint = await _read_request(reader, writer)
        if endpoint is None:
            return
        try:
            site_reader, site_writer = await self._connect(endpoint, reader, writer)
        except (OutOfBounds, OSError, ProxyError) as error:
            self.failures[endpoint] = error if isinstance(error, OutOfBounds) else Unreachable.of(error)
            if isinstance(error, OutOfBounds):
                self._refused(error)
            writer.write(_REFUSED)
            return
        self.failures.pop(endpoint, None)
        with contextlib.closing(site_writer):
            pumps = [self._connections.spawn(_pump(*pair)) for pair in ((reader, site_writer), (site_reader, writer))]
            await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)

    async def _connect(self, endpoint: Endpoint, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Streams:
        if not self.upstream.applies_to(endpoint):
            streams = await _dial(await self._boundaries.permitted_addresses(endpoint), endpoint[1])
            writer.write(_GRANTED)
            return streams
        addresses: list[Address] = []
        with contextlib.suppress(socket.gaierror):  # behind a proxy, outside names often resolve only there
            addresses = await self._boundaries.permitted_addresses(endpoint)
        writer.write(_GRANTED)
        opening = await reader.readexactly(1)
        opening += await (reader.readuntil(b"\r\n\r\n") if opening.isupper() else reader.read(_CHUNK))
        if proxy := self.upstream.proxy_for(opening):
            try:
                return await asyncio.wait_for(connect_through(proxy, endpoint, opening), _CONNECT_SECONDS)
            except (OSError, ProxyError) as error:
                raise OSError(f"the proxy failed: {Unreachable.of(error)}") from error
        streams = await _dial(addresses, endpoint[1])
        streams[1].write(opening)
        return streams


async def _read_request(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Endpoint | None:
    version, methods = await reader.readexactly(2)
    if version != 5:
        return None
    await reader.readexactly(methods)
    writer.write(_NO_AUTHENTICATION)
    _, command, _, kind = await reader.readexactly(4)
    if kind == 3:
        name = await reader.readexactly((await reader.readexactly(1))[0])
        host = name.decode("ascii", "replace").lower().strip("[]").rstrip(".")
    else:
        host = str(ip_address(await reader.readexactly(4 if kind == 1 else 16)))
    port = int.from_bytes(await reader.readexactly(2), "big")
    return (host, port) if command == 1 else None


async def _dial(addresses: list[Address], port: int) -> Streams:
    if not addresses:
        raise socket.gaierror(socket.EAI_NONAME, "no address")
    errors: list[OSError] = []
    for address in addresses:
        seconds = _CONNECT_SECONDS if address is addresses[-1] else _NEXT_ADDRESS_SECONDS
        try:
            return await asyncio.wait_for(asyncio.open_connection(str(address), port), seconds)
        except OSError as error:
            errors.append(error)
    # A refusal comes from the server. Another address may fail only because this machine has no IPv6.
    raise next((each for each in errors if isinstance(each, ConnectionRefusedError)), errors[0])


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while (data := await reader.read(_CHUNK)) and not writer.is_closing():  # uvloop raises on a write after that
        writer.write(data)
        await writer.drain()
