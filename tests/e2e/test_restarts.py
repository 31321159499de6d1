"""What is left when the server dies, is shut down or is replaced."""

import base64
import hashlib
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from cryptography.fernet import Fernet

from tests.support.pilot import act
from tests.support.server import Server
from tests.support.waiting import until

DONE = act("done", output="Done.")


def descendants(process_id):
    rows = subprocess.run(["ps", "-axo", "pid=,ppid=,stat="], capture_output=True, text=True, check=True).stdout
    living = [row.split() for row in rows.splitlines() if "Z" not in row.split()[2]]
    family = [str(process_id)]
    for parent in family:
        family += [child for child, its_parent, _ in living if its_parent == parent]
    return set(family), {row[0] for row in living}


def database(server):
    return closing(sqlite3.connect(server.folder / "pilothouse.sqlite3", isolation_level=None))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=lambda how: how.name)
async def test_nothing_held_is_sent_and_the_run_can_resume(tmp_path, model, site, ordering, how):
    task, steps = ordering
    model.play(act("save_memory", key="colour", value="ochre"), *steps, DONE)
    async with Server(tmp_path / "data", model) as server:
        paused = await server.chat("needs_input", message=task)
        session_id = paused["session_id"]
        family, _ = descendants(server.process.pid)
        await server.stop(how)
        await until(lambda: not family & descendants(1)[1], 60)
        assert "Traceback" not in server.log.read_text()
        assert not site.writes

        await server.start()
        await server.decide(paused["approval_id"], "approve", 409)
        trace = await server.trace(session_id)
        assert (trace["state"], trace["steps"][2]["thought"]) == ("interrupted", "Thinking about type_text.")
        await server.chat("completed", session_id=session_id, message="Go on")
        assert "colour: ochre" in model.last_prompt
    assert not site.writes


async def test_an_owner_that_was_replaced_releases_nothing(tmp_path, model, site, ordering):
    task, steps = ordering
    model.play(*steps)
    async with Server(tmp_path / "data", model) as server:
        paused = await server.chat("needs_input", message=task)
        with_browser = len(descendants(server.process.pid)[0])
        with database(server) as connection:
            connection.execute("update dashboard_session set epoch = epoch + 1")
        await server.decide(paused["approval_id"], "approve")
        await until(lambda: len(descendants(server.process.pid)[0]) < with_browser, 60)  # its page has closed
        events = (await server.trace(paused["session_id"]))["events"]
    assert (events[-1]["type"], events[-1]["status"]) == ("approval", "approved")
    assert not site.writes


async def test_an_approval_that_expires_parks_the_run(tmp_path, model, site, ordering):
    task, steps = ordering
    model.play(*steps, DONE)
    async with Server(tmp_path / "data", model, BROWSER_AGENT_APPROVAL_TIMEOUT_SECONDS="1") as server:
        session_id = (await server.chat("needs_input", message=task))["session_id"]

        async def parked():
            return (trace := await server.trace(session_id))["state"] == "paused" and trace

        assert (await until(parked))["approvals"][0]["status"] == "expired"
        async with server.socket(f"/ws/agent?session_id={session_id}") as socket:
            await socket.send('{"type": "resume"}')
            while '"completed"' not in await socket.recv():
                pass
    assert not site.writes


async def test_a_login_outlives_a_kill_and_is_stored_encrypted(tmp_path, site):
    url = site.page("<p>Hi")
    async with Server(tmp_path / "data") as server:
        sandbox = await server.sandbox(policy="open")
        await sandbox(f"open {url}", "cookies set sid crumb-7731", "storage local set token local-7731", "cookies")

        def saved():
            with database(server) as connection:
                (stored,) = connection.execute("select login from dashboard_profile").fetchone()
            key = hashlib.sha256((server.folder / "vault.key").read_bytes()).digest()
            return Fernet(base64.urlsafe_b64encode(key)).decrypt(stored).count(b"-7731") == 2

        await until(saved)
        await server.stop(signal.SIGKILL)
        assert not any(b"-7731" in file.read_bytes() for file in server.folder.rglob("*") if file.is_file())
        await server.start()
        assert await sandbox(f"open {url}", "storage local token") == "local-7731"
    assert site.requests[-1].headers["Cookie"] == "sid=crumb-7731"


async def test_idle_sessions_make_room(tmp_path, site):
    async with Server(tmp_path / "data", BROWSER_AGENT_MAX_SESSIONS="1") as server:
        older, newer = [await server.sandbox(policy="open") for _ in range(2)]
        await older(f"open {site.page('<p>Hi')}", "cookies set kept yes")
        await newer(f"open {site.url}/page")

        async def closed():
            return "make room" in str((await server.trace(older.id))["events"])

        await until(closed)
        assert '"kept"' in await older("cookies")
