"""Two servers and two workers, as one service."""

import asyncio
import json
import os
import re
import signal

import psycopg
import pytest
from playwright.async_api import expect
from prometheus_client.parser import text_string_to_metric_families

from tests.support.demo import run_demo_until_it_asks
from tests.support.mcp_client import call, connected, open_form, until_told
from tests.support.model_server import Slow
from tests.support.pilot import act
from tests.support.server import Sandbox
from tests.support.site import Answer
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("cluster")
DONE = act("done", output="Done.")


async def test_a_task_given_to_one_server_is_watched_and_approved_on_the_other(cluster, model, site, ordering):
    (one, other), (task, steps) = cluster.servers, ordering
    await one.call("POST", "/v1/secrets", 201, name="word", value="plum-Orbit-7731", sites=["127.0.0.1"])
    model.play(*steps, DONE)
    paused = await one.chat("needs_input", message=f"{task} Never say plum-Orbit-7731.")
    session_id = paused["session_id"]
    assert paused["screenshot"]  # a worker took it, and a server read it
    async with other.socket(f"/ws/agent?session_id={session_id}") as socket:
        await other.decide(paused["approval_id"], "approve")
        seen = [json.loads(await socket.recv())]
        while seen[-1].get("state") != "completed":
            seen.append(json.loads(await socket.recv()))
    assert [event["seq"] for event in seen] == list(range(1, len(seen) + 1))
    assert [write.body for write in site.writes] == [b"item=lamp"]
    assert "plum-Orbit" not in json.dumps(seen)

    lines = [json.loads(line) for line in cluster.worker_of(session_id).log.read_text().splitlines() if line[0] == "{"]
    logged = [(line["event"], line.get("status")) for line in lines if line.get("session_id") == session_id]
    assert logged[1:4] == [("approval", "pending"), ("write", None), ("write_answer", 200)]
    done = await other.cli("exec", "get url", BROWSER_AGENT_API_TOKEN="", BROWSER_AGENT_DATA_DIR=str(one.folder))
    assert done.stdout.strip() == "about:blank", done.stderr


async def test_frames_come_and_input_goes_in_order_through_any_server(cluster, site):
    one, other = cluster.servers
    sandbox = await one.sandbox(policy="open")
    async with other.socket(f"/ws/sessions/{sandbox.id}/view") as view:
        await view.send(json.dumps({"type": "control", "take": True}))  # before any worker has the session
        while not (isinstance(message := await view.recv(), str) and json.loads(message).get("mine")):
            pass
        await view.send(json.dumps({"type": "control", "take": False}))
    page = "<script>hits = []; onmousedown = event => hits.push(event.clientX)</script><p>Hello"
    await sandbox(f"open {site.page(page)}")
    async with other.socket(f"/ws/sessions/{sandbox.id}/view") as view:
        while not isinstance(frame := await view.recv(), bytes):
            pass
        assert frame[4 + int.from_bytes(frame[:4], "big") :].startswith((b"\xff\xd8", b"\x89PNG", b"RIFF"))
        await view.send(json.dumps({"type": "control", "take": True}))
        for x in range(10, 50):
            for event in ("down", "up"):
                await view.send(json.dumps({"type": "mouse", "event": event, "x": x, "y": 200, "button": "left"}))
        await view.send(json.dumps({"type": "control", "take": False}))
        await until(
            lambda: cluster.postgres.query("SELECT 1 FROM dashboard_step WHERE session_id = %s OFFSET 2", sandbox.id)
        )
    assert json.loads(await sandbox("eval hits")) == list(range(10, 50))


