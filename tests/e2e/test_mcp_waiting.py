"""MCP calls that outlast their client's patience. `hasty` is answered at once, and `patient` shares its browser."""

import asyncio
import contextlib
import json
import uuid

import pytest

from tests.support.mcp_client import call, connected, open_form, session_of, until_told
from tests.support.server import Sandbox, Server
from tests.support.waiting import until


@pytest.fixture
def name():
    return uuid.uuid4().hex


@contextlib.asynccontextmanager
async def clients(server, name):
    async with connected(server, "&wait=0", name) as hasty, connected(server, "", name) as patient:
        yield hasty, patient


@contextlib.asynccontextmanager
async def controls_taken(server, session_id):
    async with server.socket(f"/ws/sessions/{session_id}/view") as view:
        await view.send(json.dumps({"type": "control", "take": True}))
        while not (isinstance(message := await view.recv(), str) and json.loads(message).get("operator")):
            pass
        yield
        await view.send(json.dumps({"type": "control", "take": False}))


async def finished(server, session_id, tool):
    async def listed():
        items = (await server.call("GET", f"/v1/sandboxes/{session_id}/history"))["items"]
        return any(each["kind"] == "mcp" and each["commands"] == [tool] for each in items)

    await until(listed, 40)


@pytest.mark.parametrize("decision", ["approve", "deny"])
async def test_a_call_that_waits_for_approval_says_so_and_is_waited_for_again(server, site, name, decision):
    async with clients(server, name) as (hasty, patient):
        session_id, button = await open_form(server, site, patient)
        assert (await call(hasty, "click", ref=button, fails=True)).startswith("Not finished.")
        approval = await server.pending(session_id)
        waits, refusal = await call(hasty, "get_result", fails=True), await call(patient, "go_back", fails=True)
        for words in ("Nothing has been sent yet", "may still be sent", "Do not repeat", f"/{approval['id']}/card"):
            assert words in waits
            assert words in refusal
        assert refusal.startswith("This action was not run")
        assert await session_of(patient) == session_id
        await call(patient, "list_skills")
        assert not site.writes

        waiting = asyncio.create_task(call(patient, "get_result", fails=decision == "deny"))
        await server.decide(approval["id"], decision)
        assert ("Denied by" in await waiting) == (decision == "deny")
        assert "No call is unfinished" in await call(patient, "get_result", fails=True)
        await call(patient, "snapshot")
    assert len(site.writes) == (decision == "approve")
    assert "Go back" not in [step["summary"] for step in (await server.trace(session_id))["steps"]]


async def test_a_card_that_expires_is_the_calls_result(tmp_path, site, name):
    brief = Server(tmp_path / "data", BROWSER_AGENT_APPROVAL_TIMEOUT_SECONDS="0.5")
    async with brief as server, clients(server, name) as (hasty, patient):
        _, button = await open_form(server, site, patient)
        await call(hasty, "click", ref=button, fails=True)
        await until_told(patient, "Nobody decided in time")
    assert not site.writes


async def test_a_write_whose_client_left_is_reported_instead_of_repeated(server, site, name):
    async with clients(server, name) as (hasty, patient):
        session_id, button = await open_form(server, site, patient)
        clicking = asyncio.create_task(call(patient, "click", ref=button))
        approval = await server.pending(session_id)
        assert "waits for the user's approval" in await call(patient, "go_back", fails=True)
        clicking.cancel()
        await asyncio.wait([clicking])
        await until_told(hasty, "waits for the user's approval")
    await server.decide(approval["id"], "approve")
    await finished(server, session_id, "click")
    async with connected(server, "", name) as client:
        assert "earlier browser_click, which succeeded" in await call(client, "click", ref=button, fails=True)
        await call(client, "snapshot")
    assert len(site.writes) == 1


async def test_a_result_that_came_between_two_calls_is_whole(server, site, name):
    async with clients(server, name) as (hasty, patient):
        session_id, _ = await open_form(server, site, patient)
        async with controls_taken(server, session_id):
            await call(hasty, "screenshot", fails=True)
            await until_told(hasty, "a person has the controls")
        await finished(server, session_id, "screenshot")
        result = await hasty.call_tool("browser_get_result", {})
    assert (result.is_error, result.content[1].mime_type) == (False, "image/jpeg")


async def test_a_slow_page_is_not_called_an_approval(server, site, name):
    async with clients(server, name) as (hasty, patient):
        await open_form(server, site, patient)
        await call(hasty, "navigate", url=f"{site.url}/hang", fails=True)
        assert "approv" not in await until_told(hasty, "browser_navigate is still running")
        site.release.set()
        assert "/hang" in await call(patient, "get_result")


@pytest.mark.parametrize("how", ["closes", "cancels"])
async def test_a_call_whose_client_has_gone_does_not_start(server, site, name, how):
    async with clients(server, name) as (hasty, patient):
        session_id, _ = await open_form(server, site, patient)
        path, params = f"/mcp?session={name}", {"name": "browser_navigate", "arguments": {"url": f"{site.url}/late"}}
        async with controls_taken(server, session_id):
            request = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params}
            calling = asyncio.create_task(server.http.post(path, json=request))
            await until_told(hasty, "browser_navigate has not started: a person")
            if how == "closes":
                calling.cancel()
                await until_told(hasty, "No call is unfinished")
            else:
                cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}
                await server.http.post(path, json=cancel)
                assert "It was not started" in (await calling).text
        await call(patient, "snapshot")
    assert "/late" not in [request.path for request in site.requests]


async def test_calls_sent_together_take_turns_and_an_abandoned_one_is_dropped(server, site, name):
    async with clients(server, name) as (hasty, patient):
        session_id, _ = await open_form(server, site, patient)
        first = asyncio.create_task(call(patient, "navigate", url=f"{site.url}/hang"))
        await until(lambda: site.requests[-1].path == "/hang", 40)
        abandoned = asyncio.create_task(call(patient, "navigate", url=f"{site.url}/abandoned"))
        last = asyncio.create_task(call(patient, "navigate", url=f"{site.url}/last"))
        assert "still waiting behind an earlier call" in await call(hasty, "go_back", fails=True)
        abandoned.cancel()
        await asyncio.wait([abandoned])
        await session_of(patient)  # by its answer, the server has seen the connection close
        site.release.set()
        await asyncio.gather(first, last)
        assert await Sandbox(server, session_id)("get url") == f"{site.url}/last"
    assert "/abandoned" not in [request.path for request in site.requests]
