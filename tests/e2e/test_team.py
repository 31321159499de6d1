"""People and tokens against the real server."""

import asyncio
import json

import pytest
from openai import OpenAI

from tests.support.pilot import act
from tests.support.site import Answer
from tests.support.team import Team, close_code, shown_once
from tests.support.waiting import until

MCP = {"Accept": "application/json, text/event-stream"}


@pytest.fixture(scope="module")
async def team(shared_server):
    async with Team(shared_server) as team:
        yield team


async def next_of(socket, kind, **wanted):
    while True:
        message = await asyncio.wait_for(socket.recv(), 30)
        if isinstance(message, str) and (wanted | {"type": kind}).items() <= json.loads(message).items():
            return json.loads(message)


def tool_call(name, **arguments):
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}


async def test_removing_a_person_closes_their_sockets_and_frees_the_controls(server, team):
    sandbox, leaver = await server.sandbox(), await team.join("leaver", "operator")
    view = f"/ws/sessions/{sandbox.id}/view"
    async with (
        leaver.socket(view) as holding,
        leaver.socket(f"/ws/agent?session_id={sandbox.id}") as events,
        leaver.socket("/ws/attention") as attention,
        team.admin.socket(view) as staying,
    ):
        await holding.send(json.dumps({"type": "control", "take": True}))
        await next_of(staying, "status", operator="leaver")
        await team.remove("leaver")
        assert [await close_code(each) for each in (holding, events, attention)] == [4401] * 3
        await next_of(staying, "status", operator=None)

    async def handed_back():
        return "Handed the controls back" in (await team.admin.open(f"/audit?session={sandbox.id}&actor=leaver")).text

    await until(handed_back)


async def test_a_profile_keeps_its_logins_from_others(server, team, site):
    sandbox, reviewer = await server.sandbox(profile="kept"), await team.token("reviewer", "approve")
    await sandbox(f"open {site.page('<p>Hi')}")
    ref = (await sandbox.run("cookies set id plum-7731", include_trace=True))["trace_ref"]
    for path in (f"{sandbox.path}/browser/traces/{ref}", f"{sandbox.path}/history"):
        assert "plum-7731" in (await server.http.get(path)).text
        assert ref in (shown := (await server.http.get(path, headers=reviewer)).text)
        assert "plum-7731" not in shown

    async with team.admin.socket(f"/ws/sessions/{sandbox.id}/view") as view:
        await view.send(json.dumps({"type": "control", "take": True}))
        await next_of(view, "status", mine=True)
        limit = await team.admin.path_beside("/settings/profiles", "kept", "limit")
        assert (await team.admin.post(limit, ceiling="read-only")).is_success
        await next_of(view, "status", operator=None)
    await server.call("DELETE", sandbox.path)


async def test_a_new_role_and_signing_out_close_sockets_too(team):
    person = await team.join("mover", "operator")
    async with person.socket("/ws/agent") as socket:
        await team.admin.post(await team.admin.path_beside("/settings/people", "mover", "role"), role="viewer")
        assert await close_code(socket) == 4401
    async with person.socket("/ws/agent") as socket:
        await socket.send(json.dumps({"type": "task", "text": "Go"}))
        assert (await next_of(socket, "error"))["message"] == "Viewers only watch."
        await person.post("/sign-out")
        assert await close_code(socket) == 4401


async def test_revoking_a_token_ends_its_socket_and_its_waiting_calls(server, team, site):
    headers, others = await team.token("leaked", "run", "approve"), await server.sandbox()
    hanging = tool_call("browser_navigate", url=f"{site.url}/hang")
    command, mcp = calls = [
        asyncio.create_task(server.http.post(path, json=body, headers=headers | MCP))
        for path, body in (
            (f"{others.path}/browser/exec", {"cmd": f"open {site.url}/hang?command"}),
            (f"/mcp?write_origin={site.url}", hanging),
        )
    ]
    await until(lambda: len(site.requests) == 2, 40)
    async with server.socket(f"/ws/agent?session_id={others.id}", headers) as socket:
        await team.revoke("leaked")
        assert await close_code(socket) == 4401
    await asyncio.gather(*calls)
    assert command.result().status_code == 401
    # Its own session is stopped as well, and that may answer the call first.
    assert mcp.result().status_code == 401 or "Stopped" in mcp.result().json()["result"]["content"][0]["text"]
    assert (await server.http.post("/mcp", json=hanging, headers=headers | MCP)).status_code == 401
    await server.call("DELETE", others.path)


