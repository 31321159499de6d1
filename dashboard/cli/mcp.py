"""`pilothouse mcp`: an MCP server on stdio that relays to a running Pilothouse."""

import asyncio
import contextlib
import sys
from importlib.metadata import version
from typing import Any

import httpx2
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from dashboard.cli.client import Client

_PROTOCOL = "2025-11-25"  # in which the stateless /mcp takes any request on its own
_TIMEOUT = httpx2.Timeout(55, connect=10)  # /mcp answers within 45 seconds, and clients give up after 60
_UNSURE = "It is not known whether the call has run. Do not repeat it. Call browser_get_result to find out."


class Relay:
    """Passes on each request. Cancelling one closes its connection, which tells the server that the client has gone."""

    def __init__(self, client: Client, http: httpx2.AsyncClient) -> None:
        self._client = client
        self._http = http

    async def ask(self, method: str, params: dict[str, Any]) -> Any:
        url, request = self._client.url, {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        unsure = f" {_UNSURE}" if method == "tools/call" else ""
        try:
            response = await self._http.post(f"{url}/mcp", json=request)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.UnsupportedProtocol, httpx2.InvalidURL) as error:
            raise MCPError(types.INTERNAL_ERROR, self._client.explain_silence(str(error) or "timed out")) from None
        except httpx2.HTTPError:
            raise MCPError(types.INTERNAL_ERROR, f"The server at {url} did not answer.{unsure}") from None
        reply = None
        with contextlib.suppress(ValueError):
            reply = response.json()
        match reply:
            case {"result": result}:
                return result
            case {"error": {"code": int(code), "message": str(message)}}:
                raise MCPError(code, message)
            case {"detail": str(cause)}:
                cause = f"It does not accept the token. {cause}" if response.status_code == 401 else cause
            case _:
                cause = f"That is not an answer from Pilothouse.{unsure}"
        raise MCPError(types.INTERNAL_ERROR, f"The server at {url} answered {response.status_code}. {cause}")

    async def list_tools(self, context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate(await self.ask("tools/list", {}))

    async def call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            result = await self.ask("tools/call", {"name": params.name, "arguments": params.arguments or {}})
        except MCPError as error:  # a model reads a tool's error, and may never see the protocol's
            return types.CallToolResult(content=[types.TextContent(text=error.message)], is_error=True)
        return types.CallToolResult.model_validate(result)


async def _serve(client: Client, query: dict[str, str]) -> None:
    headers = client.headers | {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": _PROTOCOL}
    # Proxy variables are meant for the browser's traffic. A transport of its own ignores them, but not SSL_CERT_FILE.
    transport = httpx2.AsyncHTTPTransport()
    async with httpx2.AsyncClient(headers=headers, params=query, timeout=_TIMEOUT, transport=transport) as http:
        relay, about = Relay(client, http), {"name": "pilothouse", "version": version("pilothouse")}
        hello = await relay.ask("initialize", {"protocolVersion": _PROTOCOL, "capabilities": {}, "clientInfo": about})
        server: Server[Any] = Server(
            about["name"],
            version=about["version"],
            instructions=hello.get("instructions"),
            on_list_tools=relay.list_tools,
            on_call_tool=relay.call_tool,
        )
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())


def relay_stdio(client: Client, query: dict[str, str]) -> None:
    try:
        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(_serve(client, query))
    except MCPError as error:
        sys.exit(error.message)
