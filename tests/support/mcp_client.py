"""The official SDK's client."""

import contextlib
import uuid

from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.pilot import find_ref
from tests.support.server import Sandbox
from tests.support.waiting import until

FORM = "<form method=post action=/effect><input name=item aria-label=Item><button>Next</button></form>"


@contextlib.asynccontextmanager
async def connected(server, query="", session=None, **options):
    url = f"{server.url}/mcp?session={session or uuid.uuid4().hex}{query}"
    transport = streamable_http_client(url, http_client=server.http)
    async with Client(transport, **options) as client:
        yield client


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(f"browser_{tool}", arguments)
    assert result.is_error == fails, result
    return result.content[0].text


async def session_of(client):
    return (await call(client, "show")).rpartition("/sessions/")[2]


async def open_form(server, site, client):
    """Returns the session's id, and the ref of the button that sends the form."""
    session_id = await session_of(client)
    await Sandbox(server, session_id)(f"open {site.page(FORM)}")  # a command names the private address
    return session_id, find_ref(await call(client, "snapshot"), "Next")


async def until_told(client, words):
    """Asks for the result until the answer is an error with those words."""

    async def told():
        return words in (text := await call(client, "get_result", fails=True)) and text

    return await until(told, 40)
