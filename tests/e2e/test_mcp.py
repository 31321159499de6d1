"""Through the official SDK's client."""

import asyncio

import pytest

from tests.support.mcp_client import call, connected
from tests.support.pilot import find_ref

FORM = "<form method=post action=/effect><input name=item aria-label=Item><button>Next</button></form>"
PROMISED = "navigate show click input scroll select toggle date_input file_upload screenshot snapshot context_summary"
PROMISED += " download_list network_log debug_dump"


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}], ids=["current", "legacy"])
async def test_an_outside_agent_is_gated_and_traced(server, site, options):
    async with connected(server, **options) as client:
        tools = {tool.name for tool in (await client.list_tools()).tools}
        assert {f"browser_{name}" for name in PROMISED.split()} <= tools
        assert not {"browser_eval", "browser_done"} & tools
        session_id = (await call(client, "show")).rpartition("/sessions/")[2]

        url = site.page(FORM)
        assert "private address" in await call(client, "navigate", url=url, fails=True)
        await server.call("POST", f"/v1/sandboxes/{session_id}/browser/exec", cmd=f"open {site.url}")
        page = await call(client, "navigate", url=url)
        assert page.startswith("<untrusted-")
        await call(client, "input", ref=find_ref(page, "Item"), text="lamp")
        clicking = asyncio.create_task(call(client, "click", ref=find_ref(page, "Next")))
        approval = await server.pending(session_id)
        assert not site.writes
        await server.decide(approval["id"], "approve")
        await clicking
        assert (await client.call_tool("browser_screenshot", {})).content[1].mime_type == "image/jpeg"
    assert [write.body for write in site.writes] == [b"item=lamp"]
    assert [step["source"] for step in (await server.trace(session_id))["steps"]].count("mcp") == 5


async def test_bad_calls_say_why(server):
    async with connected(server) as client:
        assert "url: Field required" in await call(client, "navigate", fails=True)
        assert "no tool" in await call(client, "eval", source="1", fails=True)
    async with connected(server, "&policy=lax") as client:
        assert "policy" in await call(client, "show", fails=True)


async def test_it_needs_a_token(server):
    assert (await server.http.post("/mcp", json={}, headers={"Authorization": "Bearer wrong"})).status_code == 401