async def test_files_reach_every_process_and_outlast_the_worker_that_had_them(cluster, site):
    one, other = cluster.servers
    site.pages["/report.csv"] = Answer("a,b", headers={"Content-Disposition": "attachment"})
    url = site.page("<input type=file><a href=/report.csv>Report</a>")
    sandbox = await one.sandbox(policy="open")

    async def put(server, path, content, expect=200):
        await server.call("PUT", f"{sandbox.path}/filesystem/files", expect, path=path, content=content)

    async def download(server, path):
        return await server.http.get(f"{sandbox.path}/filesystem/download", params={"path": path})

    read = "eval document.querySelector('input').files[0].text()"
    await put(one, "in/отчёт.txt", "first")
    assert await sandbox(f"open {url}", "upload input in/отчёт.txt", read) == "first"
    await put(other, "/workspace/in/отчёт.txt", "second")
    assert await sandbox("reload", "upload input in/отчёт.txt", read) == "second"
    await sandbox("click a", "screenshot shot.png")
    assert (await download(other, "downloads/report.csv")).text == "a,b"
    assert (await download(other, "shot.png")).content.startswith(b"\x89PNG")
    for path, status in {"in": 409, "shot.png/x": 409, "../x": 400, "/etc/x": 400}.items():
        await put(other, path, "x", status)
    assert (await download(one, "nothing")).status_code == 404

    worker = cluster.worker_of(sandbox.id)
    await one.call("DELETE", f"/v1/chat/{sandbox.id}")
    # Unlike `rglob`, `walk` bears with a folder that is deleted under it.
    await until(lambda: not any("report.csv" in files for _, _, files in os.walk(worker.folder)))
    assert await sandbox(f"open {url}", "upload input downloads/report.csv", read) == "a,b"
    await other.call("DELETE", sandbox.path)
    assert not cluster.postgres.query(
        "SELECT 1 FROM dashboard_storedfile WHERE name LIKE %s", f"workspaces/{sandbox.id}%"
    )


async def test_an_mcp_call_is_waited_for_through_the_other_server_and_ends_with_its_worker(cluster, site):
    one, other = cluster.servers
    async with connected(one, "&wait=0", "moving") as hasty, connected(other, "", "moving") as patient:
        session_id, button = await open_form(other, site, patient)
        await call(hasty, "click", ref=button, fails=True)
        approval = await one.pending(session_id)
        assert approval["id"] in await call(patient, "go_back", fails=True)
        await one.decide(approval["id"], "approve")
        await call(patient, "get_result")

        _, button = await open_form(other, site, patient)
        await call(hasty, "click", ref=button, fails=True)
        await one.pending(session_id)
        await cluster.worker_of(session_id).stop(signal.SIGKILL)
        await until_told(patient, "lost its worker. It is not run again. No write was sent.")
        await call(patient, "get_tabs")
    assert len(site.writes) == 1


async def test_a_skill_learned_through_one_server_runs_over_mcp_through_the_other(cluster, site):
    one, other = cluster.servers
    url = site.page("<form method=post action=/effect><input name=item aria-label=Item><button>Next</button></form>")
    sandbox, commands = await one.sandbox(policy="open"), [f"open {url}", "fill input lamp", "click button"]
    learned = await one.call("POST", f"{sandbox.path}/browser/exec_batch", commands=commands, learn=True)
    await one.call("POST", "/v1/skills", 201, key="order", execution_id=learned["execution_id"])
    await one.call("POST", "/v1/skills/order/releases", 201, version=1)
    assert (await other.call("POST", f"{sandbox.path}/browser/skills/order/run", params={"item": "desk"}))["success"]
    async with connected(other, "&policy=open") as client:
        session_id = (await call(client, "show")).rpartition("/sessions/")[2]
        await Sandbox(other, session_id)(f"open {url}")  # which names the private address
        await call(client, "run_skill", key="order", params=[{"name": "item", "value": "chair"}])
    assert [write.body for write in site.writes] == [b"item=lamp", b"item=desk", b"item=chair"]
    await one.call("DELETE", "/v1/skills/order")


async def test_the_browser_reaches_no_server_of_the_cluster(cluster):
    sandbox = await cluster.servers[0].sandbox(policy="open")
    for part in (*cluster.servers, cluster.postgres, cluster.redis):
        for host in ("127.0.0.1", "localhost"):
            result = await sandbox.run(f"open http://{host}:{part.port}/health")
            assert (result["exit_code"], "Pilothouse itself" in result["stderr"]) == (3, True), result


async def test_beyond_capacity_sessions_queue_and_the_load_shows(cluster, model, sign_in):
    one, other = cluster.servers
    replies = [Slow(DONE) for _ in range(4)]
    model.play(*replies, DONE)
    ids = [(await one.chat("timeout", message=f"Task {n}", timeout_seconds=0.05))["session_id"] for n in range(6)]
    await until(lambda: all(reply.reached.is_set() for reply in replies), 40)
    assert sorted(cluster.workers.index(cluster.worker_of(each)) for each in ids[:4]) == [0, 0, 1, 1]

    async def places():
        return [(await other.trace(each))["reason"] for each in ids[4:]] == [
            f"Number {n} in the queue." for n in (1, 2)
        ]

    await until(places)
    families = text_string_to_metric_families((await other.http.get("/metrics")).text)
    samples = [(each.name, each.labels.get("node"), each.value) for family in families for each in family.samples]
    assert ("pilothouse_queue_length", None, 2) in samples
    for worker in cluster.workers:
        assert ("pilothouse_worker_sessions", worker.name, 2) in samples
        assert ("process_resident_memory_bytes", worker.name) in [sample[:2] for sample in samples]
    page = await sign_in(one)
    await page.goto(f"{other.url}/settings/workers")  # the same cookie holds on the other server
    for worker in cluster.workers:
        await expect(page.get_by_role("row", name=worker.name)).to_contain_text("2 of 2")
    await expect(page.locator("#queue")).to_contain_text("Task 5")

    await other.call("DELETE", f"/v1/chat/{ids[4]}")
    replies[0].go_on.set()
    await one.chat("completed", session_id=ids[5])
    assert len(model.requests) == 5
    for reply in replies:
        reply.go_on.set()


