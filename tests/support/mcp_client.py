"""The official SDK's client."""

import contextlib
import uuid

from mcp import Client
from mcp.client.streamable_http import streamable_http_client


@contextlib.asynccontextmanager
async def connected(server, query="", **options):
    transport = streamable_http_client(f"{server.url}/mcp?session={uuid.uuid4().hex}{query}", http_client=server.http)
    async with Client(transport, **options) as client:
        yield client


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(f"browser_{tool}", arguments)
    assert result.is_error == fails, result
    return result.content[0].text
