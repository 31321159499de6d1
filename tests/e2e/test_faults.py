"""Faults on one machine. Those of a cluster are in cluster/."""

import asyncio
import resource
import signal
import sqlite3
from contextlib import closing

import pytest
from playwright.async_api import expect

from tests.support import processes
from tests.support.browsers import FULL_BROWSER
from tests.support.faults import LOGIN_IS_SAVED, MOMENTS, Order
from tests.support.server import Server
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("faults")


@pytest.fixture(scope="module")
async def victim(tmp_path_factory, model):
    async with Server(tmp_path_factory.mktemp("faults") / "data", model, **FULL_BROWSER) as server:
        yield server


@pytest.fixture
async def order_at(victim, model, site):
    def login_is_saved(session_id):
        with closing(sqlite3.connect(victim.folder / "pilothouse.sqlite3")) as database:
            return database.execute(LOGIN_IS_SAVED % "?", [session_id]).fetchone()

    async def order_at(moment):
        await order.bring_to(moment, login_is_saved)
        return order

    async with Order(victim, model, site) as order:
        yield order_at
    await victim.call("DELETE", f"/v1/chat/{order.id}")
    assert "Traceback" not in victim.log.read_text(), victim.log.read_text()


@pytest.mark.parametrize("moment", MOMENTS)
async def test_the_server_is_killed(victim, order_at, moment):
    order = await order_at(moment)
    family = processes.family(victim.process.pid)
    await victim.stop(signal.SIGKILL)
    await until(lambda: not processes.any_alive(family), 60)
    assert len(order.site.writes) == (moment == "sending")
    await victim.start()
    await order.check_interrupted(victim, "The server stopped")


@pytest.mark.parametrize("moment", ["asking", "sending"])
@pytest.mark.parametrize("part", ["tab", "browser"])
async def test_a_crash_with_a_write_at_stake_interrupts(victim, order_at, part, moment):
    order = await order_at(moment)
    if moment == "sending":
        order.wait_for_it(victim)
    pid = victim.process.pid
    doomed = processes.renderers(pid) if part == "tab" else [processes.browser(pid)]
    gone_with_them = [each for process_id in doomed for each in processes.family(process_id)]
    processes.kill(doomed)
    await order.check_interrupted(victim, f"The {part} crashed")
    assert len(order.site.writes) == (moment == "sending")
    await until(lambda: not processes.any_alive(gone_with_them))


@pytest.mark.parametrize("part", ["tab", "browser"])
async def test_a_crash_under_a_command_answers_its_caller_and_the_next_one_works(victim, site, part):
    sandbox, url = await victim.sandbox(policy="open"), site.page("<p>Hi")
    await sandbox(f"open {url}")
    waiting = asyncio.create_task(sandbox.run("eval fetch('/hang')", timeout=300))
    await until(lambda: site.requests[-1].path == "/hang")
    pid = victim.process.pid
    processes.kill(processes.renderers(pid) if part == "tab" else [processes.browser(pid)])
    assert (await waiting)["exit_code"] == 1
    assert await sandbox("get url") == (url if part == "browser" else "about:blank")
    await victim.call("DELETE", sandbox.path)


@pytest.mark.parametrize("moment", ["thinking", "asking"])
async def test_the_disk_is_full(victim, order_at, sign_in, moment):
    """As the server's own process finds it: no file can be written."""
    order = await order_at(moment)
    pid, with_page = victim.process.pid, len(processes.renderers(victim.process.pid))
    unlimited = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, unlimited[1]))
    try:
        if moment == "asking":
            refusal = await victim.decide(order.approval_id, "approve", 503)
        else:
            refusal = await victim.call("POST", "/v1/chat", 503, session_id=order.id)
            order.thought.go_on.set()
            await until(lambda: len(processes.renderers(pid)) < with_page)  # it does not go on unrecorded
        assert "The disk is full" in refusal["detail"]
        await order.check_log(victim)
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, unlimited)
    assert not order.site.writes
    if moment == "asking":
        await order.check_goes_on(victim)
        return
    page = await sign_in(victim)
    await page.goto(f"{victim.url}/sessions/{order.id}")
    await expect(page.get_by_text("The disk is full").first).to_be_visible()
    await expect(page.get_by_role("button", name="Resume")).to_be_visible()
    await order.check_interrupted(victim, "The disk is full")
