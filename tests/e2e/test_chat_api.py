import asyncio
import base64
import io
import re

import pytest
from PIL import Image

from dashboard.api.handler import urlpatterns
from tests.support.model_server import Slow
from tests.support.pilot import act
from tests.support.waiting import until

DONE = act("done", output="Ordered.")


async def test_a_write_waits_for_one_approval(server, model, site, ordering):
    task, steps = ordering
    model.play(*steps, DONE)
    paused = await server.chat("needs_input", message=task)
    assert Image.open(io.BytesIO(base64.b64decode(paused["screenshot"]))).format == "JPEG"
    approval = await server.pending(paused["session_id"])
    assert (approval["id"], approval["request"]["fields"][0]["value"]) == (paused["approval_id"], "lamp")
    assert not site.writes

    decisions = [server.http.post(f"/v1/approvals/{approval['id']}", json={"decision": "approve"}) for _ in range(5)]
    assert sorted(each.status_code for each in await asyncio.gather(*decisions)) == [200, 409, 409, 409, 409]
    assert (await server.chat("completed", session_id=paused["session_id"]))["output"] == "Ordered."
    assert [write.body for write in site.writes] == [b"item=lamp"]
    trace = await server.trace(paused["session_id"])
    assert (trace["version"], trace["state"], len(trace["steps"])) == (1, "completed", 4)
    assert trace["approvals"][0]["decided_by"] == "API token"


async def test_a_message_denies_what_is_pending(server, model, site, ordering):
    task, steps = ordering
    model.play(*steps, DONE, DONE)
    paused = await server.chat("needs_input", message=task)
    await server.chat("completed", session_id=paused["session_id"], message="Yes, approve it")
    await server.decide(paused["approval_id"], "approve", 409)
    assert "Yes, approve it" in model.last_prompt
    assert not site.writes


async def test_delete_cancels_and_keeps_the_history(server, model, site, ordering):
    task, steps = ordering
    model.play(*steps)
    paused = await server.chat("needs_input", message=task)
    path = f"/v1/chat/{paused['session_id']}"
    assert (await server.call("GET", path))["waiting_for_human"]
    await server.call("DELETE", path)
    assert not (await server.call("GET", path))["active"]
    await server.decide(paused["approval_id"], "approve", 409)
    assert len((await server.trace(paused["session_id"]))["steps"]) >= 2
    assert not site.writes


async def test_after_a_timeout_the_same_message_only_waits(server, model):
    model.play(slow := Slow(DONE))
    timed_out = await server.chat("timeout", message="Take your time", timeout_seconds=0.2)
    again = {"session_id": timed_out["detail"]["session_id"], "message": "Take your time"}
    callers = [asyncio.create_task(server.http.post("/v1/chat", json=again)) for _ in range(2)]
    (turned_away,), (waiting,) = await asyncio.wait(callers, return_when=asyncio.FIRST_COMPLETED)
    assert (turned_away.result().status_code, turned_away.result().json()["detail"]) == (409, "Session already busy")
    slow.go_on.set()
    assert (await waiting).json()["output"] == "Ordered."
    assert len(model.requests) == 1


async def test_a_caller_that_disconnects_cancels_nothing(server, model):
    model.play(slow := Slow(DONE))
    session_id = (await server.sandbox()).id
    caller = asyncio.create_task(server.http.post("/v1/chat", json={"session_id": session_id, "message": "Go"}))
    await until(slow.reached.is_set)
    caller.cancel()
    slow.go_on.set()

    async def result():
        return (await server.http.post("/v1/chat", json={"session_id": session_id})).json().get("output")

    assert await until(result) == "Ordered."


async def test_images_go_in_and_data_and_files_come_out(server, model):
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
    image = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    model.play(act("screenshot", path="seen.png"), act("done", output="Here.", data="[1]", files=["seen.png"]))
    reply = await server.chat("completed", message="Look", images=[image], output_schema={"type": "array"})
    assert model.requests[0]["messages"][1]["content"][0]["image_url"]["url"] == image
    assert (reply["data"], reply["files"][0]["name"]) == ([1], "seen.png")
    await server.http.delete(f"/v1/sandboxes/{reply['session_id']}")  # the workspace goes, and the file stays
    assert (await server.http.get(reply["files"][0]["url"])).content.startswith(b"\x89PNG")


async def test_every_route_but_health_needs_a_token(server):
    assert (await server.http.get("/health", headers={"Authorization": ""})).json()["ok"]
    paths = {"/" + re.sub(r"<.*?>", "1", str(each.pattern)) for each in urlpatterns} - {"/", "/health"}
    assert len(paths) > 15
    for path in paths:
        statuses = {
            (await server.http.request(method, path, headers={"Authorization": "Bearer wrong"})).status_code
            for method in ("GET", "POST", "PUT", "DELETE")
        }
        assert statuses == {401, 405}, path


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{not json", 400, "JSON"),
        (b"[]", 400, "JSON object"),
        (b"{}", 400, "Give a message"),
        (b'{"message": ["x"]}', 400, "message"),
        (b'{"message": "x", "policy": "lax"}', 400, "policy"),
        (b'{"message": "x", "profile": "../x"}', 400, "profile"),
        (b'{"message": "x", "images": ["data:image/png;base64,AAAA"]}', 400, "not a picture"),
        (b'{"message": "x", "output_schema": {"type": 3}}', 400, "not a JSON schema"),
        (b'{"message": "x", "timeout_seconds": -1}', 400, "timeout_seconds"),
        (b'{"message": "\\ud800"}', 400, "message"),
        (b'{"message": "x", "blocked_sites": ["a\\ud800"]}', 400, "not a host"),
        (b'{"message": "x", "timeout_seconds": NaN}', 400, "not finite"),
        (b'{"message": "x", "session_id": "no\\u0000pe"}', 404, "no such session"),
        pytest.param(b'{"message": "%s"}' % (b"x" * 20_001), 413, "20000", id="too-long"),
    ],
)
async def test_bad_input_names_its_cause(server, body, status, cause):
    response = await server.http.post("/v1/chat", content=body)
    assert response.status_code == status, response.text
    assert cause in response.json()["error"]["message"] == response.json()["detail"]


async def test_a_secret_cannot_be_read_back(server):
    stored = await server.call("POST", "/v1/secrets", 201, name="api", value="quince-Tide-52", sites=["example.com"])
    assert stored == {"name": "api", "kind": "text", "sites": ["example.com"]}
    assert stored in (await server.call("GET", "/v1/secrets"))["items"]
    await server.call("DELETE", "/v1/secrets/api")
    await server.call("DELETE", "/v1/secrets/api", 404)
