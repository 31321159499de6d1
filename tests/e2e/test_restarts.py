"""What is left when the server dies, is shut down or is replaced."""

import asyncio
import base64
import hashlib
import signal
import sqlite3
from contextlib import closing

import pytest
from cryptography.fernet import Fernet

from tests.support import processes
from tests.support.allowances import RESTOCK
from tests.support.browsers import FULL_BROWSER
from tests.support.pilot import act
from tests.support.server import Server
from tests.support.waiting import until

DONE = act("done", output="Done.")


def database(server):
    return closing(sqlite3.connect(server.folder / "pilothouse.sqlite3", isolation_level=None))


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT], ids=lambda how: how.name)
async def test_nothing_held_is_sent_and_the_run_can_resume(tmp_path, model, site, ordering, how):
    task, steps = ordering
    model.play(act("save_memory", key="colour", value="ochre"), *steps, DONE)
    server = Server(tmp_path / "data", model, **FULL_BROWSER)
    server.forks = False  # a fork ends without the interpreter's own shutdown
    async with server:
        paused = await server.chat("needs_input", message=task)
        session_id = paused["session_id"]
        family = processes.family(server.process.pid)
        await server.stop(how)
        await until(lambda: not processes.any_alive(family), 60)
        assert "Traceback" not in server.log.read_text()
        assert not site.writes

        await server.start()
        assert "was interrupted" in (await server.decide(paused["approval_id"], "approve", 409))["detail"]
        trace = await server.trace(session_id)
        assert (trace["state"], trace["steps"][2]["thought"]) == ("interrupted", "Thinking about type_text.")
        await server.chat("completed", session_id=session_id, message="Go on")
        assert "colour: ochre" in model.last_prompt
    assert not site.writes


async def test_an_owner_that_was_replaced_releases_nothing(server, model, site, ordering):
    task, steps = ordering
    model.play(*steps)
    paused = await server.chat("needs_input", message=task)
    with database(server) as connection:
        connection.execute("update dashboard_session set epoch = epoch + 1 where id = ?", [paused["session_id"]])
    await server.decide(paused["approval_id"], "approve")
    trace = await server.reaches(paused["session_id"], "interrupted")
    assert trace["approvals"][0]["status"] == "void"
    assert not site.writes


async def test_an_approval_that_expires_parks_the_run(tmp_path, model, site, ordering):
    task, steps = ordering
    model.play(*steps, DONE)
    async with Server(tmp_path / "data", model, BROWSER_AGENT_APPROVAL_TIMEOUT_SECONDS="1") as server:
        session_id = (await server.chat("needs_input", message=task))["session_id"]
        assert (await server.reaches(session_id, "paused"))["approvals"][0]["status"] == "expired"
        await server.tell(session_id, "resume")
        await server.reaches(session_id, "completed")
    assert not site.writes


async def test_an_encrypted_login_and_what_an_allowance_has_spent_outlive_a_kill(tmp_path, site):
    url = site.page("<button onclick=\"fetch('/hang',{method:'POST',body:'quantity=4&note='})\">Order</button>")
    line = RESTOCK | {"url": f"{site.url}/hang", "max_count": 1, "total": {"field": "quantity", "max": 9.5}}
    async with Server(tmp_path / "data") as server:
        allowance = (await server.call("POST", "/v1/allowances", 201, title="Restock", lines=[line]))["id"]
        sandbox, ordering = await server.sandbox(policy="open"), await server.sandbox(allowance=allowance)
        await sandbox(f"open {url}", "cookies set sid crumb-7731", "storage local set token local-7731", "cookies")

        def saved():
            with database(server) as connection:
                (stored,) = connection.execute("select login from dashboard_profile order by id").fetchone()
            key = hashlib.sha256((server.folder / "vault.key").read_bytes()).digest()
            return Fernet(base64.urlsafe_b64encode(key)).decrypt(stored).count(b"-7731") == 2

        await until(saved)
        clicking = asyncio.create_task(ordering(f"open {url}", "click button"))
        await until(lambda: site.writes)
        await server.stop(signal.SIGKILL)
        await asyncio.gather(clicking, return_exceptions=True)
        assert not any(b"-7731" in file.read_bytes() for file in server.folder.rglob("*") if file.is_file())
        await server.start()
        assert await sandbox(f"open {url}", "storage local token") == "local-7731"
        assert site.requests[-1].headers["Cookie"] == "sid=crumb-7731"

        await ordering(f"open {url}")
        clicking = asyncio.create_task(ordering.run("click button"))
        card = await server.pending(ordering.id)
        await server.decide(card["id"], "deny")
        await clicking
        [listed] = (await server.call("GET", "/v1/allowances"))["items"]
        [write] = (await server.call("GET", f"/v1/sessions/{ordering.id}/changes"))["items"]
    assert (card["outside"]["code"], len(site.writes), listed["state"]) == ("count", 1, "used_up")
    assert listed["lines"] == [line | {"used": 1, "left": 0, "total": line["total"] | {"used": 4, "left": 5.5}}]
    assert (write["outcome"], write["allowance_id"]) == ("unknown", allowance)
    assert write["released_by"] == "the allowance “Restock”, granted by API token"