async def test_a_worker_drains_on_sigterm(cluster, model, site):
    one, other = cluster.servers
    model.play(reply := Slow(DONE))
    session_id = (await one.chat("timeout", message="Take your time.", timeout_seconds=0.05))["session_id"]
    await until(reply.reached.is_set)
    leaving = cluster.worker_of(session_id)
    while cluster.worker_of((idle := await one.sandbox(policy="open"), await idle("get url"))[0].id) is not leaving:
        pass  # the other worker has room for two
    url = site.page("<p>Hi")
    await idle(f"open {url}", "cookies set kept yes")

    leaving.process.send_signal(signal.SIGTERM)
    await until(lambda: cluster.worker_of(idle.id) is None)
    assert await Sandbox(other, idle.id)("get url") == url
    assert site.requests[-1].headers["Cookie"] == "kept=yes"
    assert cluster.worker_of(idle.id) is not leaving

    def beats_after_the_timeout():
        since = re.search(r'"Draining.*"time": "(.*?)"', leaving.log.read_text())[1]
        return cluster.postgres.query("SELECT now() > %s::timestamptz + interval '8 seconds'", since) == [(True,)]

    await until(beats_after_the_timeout)  # a worker that drains is not taken for dead
    assert leaving.running
    reply.go_on.set()
    await other.chat("completed", session_id=session_id)
    await until(lambda: not leaving.running)
    assert leaving.process.returncode == 0


async def test_the_demo_runs_on_a_worker(cluster, sign_in):
    page = await sign_in(cluster.servers[1])
    card, orders = await run_demo_until_it_asks(page)
    await card.get_by_role("button", name="Approve").click()
    await expect(page.locator(".answer")).to_contain_text("order 1001")
    assert len(await orders()) == 1


async def test_a_process_that_cannot_join_says_why(cluster):
    server, key = cluster.servers[0], "BROWSER_AGENT_SECRET_KEY"
    cases = {
        f"{key}: it is not the key": {key: "x" * 40},
        'DATABASE_URL: connection failed.*"absent" does not exist': {
            "DATABASE_URL": cluster.postgres.url[:-8] + "absent"
        },
        "REDIS_URL: DB index is out of range": {"REDIS_URL": f"{cluster.redis.url}/99"},
    }
    results = await asyncio.gather(*(server.cli("worker", **env) for env in cases.values()))
    for complaint, done in zip(cases, results, strict=True):
        assert done.returncode == 1
        assert re.match(f"Pilothouse cannot start. {complaint}", done.stderr), done.stderr


async def test_a_schedule_fires_once_on_two_servers_and_its_run_gives_the_browser_back(cluster, model, site):
    (one, other), query = cluster.servers, cluster.postgres.query
    model.play(act("navigate", url=site.page("<p>Stock")), DONE)
    made = await one.call("POST", "/v1/schedules", 201, cron="0 7 29 2 *", message=f"Look at {site.url}.")
    path = f"/v1/schedules/{made['id']}"
    query("UPDATE dashboard_schedule SET next_at = now() + interval '2 seconds'")
    with psycopg.connect(cluster.postgres.url) as holder:  # so that both servers find it due before either claims it
        holder.execute("UPDATE dashboard_schedule SET title = title")
        both_wait = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' OFFSET 1"
        await until(lambda: query(both_wait) or query("SELECT 1 FROM dashboard_schedulerun"), 20)

    async def runs():
        return (await other.call("GET", f"{path}/runs"))["items"]

    session_id = (await until(runs, 30))[0]["session_id"]
    await one.reaches(session_id, "completed")
    await until(lambda: not cluster.worker_of(session_id), 20)
    assert [(run["session_id"], run["state"]) for run in await runs()] == [(session_id, "completed")]
    assert (await other.call("PATCH", path, paused=True))["next_at"] is None
    await other.call("DELETE", path)