async def test_a_run_token_works_within_its_limits(server, team, site):
    headers, others = await team.token("agent", "run", ceiling="guarded"), await server.sandbox()
    await server.call("POST", "/v1/secrets", 201, name="theirs", value="plum-Orbit-7731", sites=["127.0.0.1"])

    async def call(method, path, **body):
        return await server.http.request(method, path, json=body or None, headers=headers)

    async def run(command):
        return (await call("POST", "/exec", cmd=command)).json()

    assert (await call("POST", "/v1/sandboxes", policy="open")).status_code == 403
    assert (await call("POST", "/v1/chat", message="Go", policy="open")).status_code == 403
    assert (await call("POST", "/v1/chat", message="Go", session_id=others.id)).status_code == 404
    looser = await server.http.post("/mcp?policy=open", json=tool_call("browser_show"), headers=headers | MCP)
    assert "The limit is guarded" in looser.json()["result"]["content"][0]["text"]

    page = site.page("<p>plum-Orbit-7731</p><form method=post action=/effect><input><button>Next</button></form>")
    own = (await run(f"open {page}"))["session_id"]
    assert (await run("get text p"))["stdout"] == "{{secret:not-shared}}"
    assert "There is no secret" in (await run("fill input {{secret:theirs}}"))["stderr"]
    assert (await run(f"connect {site.server_port}"))["exit_code"] == 3

    clicking = asyncio.create_task(run("click button"))
    approval = await server.pending(own)
    assert [each["id"] for each in (await call("GET", "/v1/approvals")).json()["items"]] == [approval["id"]]
    assert (await call("POST", f"/v1/approvals/{approval['id']}", decision="approve")).status_code == 403
    stranger = await team.token("stranger", "run")
    assert (await server.http.get(f"/v1/approvals?session_id={own}", headers=stranger)).json()["items"] == []
    assert not site.writes
    await team.admin.post(f"/approvals/{approval['id']}", decision="approve")
    assert (await clicking)["success"]

    async def audited():
        return f'"write","admin","POST {site.url}/effect","200"' in (await team.admin.open("/audit.csv")).text

    await until(audited)
    await server.call("DELETE", "/v1/secrets/theirs")


async def test_the_webhook_is_signed_and_tried_again_and_hears_of_no_private_session(server, team, model, site):
    answers = iter([Answer("", 503)])
    site.pages["/hook"] = lambda _: next(answers, "ok")
    secret = shown_once(await team.admin.post("/settings/webhook/save", url=f"{site.url}/hook"))
    await server.sandbox(profile="unannounced")
    privacy = await team.admin.path_beside("/settings/profiles", "unannounced", "privacy")
    assert (await team.admin.post(privacy, private="true")).is_success
    model.play(act("done", output="Paid."), act("ask_user", question="Which colour?"), act("done", output="Ordered."))
    await server.chat("completed", message="Pay in private.", profile="unannounced")
    session_id = (await server.chat("needs_input", message="Order a lamp."))["session_id"]
    await server.chat("completed", session_id=session_id, message="Red.")
    first, *_ = received = await until(lambda: len(site.writes) >= 3 and site.writes)
    await team.admin.post("/settings/webhook/remove")

    with OpenAI(api_key="unused") as independent:  # its SDK checks the same standard
        for request in received:
            independent.webhooks.verify_signature(request.body, request.headers, secret=secret)
    told = [json.loads(each.body) for each in received]
    assert sorted(each["type"] for each in told) == ["session.finished", "session.needs_input", "session.needs_input"]
    assert {each["data"]["session_id"] for each in told} == {session_id}
    assert [each.headers["webhook-id"] for each in received].count(first.headers["webhook-id"]) == 2
