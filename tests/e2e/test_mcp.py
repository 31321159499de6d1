"""Through the official SDK's client."""

import asyncio
import json

import pytest
from mcp import Client, StdioServerParameters

from tests.support.mcp_client import FORM, call, connected, open_form, session_of
from tests.support.pilot import find_ref
from tests.support.server import PILOTHOUSE, free_port

PROMISED = "navigate show click input scroll select toggle date_input file_upload screenshot snapshot context_summary"
PROMISED += " download_list network_log debug_dump"


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}], ids=["current", "legacy"])
async def test_an_outside_agent_is_gated_and_traced(server, site, options):
    async with connected(server, **options) as client:
        tools = {tool.name for tool in (await client.list_tools()).tools}
        assert {f"browser_{name}" for name in PROMISED.split()} <= tools
        assert not {"browser_eval", "browser_done"} & tools
        session_id = await session_of(client)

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
    async with connected(server, "&wait=60") as client:
        assert "wait: Input should be less than or equal to 42" in await call(client, "show", fails=True)


async def test_it_needs_a_token(server):
    assert (await server.http.post("/mcp", json={}, headers={"Authorization": "Bearer wrong"})).status_code == 401


async def test_only_its_own_origin_passes(server):
    own, listing = server.url, {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    for headers, status in [
        ({}, 200),
        ({"Origin": own}, 200),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": ""}, 403),
        ({"Origin": f"{own}0"}, 403),
        ({"Origin": "http://other.example", "Host": "other.example"}, 403),
    ]:
        assert (await server.http.post("/mcp", json=listing, headers=headers)).status_code == status, headers


async def test_each_tool_says_what_it_may_change(server):
    async with connected(server) as client:
        hints = {tool.name.removeprefix("browser_"): tool.annotations for tool in (await client.list_tools()).tools}
    reading = "show get_result list_skills snapshot read_file context_summary debug_dump get_tabs network_log"
    more = "download_list read_field wait"
    assert {name for name in hints if hints[name].read_only_hint} == {*reading.split(), *more.split()}
    assert all(each.destructive_hint is not each.read_only_hint and each.title for each in hints.values())
    assert {name for name in hints if not hints[name].open_world_hint} == {"show", "list_skills"}


async def test_released_skills_are_listed_with_their_parameters(server):
    parameters = [{"name": "item", "label": "What to buy"}, {"name": "count", "default": "1"}]
    definition = {"description": "Buys it.", "parameters": parameters, "steps": [{"action": {"tool": "go_back"}}]}
    for key in ("mcp-released", "mcp-draft"):
        await server.call("POST", "/v1/skills", 201, key=key, definition=definition)
    await server.call("POST", "/v1/skills/mcp-released/releases", 201, version=1)
    async with connected(server) as client:
        listed = {each["key"]: each for each in map(json.loads, (await call(client, "list_skills")).splitlines())}
    for key in ("mcp-released", "mcp-draft"):
        assert (await server.http.delete(f"/v1/skills/{key}")).is_success
    assert "mcp-draft" not in listed
    assert listed["mcp-released"] == {
        "key": "mcp-released",
        "description": "Buys it.",
        "parameters": [parameters[0] | {"required": True}, parameters[1] | {"required": False}],
    }


async def test_the_stdio_program_relays_to_the_same_browser(server, site):
    arguments = [*PILOTHOUSE[1:], "mcp", "--url", server.url, "--session", "stdio", "--policy", "open"]
    program = StdioServerParameters(command=PILOTHOUSE[0], args=arguments, env=server.env, cwd=server.folder.parent)
    async with Client(program) as client, connected(server, "&policy=open", session="stdio") as direct:
        assert (await client.list_tools()).tools == (await direct.list_tools()).tools
        assert client.instructions == direct.instructions
        session_id, button = await open_form(server, site, client)
        assert session_id == await session_of(direct)
        await call(client, "click", ref=button)
        assert "url: Field required" in await call(client, "navigate", fails=True)
        assert (await client.call_tool("browser_screenshot", {})).content[1].mime_type == "image/jpeg"
    assert len(site.writes) == 1


async def test_the_stdio_program_says_why_it_cannot_relay(server):
    wrong = await server.cli("mcp", "--url", server.url, BROWSER_AGENT_API_TOKEN="wrong")
    absent = await server.cli("mcp", "--url", f"http://127.0.0.1:{free_port()}")
    for ended, cause in ((wrong, "does not accept the token"), (absent, "No server answers")):
        assert (ended.returncode, ended.stdout) == (1, "")
        assert cause in ended.stderr
        assert "Traceback" not in ended.stderr
